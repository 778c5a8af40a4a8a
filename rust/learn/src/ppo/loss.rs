//! The actor's loss on one minibatch: its definition, and the same fused.

use crate::anchor::Anchor;
use crate::distribution::Distributions;
use crate::head::Head;
use crate::network::{Compute, Network, to_vec};
use crate::workspace::ActorPass;
use knack_data::settings::Settings;
use knack_infer::model::Sequences;
use knack_infer::space::ActionSpace;

/// Keeps the exponential finite for an action that the policy has long left behind.
const MAX_LOG_RATIO: f32 = 10.0;
/// Past this the squash is so flat that noise no longer changes the action, and no taste could either.
const SATURATION: f32 = 1.5;
const SATURATION_WEIGHT: f32 = 0.02;

#[derive(Default)]
pub struct RolloutBatch {
    pub inputs: Vec<f32>,
    pub masks: Vec<bool>,
    pub samples: Vec<f32>,
    pub log_probabilities: Vec<f32>,
    pub advantages: Vec<f32>,
    /// What the anchor's policy outputs for the inputs.
    pub reference: Vec<f32>,
}

#[derive(Default)]
pub struct ActorBuffers {
    pub batch: RolloutBatch,
    actor: ActorPass,
    reference: Head,
}

impl ActorBuffers {
    /// How the rows of the batch hang together.
    pub fn sequences(&mut self) -> &mut Sequences {
        &mut self.actor.pass.sequences
    }
}

/// Sums over rows.
#[derive(Default)]
pub struct Totals {
    pub loss: f64,
    pub entropy: f64,
    pub divergence: f64,
    pub clipped: f64,
    pub from_reference: f64,
}

pub struct Loss<'a> {
    pub compute: &'a Compute,
    pub space: &'a ActionSpace,
    pub settings: &'a Settings,
    pub anchor: Option<&'a Anchor>,
    /// Whether means past [`SATURATION`] are drawn back.
    pub stays_supple: bool,
}

impl Totals {
    fn add_ratio(&mut self, log_ratio: f32, clip: f32) {
        self.divergence += f64::from(log_ratio.exp_m1() - log_ratio);
        self.clipped += f64::from(log_ratio.exp_m1().abs() > clip);
    }
}

impl Loss<'_> {
    pub fn gradient<'w>(
        &self,
        actor: &Network,
        buffers: &'w mut ActorBuffers,
        totals: Option<&mut Totals>,
    ) -> &'w [f32] {
        match self.compute.is_fused() {
            true => self.fused(actor, buffers, totals),
            false => {
                let batch = (&buffers.batch, &buffers.actor.pass.sequences);
                buffers.actor.pass.gradient = self.by_definition(actor, batch, totals)
            }
        }
        &buffers.actor.pass.gradient
    }

    fn by_definition(
        &self,
        actor: &Network,
        (batch, sequences): (&RolloutBatch, &Sequences),
        totals: Option<&mut Totals>,
    ) -> Vec<f32> {
        let Self { compute, space, settings, anchor, stays_supple } = *self;
        let matrix = |values: &[f32], columns| compute.matrix(values.to_vec(), columns);
        let (rows, clip) = (batch.advantages.len() as f64, settings.clip_range as f32);
        compute.gradient(&actor.parameters, |parameters| {
            let inputs = (matrix(&batch.inputs, actor.model.inputs()), sequences);
            let network = (&actor.model, parameters);
            let policy = Distributions::of_actor(compute, network, space, inputs, &batch.masks);
            let log_probability = policy.log_probability(&matrix(&batch.samples, space.size()));
            let log_ratio =
                (log_probability - matrix(&batch.log_probabilities, 1)).clamp_max(MAX_LOG_RATIO);

            let (ratio, advantages) = (log_ratio.clone().exp(), matrix(&batch.advantages, 1));
            let clipped = ratio.clone().clamp(1.0 - clip, 1.0 + clip) * advantages.clone();
            let surrogate = (ratio * advantages).min_pair(clipped).mean().neg();
            let divergence = anchor.map(|anchor| {
                let reference = matrix(&batch.reference, space.size());
                let reference = anchor.distributions(compute, reference, &batch.masks);
                (policy.divergence_from(&reference), anchor.pull(settings))
            });

            if let Some(totals) = totals {
                totals.loss += surrogate.clone().into_scalar::<f64>() * rows;
                totals.entropy += policy.entropy().into_scalar::<f64>() * rows;
                totals.from_reference +=
                    divergence.clone().map_or(0.0, |(it, _)| it.into_scalar::<f64>()) * rows;
                to_vec(log_ratio).into_iter().for_each(|it| totals.add_ratio(it, clip));
            }
            let mut loss = surrogate - policy.entropy() * settings.entropy_bonus;
            if let Some(means) = policy.means().filter(|_| stays_supple) {
                let excess = (means.abs() - SATURATION).clamp_min(0.0);
                loss = loss + excess.square().sum_dim(1).mean() * SATURATION_WEIGHT;
            }
            divergence.into_iter().fold(loss, |loss, (divergence, pull)| loss + divergence * pull)
        })
    }

    fn fused(&self, actor: &Network, buffers: &mut ActorBuffers, mut totals: Option<&mut Totals>) {
        let ActorBuffers { batch, actor: pass, reference } = buffers;
        let Self { space, settings, anchor, .. } = *self;
        let network = (&actor.model, &actor.parameters[..]);
        let head = pass.forward(network, space, &batch.inputs, &batch.masks);
        let (rows, clip) = (batch.advantages.len() as f32, settings.clip_range as f32);
        let entropy_weight = -settings.entropy_bonus as f32 / rows;
        for (index, sample) in batch.samples.chunks_exact(space.size()).enumerate() {
            let (mut row, advantage) = (head.row(index), batch.advantages[index]);
            let log_ratio = row.log_probability(sample) - batch.log_probabilities[index];
            let ratio = log_ratio.min(MAX_LOG_RATIO).exp();
            let (plain, clipped) =
                (ratio * advantage, ratio.clamp(1.0 - clip, 1.0 + clip) * advantage);
            let is_flat = plain > clipped || log_ratio > MAX_LOG_RATIO;
            row.add_log_probability(sample, if is_flat { 0.0 } else { -plain / rows });
            for (by, mean) in row.by_means.iter_mut().zip(row.means).filter(|_| self.stays_supple) {
                *by +=
                    2.0 * SATURATION_WEIGHT * (mean - mean.clamp(-SATURATION, SATURATION)) / rows;
            }
            if entropy_weight != 0.0 {
                row.add_entropies([entropy_weight; 2]);
                row.add_squash_entropy(entropy_weight);
            }
            if let Some(totals) = &mut totals {
                totals.loss -= f64::from(plain.min(clipped));
                totals.entropy += f64::from(row.continuous_entropy() + row.discrete_entropy());
                totals.add_ratio(log_ratio.min(MAX_LOG_RATIO), clip);
            }
        }
        if let Some(anchor) = anchor {
            reference.read(space, &batch.reference, anchor.reference.log_std(), &batch.masks);
            let divergence = head.add_divergence(reference, anchor.pull(settings));
            totals.into_iter().for_each(|it| it.from_reference += f64::from(divergence * rows));
        }
        pass.backward(network, space, &batch.inputs);
    }
}
