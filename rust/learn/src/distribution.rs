//! The distribution of [`knack_infer::distribution`] over a batch, with gradients.

use crate::network::Compute;
use burn::prelude::*;
use burn::tensor::activation::log_softmax;
use knack_infer::distribution::LOG_NORMALIZER;
use knack_infer::model::{Model, Sequences};
use knack_infer::space::ActionSpace;
use std::f32::consts::LN_2;
use std::ops::Range;

/// Added to a masked logit. Its exponential is exactly 0, and unlike infinity it can be
/// multiplied by 0.
pub const MASKED: f32 = -1e30;

/// Points of a standard normal and their weights, for a mean over it (Gauss-Hermite).
pub const QUADRATURE: [(f32, f32); 4] = [
    (-2.334_414_2, 0.045_875_855),
    (-0.741_963_8, 0.454_124_15),
    (0.741_963_8, 0.454_124_15),
    (2.334_414_2, 0.045_875_855),
];

pub struct Distributions {
    /// Means `[rows, continuous]` and log standard deviations `[1, continuous]`.
    gaussian: Option<(Tensor<2>, Tensor<2>)>,
    /// Each discrete part's columns and log-probabilities `[rows, choices]`.
    categoricals: Vec<(Range<usize>, Tensor<2>)>,
}

impl Distributions {
    /// Runs an actor, whose `parameters` end with its log standard deviations, on scaled `inputs`.
    pub fn of_actor(
        compute: &Compute,
        (model, parameters): (&Model, &Tensor<1>),
        space: &ActionSpace,
        inputs: (Tensor<2>, &Sequences),
        masks: &[bool],
    ) -> Self {
        let continuous = space.continuous_size();
        let log_std = (continuous > 0)
            .then(|| parameters.clone().narrow(0, model.parameter_count(), continuous));
        Self::new(compute, space, compute.forward_over(inputs, parameters, model), log_std, masks)
    }

    /// From `outputs` `[rows, action size]`, and `log_std` if any action is continuous.
    pub fn new(
        compute: &Compute,
        space: &ActionSpace,
        outputs: Tensor<2>,
        log_std: Option<Tensor<1>>,
        masks: &[bool],
    ) -> Self {
        let continuous = space.continuous_size();
        let gaussian = log_std
            .map(|log_std| (columns(&outputs, 0..continuous), log_std.reshape([1, continuous])));
        let penalties = masks.contains(&false).then(|| {
            let penalties = masks.iter().map(|&allowed| if allowed { 0.0 } else { MASKED });
            compute.matrix(penalties.collect(), space.mask_size())
        });
        let categoricals = space.discrete_parts().map(|part| {
            let mut logits = columns(&outputs, part.columns.clone());
            if let Some(penalties) = &penalties {
                logits = logits + columns(penalties, space.mask_columns(part));
            }
            (part.columns.clone(), log_softmax(logits, 1))
        });
        Self { gaussian, categoricals: categoricals.collect() }
    }

    /// Maps `samples` `[rows, action size]` to `[rows, 1]`.
    pub fn log_probability(&self, samples: &Tensor<2>) -> Tensor<2> {
        let continuous = self.gaussian.iter().map(|(means, log_std)| {
            let distance = columns(samples, 0..means.dims()[1]) - means.clone();
            let standardized = distance * log_std.clone().neg().exp();
            standardized.square() * -0.5 - (log_std.clone() + LOG_NORMALIZER)
        });
        let parts = self.categoricals.iter();
        let discrete = parts.map(|(part, log_p)| log_p.clone() * columns(samples, part.clone()));
        total(continuous.chain(discrete).map(|terms| terms.sum_dim(1)))
    }

    /// The mean KL divergence of these distributions from `reference`, in closed form.
    pub fn divergence_from(&self, reference: &Self) -> Tensor<1> {
        let continuous = self.gaussian.iter().zip(&reference.gaussian).map(
            |((means, log_std), (reference_means, reference_log_std))| {
                let log_ratio = log_std.clone() - reference_log_std.clone();
                let distance = (means.clone() - reference_means.clone())
                    * reference_log_std.clone().neg().exp();
                distance.square() * 0.5 + ((log_ratio.clone() * 2.0).exp() * 0.5 - log_ratio - 0.5)
            },
        );
        let discrete = self.categoricals.iter().zip(&reference.categoricals);
        let discrete = discrete
            .map(|((_, log_p), (_, log_q))| log_p.clone().exp() * (log_p.clone() - log_q.clone()));
        total(continuous.chain(discrete).map(|terms| terms.sum_dim(1).mean()))
    }

    /// Squashed continuous actions `[rows, continuous]` for standard normal `noise` of that shape,
    /// with gradients to the policy, and their log-densities `[rows, 1]` after the squash.
    pub fn reparameterized(&self, noise: Tensor<2>) -> Option<(Tensor<2>, Tensor<2>)> {
        let (means, log_std) = self.gaussian.clone()?;
        let sample = means + noise.clone() * log_std.clone().exp();
        let log_density =
            noise.square() * -0.5 - (log_std + LOG_NORMALIZER) - log_slope(sample.clone());
        Some((sample.tanh(), log_density.sum_dim(1)))
    }

    pub fn means(&self) -> Option<Tensor<2>> {
        self.gaussian.as_ref().map(|(means, _)| means.clone())
    }

    /// The log-probabilities of all discrete choices, `[rows, mask size]`.
    pub fn choices(&self) -> Option<Tensor<2>> {
        let parts: Vec<_> = self.categoricals.iter().map(|(_, log_p)| log_p.clone()).collect();
        (!parts.is_empty()).then(|| Tensor::cat(parts, 1))
    }

    /// The mean entropy after the squash. It is highest for actions that spread evenly, at a standard
    /// deviation near 0.9. Before the squash it would grow for ever, as they pile up at -1 and 1.
    pub fn entropy(&self) -> Tensor<1> {
        let continuous = self.gaussian.iter().map(|(means, log_std)| {
            let of_squash = QUADRATURE.into_iter().map(|(noise, weight)| {
                log_slope(means.clone() + log_std.clone().exp() * noise) * weight
            });
            (log_std.clone() + (LOG_NORMALIZER + 0.5)).sum() + total(of_squash).sum_dim(1).mean()
        });
        let parts = self.categoricals.iter().map(|(_, log_p)| log_p.clone().exp() * log_p.clone());
        let discrete = parts.map(|terms| terms.sum_dim(1).mean().neg());
        total(continuous.chain(discrete))
    }
}

/// log(1 - tanh²), in a form that stays exact far out.
fn log_slope(sample: Tensor<2>) -> Tensor<2> {
    let twice = sample.abs() * -2.0;
    twice.clone() - twice.exp().log1p() * 2.0 + 2.0 * LN_2
}

fn columns(matrix: &Tensor<2>, range: Range<usize>) -> Tensor<2> {
    if range.len() == matrix.dims()[1] {
        return matrix.clone();
    }
    matrix.clone().narrow(1, range.start, range.len())
}

fn total<const D: usize>(parts: impl Iterator<Item = Tensor<D>>) -> Tensor<D> {
    parts.reduce(|sum, part| sum + part).expect("an action space has at least one part")
}
