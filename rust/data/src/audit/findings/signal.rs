//! Is there anything to learn from?

use super::finding;
use crate::audit::analysis::{Analysis, leads, ranked, worths};
use crate::audit::statistics::{FEWEST, are_alike, is_clearly_above, mean, shown};
use crate::audit::{Attempt, AuditPlay, Finding, Flaw};
use crate::channels::Kind;
use std::ops::Range;

/// More constant parts than this are only counted.
const MAX_NAMED: usize = 6;

pub fn no_signal(analysis: &Analysis) -> Option<Finding> {
    // Hindsight makes its own signal from failures.
    if analysis.evidence.achieved_goal.is_some() {
        return None;
    }
    let all = analysis.select(|_| true);
    let seeded = analysis.select(|case| case.start.is_some());
    let evidence = if all.len() >= FEWEST && are_alike(&worths(&all)) {
        let earned = shown(all[0].episode.total_reward());
        format!("All {} episodes earned {earned}, however they were played.", all.len())
    } else {
        let moving = analysis.select(|case| case.start.is_some() && case.play != AuditPlay::Idle);
        let leads = leads(&analysis.played(AuditPlay::Idle), &moving);
        // Otherwise it is the optimisation's episodes that differ, and they found something.
        let differs_by_start = !are_alike(&worths(&seeded));
        let is_flat = leads.len() >= FEWEST && leads.iter().all(|&lead| lead == 0.0);
        if !is_flat || !differs_by_start || is_improving(analysis) {
            return None;
        }
        format!(
            "The reward depends on the start alone: in {} pairs of episodes from the same start, acting earned exactly what idling did.",
            leads.len()
        )
    };
    let mut channels = analysis.channels.iter();
    let channel = channels.next().filter(|_| channels.next().is_none()).unwrap_or(&"");
    Some(finding(
        Flaw::NoSignal,
        channel,
        ranked(&analysis.played(AuditPlay::Wandering), |_| 0.0),
        format!(
            "{evidence} There is nothing to learn from. Check that the actions move the agent and that the reward is paid; if it is only rare, pay for progress (KnackApproachReward), start nearer to it, or use HerGoalEnv."
        ),
    ))
}

pub fn unreachable(analysis: &Analysis, notes: &mut Vec<String>) -> Vec<Finding> {
    let evidence = analysis.evidence;
    let (episodes, steps) = (evidence.attempts.len(), analysis.steps());
    let tried = format!("in {episodes} episodes ({steps} decisions)");
    let mut silences = Vec::new();
    if let Some(achieved) = &evidence.achieved_goal {
        let stands_still = |attempt| is_constant(std::slice::from_ref(attempt), achieved);
        if evidence.attempts.iter().all(stands_still) {
            silences.push((
                knack_infer::goal::CHANNEL,
                format!("The achieved goal never moved {tried}, so hindsight has nothing to relabel."),
                "Check that it follows what the agent moves, start the agent nearer to that, or seed demonstrations.",
            ));
        }
    }
    let mut expected = analysis.channels.clone();
    expected.extend(evidence.wired_channels.iter().map(String::as_str));
    for channel in expected.into_iter().filter(|name| !evidence.is_goal(name)) {
        if evidence.attempts.iter().flat_map(|it| it.rewards(channel)).any(|paid| paid != 0.0) {
            continue;
        }
        let remedy = match evidence.channels.kind_of(channel) {
            Kind::Path => "Check its signal or condition, and any collision layers.",
            _ => {
                "Check its signal or condition, and that the way there is open; then pay for progress towards it, or start nearer."
            }
        };
        silences.push((channel, format!("Channel {channel:?} never paid {tried}."), remedy));
    }
    let is_explained = |(name, ..): &(&str, _, _)| evidence.channels.kind_of(name) == Kind::Outcome;
    if evidence.can_succeed
        && evidence.achieved_goal.is_none()
        && analysis.successes().is_empty()
        && !silences.iter().any(is_explained)
    {
        silences.push((
            "",
            format!("The scene has a way to succeed, but there was no success {tried}."),
            "Check that it can be done within max_episode_steps; then pay for progress towards it, or start nearer.",
        ));
    }

    let has_tried = evidence.attempts.iter().any(|attempt| attempt.play == AuditPlay::Exploring);
    if !has_tried || is_improving(analysis) {
        let undecided =
            "Training had not levelled off, so it may yet get there; raise --steps to find out.";
        notes.extend(silences.iter().map(|(_, evidence, _)| format!("{evidence} {undecided}")));
        return Vec::new();
    }
    let best = ranked(&analysis.select(|_| true), |case| case.worth);
    let report = |(channel, evidence, remedy)| {
        finding(Flaw::Unreachable, channel, best.clone(), format!("{evidence} {remedy}"))
    };
    silences.into_iter().map(report).collect()
}

/// Whether the last third of the optimisation earned a tenth more than the third before, over doing
/// nothing.
pub fn is_improving(analysis: &Analysis) -> bool {
    let worths = worths(&analysis.played(AuditPlay::Exploring));
    let third = worths.len() / 3;
    let (middle, last) = worths[third..].split_at(third);
    let idle = self::worths(&analysis.played(AuditPlay::Idle));
    // Learning to keep out of trouble leads nowhere, and less noise alone still gains a little.
    let gained = mean(last) - mean(&idle);
    is_clearly_above(last, middle) && gained > 0.0 && mean(last) - mean(middle) > 0.1 * gained
}

pub fn constant_observation(analysis: &Analysis) -> Option<Finding> {
    let evidence = analysis.evidence;
    let parts = evidence.observed.iter();
    let constant: Vec<_> =
        parts.filter(|(_, columns)| is_constant(&evidence.attempts, columns)).collect();
    let names: Vec<_> = constant.iter().take(MAX_NAMED).map(|(name, _)| name.as_str()).collect();
    let subject = match constant.len() {
        0 => return None,
        count if count == evidence.observed.len() => "The whole observation".to_owned(),
        count if count > MAX_NAMED => {
            format!("Observation {} and {} more", names.join(", "), count - MAX_NAMED)
        }
        _ => format!("Observation {}", names.join(", ")),
    };
    Some(finding(
        Flaw::ConstantObservation,
        "",
        ranked(&analysis.played(AuditPlay::Wandering), |_| 0.0),
        format!(
            "{subject} never changed in {} decisions, and tells the agent nothing. Check that _observe() reads the game's present state, and that rays and areas are enabled and see the right layers; remove what is meant to be constant.",
            analysis.steps()
        ),
    ))
}

fn is_constant(attempts: &[Attempt], columns: &Range<usize>) -> bool {
    let mut rows = attempts.iter().flat_map(|attempt| {
        (0..=attempt.steps()).map(|step| &attempt.clip.observation(step)[columns.clone()])
    });
    rows.next().is_some_and(|first| rows.all(|row| row == first))
}
