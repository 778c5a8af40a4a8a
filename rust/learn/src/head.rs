//! The fused form of [`crate::distribution`]: an actor's distributions over a batch, and the
//! gradient of each term that a loss may make of them, worked out by hand.

use crate::distribution::{MASKED, QUADRATURE};
use knack_infer::distribution::LOG_NORMALIZER;
use knack_infer::network::kernels::fast_tanh;
use knack_infer::space::ActionSpace;
use std::f32::consts::LN_2;

/// Reused from batch to batch, it allocates nothing.
#[derive(Default)]
pub struct Head {
    size: usize,
    pub log_std: Vec<f32>,
    pub std: Vec<f32>,
    /// A row each: the means, then the choices' log-probabilities.
    values: Vec<f32>,
    /// A row each, of the choices alone.
    probabilities: Vec<f32>,
    /// Of the loss by `values`, and after [`Self::finish`] by the network's outputs.
    gradient: Vec<f32>,
    log_std_gradient: Vec<f32>,
}

/// One distribution, and where its share of the gradient is added.
pub struct Row<'a> {
    pub means: &'a [f32],
    pub log_std: &'a [f32],
    pub std: &'a [f32],
    pub log_p: &'a [f32],
    pub p: &'a [f32],
    pub by_means: &'a mut [f32],
    pub by_log_std: &'a mut [f32],
    pub by_log_p: &'a mut [f32],
}

fn zeroed(values: &mut Vec<f32>, length: usize) {
    values.clear();
    values.resize(length, 0.0);
}

impl Head {
    pub fn read(&mut self, space: &ActionSpace, outputs: &[f32], log_std: &[f32], masks: &[bool]) {
        self.size = space.size();
        log_std.clone_into(&mut self.log_std);
        self.std.clear();
        self.std.extend(log_std.iter().map(|log_std| log_std.exp()));
        outputs.clone_into(&mut self.values);
        self.probabilities.resize(masks.len(), 0.0);
        zeroed(&mut self.gradient, outputs.len());
        zeroed(&mut self.log_std_gradient, log_std.len());

        let width = space.mask_size().max(1);
        let choices = self.probabilities.chunks_exact_mut(width).zip(masks.chunks_exact(width));
        for (row, (probabilities, mask)) in self.values.chunks_exact_mut(self.size).zip(choices) {
            for part in space.discrete_parts() {
                let (own, logits) = (space.mask_columns(part), &mut row[part.columns.clone()]);
                log_softmax(logits, &mask[own.clone()], &mut probabilities[own]);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.size
    }

    #[inline(always)]
    pub fn row(&mut self, index: usize) -> Row<'_> {
        let (continuous, columns) =
            (self.log_std.len(), index * self.size..(index + 1) * self.size);
        let (means, log_p) = self.values[columns.clone()].split_at(continuous);
        let (by_means, by_log_p) = self.gradient[columns].split_at_mut(continuous);
        Row {
            means,
            log_std: &self.log_std,
            std: &self.std,
            log_p,
            p: &self.probabilities[index * log_p.len()..][..log_p.len()],
            by_means,
            by_log_std: &mut self.log_std_gradient,
            by_log_p,
        }
    }

    /// The mean KL divergence from `reference`. Adds `weight` times that to the loss.
    pub fn add_divergence(&mut self, reference: &mut Self, weight: f32) -> f32 {
        let (rows, mut sum) = (self.len(), 0.0);
        let weight = weight / rows as f32;
        for index in 0..rows {
            let (own, other) = (self.row(index), reference.row(index));
            for at in 0..own.means.len() {
                let distance = (own.means[at] - other.means[at]) / other.std[at];
                let variance = (own.std[at] / other.std[at]).powi(2);
                sum += 0.5 * (distance * distance + variance - 1.0) + other.log_std[at]
                    - own.log_std[at];
                own.by_means[at] += weight * distance / other.std[at];
                own.by_log_std[at] += weight * (variance - 1.0);
            }
            for at in 0..own.p.len() {
                let term = own.p[at] * (own.log_p[at] - other.log_p[at]);
                sum += term;
                own.by_log_p[at] += weight * (term + own.p[at]);
            }
        }
        sum / rows as f32
    }

    /// The gradient by the network's outputs, and that by the log standard deviations.
    pub fn finish(&mut self, space: &ActionSpace) -> (&[f32], &[f32]) {
        let choices = self.probabilities.chunks_exact(space.mask_size().max(1));
        for (row, probabilities) in self.gradient.chunks_exact_mut(self.size).zip(choices) {
            for part in space.discrete_parts() {
                let own = &mut row[part.columns.clone()];
                let sum: f32 = own.iter().sum();
                let probabilities = &probabilities[space.mask_columns(part)];
                own.iter_mut().zip(probabilities).for_each(|(gradient, p)| *gradient -= p * sum);
            }
        }
        (&self.gradient, &self.log_std_gradient)
    }
}

impl Row<'_> {
    pub fn log_probability(&self, sample: &[f32]) -> f32 {
        let (values, chosen) = sample.split_at(self.means.len());
        let continuous = (0..values.len()).map(|at| {
            let distance = (values[at] - self.means[at]) / self.std[at];
            -0.5 * distance * distance - self.log_std[at] - LOG_NORMALIZER
        });
        continuous.sum::<f32>() + dot(self.log_p, chosen)
    }

