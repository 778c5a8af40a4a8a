//! The distribution over one action: a Gaussian squashed by tanh for the continuous values, and a
//! masked softmax for each discrete part.
//!
//! A *sample* is an action row before the squash. Probabilities are those of the sample: tanh's
//! Jacobian is the same under every policy, so it cancels in each ratio that a learner takes.

use crate::network::kernels::fast_tanh;
use crate::random::{Rng, gumbel, normal};
use crate::space::ActionSpace;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// A standard deviation of 0.6 covers tanh's range without piling actions up at its ends.
pub const INITIAL_LOG_STD: f32 = -0.5;
/// Half the logarithm of 2 pi.
pub const LOG_NORMALIZER: f32 = 0.918_938_5;
/// Where [`Squash::undo`] puts an action of exactly 1 (tanh is 0.995 there): further out, one
/// held key would outweigh every other recorded action.
const UNSQUASH_LIMIT: f32 = 3.0;

#[derive(Clone, Copy)]
pub struct Distribution<'a> {
    pub space: &'a ActionSpace,
    /// One row of the network's output.
    pub outputs: &'a [f32],
    pub log_std: &'a [f32],
    pub mask: &'a [bool],
}

impl Distribution<'_> {
    /// Draws a sample, or without a generator takes the likeliest.
    pub fn sample(&self, rng: Option<&mut Rng>, sample: &mut [f32]) {
        self.sample_with_noise(1.0, rng, sample);
    }

    /// `share` scales the spread of a continuous value, and is the temperature of a choice.
    pub fn sample_with_noise(&self, share: f32, mut rng: Option<&mut Rng>, sample: &mut [f32]) {
        sample.fill(0.0);
        for ((value, mean), log_std) in sample.iter_mut().zip(self.outputs).zip(self.log_std) {
            *value =
                mean + rng.as_deref_mut().map_or(0.0, |rng| share * log_std.exp() * normal(rng));
        }
        for part in self.space.discrete_parts() {
            let mut noise = || share * rng.as_deref_mut().map_or(0.0, gumbel);
            let scores =
                self.allowed(part.columns.clone()).map(|at| (at, self.outputs[at] + noise()));
            if let Some((chosen, _)) = scores.reduce(|a, b| if b.1 > a.1 { b } else { a }) {
                sample[chosen] = 1.0;
            }
        }
    }

    pub fn log_probability(&self, sample: &[f32]) -> f32 {
        let mut sum = 0.0;
        for ((value, mean), log_std) in sample.iter().zip(self.outputs).zip(self.log_std) {
            sum -= 0.5 * ((value - mean) / log_std.exp()).powi(2) + log_std + LOG_NORMALIZER;
        }
        for part in self.space.discrete_parts() {
            let logits = || self.allowed(part.columns.clone()).map(|at| self.outputs[at]);
            let largest = logits().fold(f32::MIN, f32::max);
            let log_total = logits().map(|logit| (logit - largest).exp()).sum::<f32>().ln();
            let chosen = self.allowed(part.columns.clone()).find(|&at| sample[at] == 1.0);
            sum += chosen.map_or(f32::NEG_INFINITY, |at| self.outputs[at] - largest - log_total);
        }
        sum
    }

    fn allowed(&self, columns: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
        columns.filter(|column| self.mask[column - self.space.continuous_size()])
    }
}

/// Draws a sample whose action is uniform over all that is allowed.
pub fn sample_uniformly(space: &ActionSpace, mask: &[bool], rng: &mut Rng, sample: &mut [f32]) {
    let outputs = vec![0.0; space.size()];
    Distribution { space, outputs: &outputs, log_std: &[], mask }.sample(Some(rng), sample);
    sample[..space.continuous_size()].fill_with(|| rng.random_range(-1.0..=1.0));
    Squash::Tanh.undo(space, sample);
}

/// How a sample's continuous values are brought within -1 to 1. Only imported policies clamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Squash {
    #[default]
    Tanh,
    Clamp,
}

impl Squash {
    /// Turns a sample into the action that the game sees.
    pub fn apply(self, space: &ActionSpace, row: &mut [f32]) {
        let values = row[..space.continuous_size()].iter_mut();
        match self {
            Self::Tanh => values.for_each(|x| *x = fast_tanh(*x)),
            Self::Clamp => values.for_each(|x| *x = x.clamp(-1.0, 1.0)),
        }
    }

    /// Turns a recorded action into a sample.
    pub fn undo(self, space: &ActionSpace, row: &mut [f32]) {
        if self == Self::Tanh {
            for value in &mut row[..space.continuous_size()] {
                *value = value.clamp(-1.0, 1.0).atanh().clamp(-UNSQUASH_LIMIT, UNSQUASH_LIMIT);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::generator;
    use crate::space::ActionKind;

    fn frequencies(outputs: &[f32], mask: &[bool]) -> Vec<f32> {
        let space = ActionSpace::new([("pick", ActionKind::Discrete(outputs.len()))]).unwrap();
        let distribution = Distribution { space: &space, outputs, log_std: &[], mask };
        let (mut rng, mut sample) = (generator(1, "test"), vec![0.0; outputs.len()]);
        let mut counts = sample.clone();
        for _ in 0..20_000 {
            distribution.sample(Some(&mut rng), &mut sample);
            counts.iter_mut().zip(&sample).for_each(|(count, hit)| *count += hit);
        }
        counts.iter().map(|count| count / 20_000.0).collect()
    }

    #[test]
    fn choices_follow_the_softmax_of_what_is_allowed() {
        let seen = frequencies(&[0.0, 9.0, 3f32.ln()], &[true, false, true]);
        assert!((seen[0] - 0.25).abs() < 0.01 && (seen[2] - 0.75).abs() < 0.01, "{seen:?}");
    }

    #[test]
    fn a_masked_choice_has_probability_zero_whatever_its_logit() {
        let (outputs, mask) = ([100.0, -100.0], [false, true]);
        assert_eq!(frequencies(&outputs, &mask), [0.0, 1.0]);
        let space = ActionSpace::new([("pick", ActionKind::Discrete(2))]).unwrap();
        let distribution =
            Distribution { space: &space, outputs: &outputs, log_std: &[], mask: &mask };
        let mut likeliest = [0.0; 2];
        distribution.sample(None, &mut likeliest);
        assert_eq!(likeliest, [0.0, 1.0]);
        assert_eq!(distribution.log_probability(&[1.0, 0.0]).exp(), 0.0);
        assert_eq!(distribution.log_probability(&[0.0, 1.0]), 0.0);
        assert!(space.check_mask(&[false, false]).unwrap_err().to_string().contains("\"pick\""));
    }
}
