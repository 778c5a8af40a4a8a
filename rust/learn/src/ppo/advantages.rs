//! Generalised advantage estimation (Schulman et al. 2016) over interleaved agents.

use knack_data::rollout::{Outcome, Rollout};
use std::collections::BTreeMap;

/// The row in which each transition's episode goes on, if the rollout has it.
pub fn successors(rollout: &Rollout) -> Vec<Option<usize>> {
    let (mut successors, mut following) = (vec![None; rollout.len()], BTreeMap::new());
    for row in (0..rollout.len()).rev() {
        let next = following.insert(rollout.streams[row], row);
        successors[row] = next.filter(|_| rollout.outcomes[row] == Outcome::Continued);
    }
    successors
}

pub fn estimate(
    rollout: &Rollout,
    successors: &[Option<usize>],
    values: &[f32],
    next_values: &[f32],
    (gamma, lambda): (f32, f32),
) -> Vec<f32> {
    let mut advantages = vec![0.0; rollout.len()];
    for row in (0..rollout.len()).rev() {
        let future = match rollout.outcomes[row] {
            Outcome::Ended => 0.0,
            _ => next_values[row] + lambda * successors[row].map_or(0.0, |next| advantages[next]),
        };
        advantages[row] = rollout.rewards[row] + gamma * future - values[row];
    }
    advantages
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::*;

    #[test]
    fn advantages_stay_within_their_agent_and_episode() {
        let rollout = Rollout {
            streams: vec![1, 2, 1, 2, 1],
            rewards: vec![1.0, 10.0, 2.0, 20.0, 100.0],
            outcomes: vec![Continued, Continued, Ended, Truncated, Continued],
            ..Rollout::default()
        };
        let advantages =
            estimate(&rollout, &successors(&rollout), &[1.0; 5], &[4.0; 5], (0.5, 0.5));
        assert_eq!(advantages, [2.0 + 0.25, 11.0 + 0.25 * 21.0, 1.0, 21.0, 101.0]);
    }
}
