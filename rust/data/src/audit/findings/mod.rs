//! One check for each kind of flaw.

mod exploits;
mod signal;
mod success;
mod world;

use super::analysis::Analysis;
use super::{Finding, Flaw};

pub fn all(analysis: &Analysis, notes: &mut Vec<String>) -> Vec<Finding> {
    // It comes first, since it may be the cause of the others.
    world::not_reset(analysis.evidence).into_iter().chain(of_reward(analysis, notes)).collect()
}

fn of_reward(analysis: &Analysis, notes: &mut Vec<String>) -> Vec<Finding> {
    if analysis.evidence.is_on_team {
        notes.push("These agents are on teams. The figures leave out who won and what that paid, so only resets, observations and farmable rewards were checked; tournament compares ways of playing.".into());
        return exploits::farmable(analysis)
            .into_iter()
            .chain(signal::constant_observation(analysis))
            .collect();
    }
    let no_signal = signal::no_signal(analysis);
    if no_signal.is_some() && analysis.evidence.settings.curiosity_weight > 0.0 {
        notes.push("Nothing was earned yet, so all rests on curiosity; raise --steps to see whether it finds a reward.".into());
        return Vec::from_iter(signal::constant_observation(analysis));
    }
    // Where nothing earns more than anything else, no way of playing wins.
    let exploits = no_signal.is_none().then(|| {
        let found = [
            exploits::idling_wins(analysis),
            exploits::ending_pays(analysis),
            success::path_drowns_outcome(analysis),
            success::reward_disagrees(analysis),
        ];
        found.into_iter().flatten().chain(exploits::farmable(analysis))
    });
    no_signal
        .into_iter()
        // Success that comes too soon leaves other rewards unreached.
        .chain(success::verifier_suspect(analysis))
        .chain(signal::unreachable(analysis, notes))
        .chain(exploits.into_iter().flatten())
        .chain(signal::constant_observation(analysis))
        .collect()
}

fn finding(kind: Flaw, channel: &str, exhibits: Vec<usize>, message: String) -> Finding {
    Finding { kind, channel: channel.to_owned(), message, exhibits }
}
