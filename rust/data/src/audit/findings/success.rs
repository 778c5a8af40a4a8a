//! Do the reward and the outcome tell the same story?

use super::finding;
use crate::audit::analysis::{Analysis, Case, leads, ranked, share, values, worths};
use crate::audit::statistics::{FEWEST, bounds, deviation, is_clearly_above, mean, percent, shown};
use crate::audit::{AuditPlay, Finding, Flaw};
use crate::channels::Kind;

/// Penalties drown the outcome when their standard deviation is this many times its whole range.
const DROWNING: f64 = 3.0;
/// Clear of the half that a fair game between two random players gives each.
const MOSTLY: f64 = 0.65;

pub fn path_drowns_outcome(analysis: &Analysis) -> Option<Finding> {
    let evidence = analysis.evidence;
    let active = analysis.select(|case| case.play != AuditPlay::Idle);
    let sums = |names: &[&str], case: &Case| -> f64 {
        let sum = |name: &&str| analysis.weights.of(name) * case.rewards(name).sum::<f64>();
        names.iter().map(sum).sum()
    };
    // An undeclared channel that only ever costs is a penalty, whatever it is called.
    let is_penalty = |name: &&str| match evidence.channels.get(name) {
        Some(channel) => channel.kind == Kind::Path,
        None if evidence.is_goal(name) => false,
        None => active.iter().flat_map(|case| case.rewards(name)).all(|paid| paid <= 0.0),
    };
    let (penalties, mut outcomes): (Vec<_>, Vec<_>) =
        analysis.channels.iter().copied().partition(is_penalty);
    outcomes.retain(|name| evidence.channels.kind_of(name) == Kind::Outcome);
    let (least, most) = bounds(&values(&active, |case| sums(&outcomes, case)));
    let prize = most - least.min(0.0);
    let noise = |names: &[&str]| deviation(&values(&active, |case| sums(names, case)));
    let spread = noise(&penalties);
    if active.len() < FEWEST || prize <= 0.0 || spread < DROWNING * prize {
        return None;
    }
    let loudest = *penalties.iter().max_by(|a, b| noise(&[a]).total_cmp(&noise(&[b])))?;
    let remedy = match evidence.channels.get(loudest) {
        None => {
            "Lower it, or declare it with a KnackRewardChannel of the kind Path, which scales it to the outcome."
        }
        Some(_) if evidence.settings.scale_path => "Lower path_weight, or the channel's weight.",
        Some(_) => "Lower it, or turn scale_path on.",
    };
    Some(finding(
        Flaw::PathDrownsOutcome,
        loudest,
        ranked(&active, |case| -sums(&penalties, case)),
        format!(
            "Penalties differ by {} from one episode to the next, most of that in channel {loudest:?}, and the outcome pays at most {}. The agent will learn to avoid them and hardly notice the outcome. {remedy}",
            shown(spread),
            shown(prize)
        ),
    ))
}

pub fn reward_disagrees(analysis: &Analysis) -> Option<Finding> {
    let (successes, failures) =
        (analysis.successes(), analysis.select(|case| !case.episode.success));
    // An easy start makes for success and for little to earn, so the same starts have the last word.
    let leads = leads(&failures, &successes);
    let is_refuted = leads.len() >= FEWEST && mean(&leads) <= 0.0;
    let rate = |cases: &[&Case]| values(cases, |case| f64::from(case.episode.success));
    let optimised = analysis.played(AuditPlay::Optimised);
    let is_traded = |&play: &AuditPlay| {
        let other = analysis.played(play);
        is_clearly_above(&worths(&optimised), &worths(&other))
            && is_clearly_above(&rate(&other), &rate(&optimised))
    };
    let lost: Vec<_> = optimised.iter().copied().filter(|case| !case.episode.success).collect();
    let (winners, evidence) = if is_clearly_above(&worths(&failures), &worths(&successes))
        && !is_refuted
    {
        let words = format!(
            "The {} episodes that succeeded are worth {} on average, and the {} that did not {}.",
            successes.len(),
            shown(mean(&worths(&successes))),
            failures.len(),
            shown(mean(&worths(&failures)))
        );
        (failures, words)
    } else {
        let play = AuditPlay::ALL.into_iter().find(is_traded)?;
        // It may only have stopped failing badly, on its way to a success that pays better.
        if !is_clearly_above(&worths(&lost), &worths(&successes)) {
            return None;
        }
        let other = analysis.played(play);
        let words = format!(
            "A short optimisation raised the reward's worth from {} in {} play to {}, while success fell from {} to {}.",
            shown(mean(&worths(&other))),
            play.name(),
            shown(mean(&worths(&optimised))),
            percent(mean(&rate(&other))),
            percent(mean(&rate(&optimised)))
        );
        (lost, words)
    };
    Some(finding(
        Flaw::RewardDisagreesWithSuccess,
        &analysis.blame(&winners, &successes),
        ranked(&winners, |case| case.worth),
        format!(
            "{evidence} Training will trade success for reward. Pay more for success than can be earned without it, and check the reward's sign."
        ),
    ))
}

pub fn verifier_suspect(analysis: &Analysis) -> Option<Finding> {
    // Between two idle players the same one may always win.
    let idle = (!analysis.evidence.has_rivals).then_some(AuditPlay::Idle);
    idle.into_iter().chain([AuditPlay::Random]).find_map(|play| {
        let cases = analysis.played(play);
        let rate = share(&cases, |case| case.episode.success);
        (cases.len() >= FEWEST && rate >= MOSTLY).then(|| {
            finding(
                Flaw::VerifierSuspect,
                "",
                ranked(&cases, |case| f64::from(case.episode.success)),
                format!(
                    "In {} play, {} of {} episodes counted as a success, so success says little. Tighten the condition or the tolerance, and check that _reset() undoes it and that no episode starts solved.",
                    play.name(),
                    percent(rate),
                    cases.len()
                ),
            )
        })
    })
}
