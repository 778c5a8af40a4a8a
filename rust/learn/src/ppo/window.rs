//! The latest rollouts, from which an update learns together.
//!
//! Ten passes over one rollout mostly fit its noise. One pass over each of the last ten is the same work,
//! and sees ten times the play. The older ones are another policy's, which `preparation` makes up for.

use knack_data::rollout::Rollout;
use std::collections::VecDeque;
use std::sync::Arc;

/// Workers set their streams apart in lower bits.
const GAP_BITS: u32 = 56;

#[derive(Clone, Default)]
pub struct Window {
    rollouts: VecDeque<Arc<Rollout>>,
    /// No episode goes on across a gap, so each gives the streams other numbers.
    gaps: u8,
}

impl Window {
    /// Gives the latest `count` as one, with `rollout` at its end.
    pub fn extend(&mut self, rollout: &Rollout, follows_gap: bool, count: usize) -> Rollout {
        self.gaps = self.gaps.wrapping_add(follows_gap.into());
        let mut own = Rollout::default();
        append(&mut own, rollout);
        own.streams.iter_mut().for_each(|stream| *stream ^= u64::from(self.gaps) << GAP_BITS);
        self.rollouts.push_back(Arc::new(own));
        self.rollouts.drain(..self.rollouts.len().saturating_sub(count));
        let mut all = Rollout::default();
        self.rollouts.iter().for_each(|rollout| append(&mut all, rollout));
        all
    }
}

/// Only what PPO reads, with no memory.
fn append(all: &mut Rollout, more: &Rollout) {
    all.streams.extend(&more.streams);
    all.inputs.extend(&more.inputs);
    all.masks.extend(&more.masks);
    all.samples.extend(&more.samples);
    all.log_probabilities.extend(&more.log_probabilities);
    all.rewards.extend(&more.rewards);
    all.next_inputs.extend(&more.next_inputs);
    all.outcomes.extend(&more.outcomes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ppo::advantages::successors;
    use knack_data::rollout::Outcome;

    #[test]
    fn an_episode_goes_on_from_one_rollout_to_the_next_but_not_across_a_gap() {
        let (mut window, mut all) = (Window::default(), Rollout::default());
        for (reward, follows_gap) in [(1.0, false), (2.0, false), (3.0, false), (4.0, true)] {
            let (streams, outcomes) = (vec![7], vec![Outcome::Continued]);
            let rollout =
                Rollout { streams, outcomes, rewards: vec![reward], ..Rollout::default() };
            all = window.extend(&rollout, follows_gap, 3);
        }
        assert_eq!(all.rewards, [2.0, 3.0, 4.0]);
        assert_eq!(successors(&all), [Some(1), None, None]);
    }
}
