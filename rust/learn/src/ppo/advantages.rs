//! Generalised advantage estimation (Schulman et al. 2016) over interleaved agents.

use knack_core::rollout::{Outcome, Rollout};
use std::collections::HashMap;

pub fn estimate(
    rollout: &Rollout,
    values: &[f32],
    next_values: &[f32],
    gamma: f32,
    lambda: f32,
) -> Vec<f32> {
    let mut advantages = vec![0.0; rollout.len()];
    let mut following = HashMap::new();
    for step in (0..rollout.len()).rev() {
        let later = following.entry(rollout.streams[step]).or_insert(0.0);
        let future = match rollout.outcomes[step] {
            Outcome::Continued => next_values[step] + lambda * *later,
            Outcome::Truncated => next_values[step],
            Outcome::Ended => 0.0,
        };
        *later = rollout.rewards[step] + gamma * future - values[step];
        advantages[step] = *later;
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
        let advantages = estimate(&rollout, &[1.0; 5], &[4.0; 5], 0.5, 0.5);
        assert_eq!(advantages, [2.0 + 0.25, 11.0 + 0.25 * 21.0, 1.0, 21.0, 101.0]);
    }
}
