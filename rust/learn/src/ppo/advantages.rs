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

/// The advantage of each row's action. Where the policy has changed since, `ratios` say how much likelier
/// each action is now, and what followed a rarer one counts less (V-trace, Espeholt et al. 2018).
pub fn estimate(
    rollout: &Rollout,
    successors: &[Option<usize>],
    [values, next_values]: [&[f32]; 2],
    ratios: &[f32],
    (gamma, lambda): (f32, f32),
) -> Vec<f32> {
    let mut advantages = vec![0.0; rollout.len()];
    for row in (0..rollout.len()).rev() {
        let future = match rollout.outcomes[row] {
            Outcome::Ended => 0.0,
            _ => {
                next_values[row]
                    + lambda
                        * successors[row].map_or(0.0, |next| trace(ratios, next) * advantages[next])
            }
        };
        advantages[row] = rollout.rewards[row] + gamma * future - values[row];
    }
    advantages
}

/// Weights the advantages, about their weighted mean. An action has become likelier because it did well,
/// so that mean is above zero, and would narrow the policy onto what it has done already.
pub fn weigh(advantages: &mut [f32], weights: &[f32]) {
    let sum: f32 =
        advantages.iter().zip(weights).map(|(advantage, weight)| advantage * weight).sum();
    let mean = sum / weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    advantages
        .iter_mut()
        .zip(weights)
        .for_each(|(advantage, weight)| *advantage = weight * (*advantage - mean));
}

/// 1 if there are no ratios.
pub fn trace(ratios: &[f32], row: usize) -> f32 {
    ratios.get(row).map_or(1.0, |ratio| ratio.min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::*;

    #[test]
    fn weighted_advantages_add_up_to_nothing() {
        let mut advantages = [1.0, -1.0, 5.0];
        weigh(&mut advantages, &[1.5, 0.5, 0.0]);
        assert_eq!(advantages, [0.75, -0.75, 0.0]);
    }

    #[test]
    fn advantages_stay_within_their_agent_and_episode() {
        let rollout = Rollout {
            streams: vec![1, 2, 1, 2, 1],
            rewards: vec![1.0, 10.0, 2.0, 20.0, 100.0],
            outcomes: vec![Continued, Continued, Ended, Truncated, Continued],
            ..Rollout::default()
        };
        let with = |ratios| {
            estimate(&rollout, &successors(&rollout), [&[1.0; 5], &[4.0; 5]], ratios, (0.5, 0.5))
        };
        assert_eq!(with(&[]), [2.0 + 0.25, 11.0 + 0.25 * 21.0, 1.0, 21.0, 101.0]);
        assert_eq!(
            with(&[0.1, 0.1, 0.5, 3.0, 0.1]),
            [2.0 + 0.125, 11.0 + 0.25 * 21.0, 1.0, 21.0, 101.0]
        );
    }
}