    /// Adds `weight` times [`Self::log_probability`] to the loss.
    pub fn add_log_probability(&mut self, sample: &[f32], weight: f32) {
        let (values, chosen) = sample.split_at(self.means.len());
        for (at, value) in values.iter().enumerate() {
            let distance = (value - self.means[at]) / self.std[at];
            self.by_means[at] += weight * distance / self.std[at];
            self.by_log_std[at] += weight * (distance * distance - 1.0);
        }
        self.by_log_p.iter_mut().zip(chosen).for_each(|(by, chosen)| *by += weight * chosen);
    }

    /// Of the values after the squash.
    pub fn continuous_entropy(&self) -> f32 {
        let of_value = |at: usize| {
            let of_squash = QUADRATURE
                .map(|(noise, weight)| weight * log_slope(self.means[at] + noise * self.std[at]));
            self.log_std[at] + LOG_NORMALIZER + 0.5 + of_squash.iter().sum::<f32>()
        };
        (0..self.means.len()).map(of_value).sum()
    }

    pub fn discrete_entropy(&self) -> f32 {
        -dot(self.p, self.log_p)
    }

    /// Adds the two entropies before the squash to the loss, each with its weight.
    pub fn add_entropies(&mut self, [continuous, discrete]: [f32; 2]) {
        self.by_log_std.iter_mut().for_each(|by| *by += continuous);
        for at in 0..self.p.len() {
            self.by_log_p[at] -= discrete * (self.p[at] * (self.log_p[at] + 1.0));
        }
    }

    /// Adds `weight` times the squash's part of [`Self::continuous_entropy`] to the loss.
    pub fn add_squash_entropy(&mut self, weight: f32) {
        for at in 0..self.means.len() {
            for (noise, share) in QUADRATURE {
                let offset = noise * self.std[at];
                let by_sample = -2.0 * weight * share * fast_tanh(self.means[at] + offset);
                self.by_means[at] += by_sample;
                self.by_log_std[at] += by_sample * offset;
            }
        }
    }
}

/// log(1 - tanh²), in a form that stays exact far out.
#[inline(always)]
pub fn log_slope(sample: f32) -> f32 {
    let twice = -2.0 * sample.abs();
    twice - 2.0 * (1.0 + twice.exp()).ln() + 2.0 * LN_2
}

pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn log_softmax(logits: &mut [f32], mask: &[bool], probabilities: &mut [f32]) {
    logits.iter_mut().zip(mask).filter(|(_, allowed)| !**allowed).for_each(|(x, _)| *x = MASKED);
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    probabilities.iter_mut().zip(&*logits).for_each(|(p, logit)| *p = (logit - largest).exp());
    let total: f32 = probabilities.iter().sum();
    let log_total = total.ln();
    probabilities.iter_mut().for_each(|p| *p /= total);
    logits.iter_mut().for_each(|logit| *logit = *logit - largest - log_total);
}
