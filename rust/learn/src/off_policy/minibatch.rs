//! Sampled transitions in the units that the networks work in.

use super::OffPolicy;
use knack_data::replay::ReplaySample;
use knack_data::rollout::{Outcome, Rollout};
use knack_infer::distribution::Squash;
use knack_infer::normalizer::Normalizer;
use serde::{Deserialize, Serialize};

/// About what a typical reward, earned for ever, is worth to a critic.
const VALUE_RANGE: f64 = 10.0;

/// How many steps a reward that goes on for ever is worth.
pub fn horizon(gamma: f64) -> f64 {
    1.0 / (1.0 - gamma).max(1e-3)
}

/// The sizes of the rewards so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RewardScale {
    count: u64,
    squares: f64,
    /// Of those that go on, and of those that end an episode; each range includes 0.
    ranges: [(f32, f32); 2],
}

impl RewardScale {
    pub fn add(&mut self, steps: &Rollout) {
        for (&reward, &outcome) in steps.rewards.iter().zip(&steps.outcomes) {
            self.count += 1;
            self.squares += f64::from(reward).powi(2);
            let (low, high) = &mut self.ranges[usize::from(outcome == Outcome::Ended)];
            (*low, *high) = (low.min(reward), high.max(reward));
        }
    }

    /// The lowest and the highest value that any policy could have.
    fn bounds(&self, horizon: f32) -> (f32, f32) {
        let [going_on, ending] = self.ranges;
        ((going_on.0 * horizon).min(ending.0), (going_on.1 * horizon).max(ending.1))
    }

    /// A rare large reward counts too, or it would be scaled far past the critic's range.
    fn typical(&self, horizon: f64) -> f64 {
        let largest = self.ranges.iter().map(|(low, high)| high.max(-low)).fold(0.0, f32::max);
        let typical =
            (self.squares / self.count as f64).sqrt().max(2.0 * f64::from(largest) / horizon);
        if typical > 0.0 { typical } else { 1.0 }
    }
}

#[derive(Default)]
pub struct Minibatch {
    pub inputs: Vec<f32>,
    pub masks: Vec<bool>,
    /// After the squash.
    pub actions: Vec<f32>,
    pub next_inputs: Vec<f32>,
    pub next_masks: Vec<bool>,
    /// How many of the last rows are demonstrations.
    pub demonstrated: usize,
    pub reward_factor: f32,
    /// With goals, the range of possible values, to which the targets are held.
    pub bounds: Option<(f32, f32)>,
    rewards: Vec<f32>,
    /// Gamma, or 0 after an end.
    discounts: Vec<f32>,
}

impl Minibatch {
    pub fn fill(
        &mut self,
        ReplaySample { steps, .. }: &ReplaySample,
        demonstrated: usize,
        normalizer: &Normalizer,
        learner: &OffPolicy,
    ) {
        let space = &learner.behavior.spaces.action;
        let (gamma, scale) = (learner.settings.gamma, &learner.state.rewards);
        let horizon = horizon(gamma);
        let factor = (VALUE_RANGE / horizon.min(100.0) / scale.typical(horizon.min(100.0))) as f32;
        self.actions.clone_from(&steps.samples);
        self.actions
            .chunks_exact_mut(space.size())
            .for_each(|action| Squash::Tanh.apply(space, action));
        let discount = |&outcome| if outcome == Outcome::Ended { 0.0 } else { gamma as f32 };
        let (low, high) = scale.bounds(horizon as f32);
        normalizer.apply(&steps.inputs, &mut self.inputs);
        normalizer.apply(&steps.next_inputs, &mut self.next_inputs);
        self.masks.clone_from(&steps.masks);
        self.next_masks.clone_from(&steps.next_masks);
        (self.demonstrated, self.reward_factor) = (demonstrated, factor);
        self.bounds = learner.goal.is_some().then_some((low * factor, high * factor));
        self.rewards.clear();
        self.rewards.extend(steps.rewards.iter().map(|reward| reward * factor));
        self.discounts.clear();
        self.discounts.extend(steps.outcomes.iter().map(discount));
    }

    pub fn len(&self) -> usize {
        self.rewards.len()
    }

    /// Turns the value of each row's next state into what its action is worth.
    pub fn make_targets(&self, values: &mut [f32]) {
        let (low, high) = self.bounds.unwrap_or((f32::MIN, f32::MAX));
        for ((value, reward), discount) in values.iter_mut().zip(&self.rewards).zip(&self.discounts)
        {
            *value = reward + discount * value.clamp(low, high);
        }
    }
}
