//! Group-relative advantages (GRPO, Shao et al. 2024): other attempts from the same start stand in
//! for a critic.

use knack_data::rollout::Rollout;

/// Returns that differ by less than this share of their size differ by rounding.
const ROUNDING: f64 = 1e-6;

pub struct GroupAdvantages {
    /// One for each row of the rollout.
    pub advantages: Vec<f32>,
    /// Those that there is something to learn from.
    pub rows: Vec<usize>,
    /// The groups in which every attempt earned the same.
    pub skipped: usize,
}

pub fn estimate(rollout: &Rollout, gamma: f64) -> GroupAdvantages {
    let mut result =
        GroupAdvantages { advantages: vec![0.0; rollout.len()], rows: Vec::new(), skipped: 0 };
    for group in &rollout.groups {
        let discounted = |rewards: &[f32]| {
            rewards.iter().rfold(0.0, |later, &reward| f64::from(reward) + gamma * later)
        };
        let returns: Vec<_> =
            group.iter().map(|rows| discounted(&rollout.rewards[rows.clone()])).collect();
        let mean = returns.iter().sum::<f64>() / returns.len() as f64;
        let squares: f64 = returns.iter().map(|earned| (earned - mean).powi(2)).sum();
        let spread = (squares / returns.len() as f64).sqrt();
        if spread <= ROUNDING * mean.abs() {
            result.skipped += 1;
            continue;
        }
        for (rows, earned) in group.iter().zip(returns) {
            result.advantages[rows.clone()].fill(((earned - mean) / spread) as f32);
            result.rows.extend(rows.clone());
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_are_held_against_their_own_group_and_a_group_with_no_spread_is_skipped() {
        let rollout = Rollout {
            // Returns of 100 and 102; of 3 and 3; of 0 and 0; and a row of no group.
            rewards: vec![100.0, 100.0, 4.0, 3.0, 3.0, 0.0, 0.0, 9.0],
            groups: vec![vec![0..1, 1..3], vec![3..4, 4..5], vec![5..6, 6..7]],
            ..Rollout::default()
        };
        let GroupAdvantages { advantages, rows, skipped } = estimate(&rollout, 0.5);
        assert_eq!(advantages, [-1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        assert_eq!((rows, skipped), (vec![0, 1, 2], 2));
    }
}
