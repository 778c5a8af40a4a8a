//! Earlier rollouts, for the critic to learn from again. Where few episodes end in one rollout, a critic
//! that sees each only once learns those few by heart, and forgets the ones before.

use knack_data::rollout::Rollout;
use knack_infer::random::Rng;
use rand::seq::IteratorRandom;
use std::collections::VecDeque;
use std::sync::Arc;

/// In each update, beside its own.
const DRAWN_ROLLOUTS: usize = 4;
/// Of all inputs that are kept: 256 MB with the next ones.
const MOST_VALUES: usize = 1 << 25;

#[derive(Clone, Default)]
pub struct CriticReplay(VecDeque<Arc<Rollout>>);

impl CriticReplay {
    /// Draws from the earlier ones, and then keeps `rollout` among the latest `most`.
    pub fn exchange(&mut self, rollout: &Rollout, most: usize, rng: &mut Rng) -> Vec<Arc<Rollout>> {
        let most = most.min(MOST_VALUES / rollout.inputs.len().max(1));
        if most == 0 {
            return Vec::new();
        }
        let drawn = self.0.iter().cloned().sample(rng, DRAWN_ROLLOUTS);
        let Rollout { streams, inputs, next_inputs, rewards, outcomes, .. } = rollout.clone();
        self.0.push_back(Arc::new(Rollout {
            streams,
            inputs,
            next_inputs,
            rewards,
            outcomes,
            ..Rollout::default()
        }));
        self.0.drain(..self.0.len().saturating_sub(most));
        drawn
    }
}
