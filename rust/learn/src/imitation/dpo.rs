//! Direct preference optimisation (Rafailov et al. 2023) over clips.

use super::Steps;
use crate::anchor::Anchor;
use crate::network::{Compute, Network, to_vec};
use crate::sequences::unroll;
use crate::{inputs, shape};
use anyhow::{Result, ensure};
use burn::prelude::*;
use burn::tensor::activation::log_sigmoid;
use knack_data::clip::Clip;
use knack_data::preferences::{Comparison, Dataset};
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::distribution::Squash;
use knack_infer::input_moments::InputMoments;
use knack_infer::model::{Sequences, Span};
use knack_infer::policy::{HeadKind, Policy};
use knack_infer::random::{generator, normal};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use std::sync::Arc;

const PAIRS_PER_UPDATE: usize = 16;
const UPDATES_PER_ADAPTATION: usize = 10;
/// DPO never sees where its changes lead, so it takes smaller steps than PPO.
const RATE_SHARE: f64 = 0.3;
/// Margins also grow when winners become less likely, if the losers fall faster. So a mean fall of the
/// winners counts against them, this many times (after Pal et al. 2024).
const FALL_WEIGHT: f64 = 3.0;

struct Objective {
    compute: Compute,
    anchor: Anchor,
    steps: Steps,
    reference_outputs: Vec<f32>,
}

/// What a policy makes of some pairs.
struct Terms {
    /// `[pairs, 2]`: each clip's log-probability less that under the reference.
    log_ratios: Tensor<2>,
    /// `[pairs, 2]`: each clip's mean log-probability per step.
    log_probabilities: Tensor<2>,
    divergence: Tensor<1>,
}

/// Moves `start` towards the winners of `dataset`.
pub fn dpo(
    start: Arc<Policy>,
    dataset: &Dataset,
    settings: &Settings,
    seed: u64,
) -> Result<(Policy, Scalars)> {
    ensure!(
        start.head != HeadKind::Values,
        "the starting policy was trained by DQN, so it gives values, and DPO needs probabilities; use tune, or start from a policy of another algorithm"
    );
    shape::refuse(&shape::unmet_changes(settings, &start))?;
    let mut start = inputs::starting_point(&start, false);
    let mut seen = InputMoments::new(&start.model);
    for clip in dataset.training_clips() {
        seen.add(&start.model, &dataset.clips[clip].inputs(start.layout));
    }
    start.normalizer = inputs::normalizer((&seen, &start.model), Some(&start));
    let start = Arc::new(start);

    let (steps, anchor) = (Steps::of(&dataset.clips, &start), Anchor::new(start.clone()));
    // What came before a clip is not known, so both policies begin it with nothing remembered.
    let reference_outputs = if start.model.has_memory {
        let clips: Vec<Vec<_>> = steps.clips.iter().map(|rows| rows.clone().collect()).collect();
        let runs = clips.iter().map(|rows| (&rows[..], &[][..]));
        unroll((&start.model, &start.parameters), &steps.inputs, runs).outputs
    } else {
        anchor.outputs(&steps.inputs)
    };
    let compute = Compute::new(settings.backend);
    let mut dpo = Objective { compute, anchor, steps, reference_outputs };
    let (mut actor, mut rng) =
        (Network::new(start.model.clone(), start.parameters.clone()), generator(seed, "dpo"));

    let mut divergence = 0.0;
    for update in 0..settings.dpo_updates {
        let draws = (0..PAIRS_PER_UPDATE).filter_map(|_| dataset.training.choose(&mut rng));
        let pairs: Vec<_> = draws.copied().collect();
        let mut gradient = dpo.compute.gradient(&actor.parameters, |parameters| {
            let terms = dpo.terms(parameters, &pairs);
            divergence +=
                terms.divergence.clone().into_scalar::<f64>() / UPDATES_PER_ADAPTATION as f64;
            dpo.loss(terms, &pairs, settings)
        });
        // The spread is not played in a game, and changing it would explain labels for nothing.
        gradient[start.model.parameter_count()..].fill(0.0);
        let remaining = 1.0 - update as f64 / settings.dpo_updates as f64;
        let rate = RATE_SHARE * settings.learning_rate * remaining;
        actor.descend(&dpo.compute, &gradient, rate as f32, settings.max_gradient_norm as f32)?;
        if (update + 1) % UPDATES_PER_ADAPTATION == 0 {
            dpo.anchor.adapt(std::mem::take(&mut divergence), settings.kl_budget);
        }
    }
    let scalars = dpo.figures(&actor.parameters, dataset);
    Ok((inputs::playable(Policy { parameters: actor.parameters, ..(*start).clone() }), scalars))
}

impl Objective {
    fn terms(&self, parameters: &Tensor<1>, pairs: &[Comparison]) -> Terms {
        let (compute, like) = (&self.compute, &*self.anchor.reference);
        let indices = pairs.iter().flat_map(|pair| [pair.a, pair.b]);
        let clips: Vec<_> = indices.map(|clip| self.steps.clips[clip].clone()).collect();
        let rows: Vec<_> = clips.iter().cloned().flatten().collect();
        let spans = clips.iter().map(|rows| Span { length: rows.len(), lead_in: 0 }).collect();
        let sequences = Sequences { spans, memories: Vec::new() };
        let (policy, masks, samples) =
            self.steps.batch(compute, like, parameters, (&rows, &sequences));
        let outputs = compute.rows(&self.reference_outputs, like.model.outputs(), &rows);
        let reference = self.anchor.distributions(compute, outputs, &masks);

        // Summing by a product with this matrix lets clips differ in length.
        let (mut membership, mut start) = (vec![0.0; clips.len() * rows.len()], 0);
        for (line, clip) in membership.chunks_exact_mut(rows.len()).zip(&clips) {
            line[start..start + clip.len()].fill(1.0);
            start += clip.len();
        }
        let membership = compute.matrix(membership, rows.len());
        let by_clip = |steps: Tensor<2>| membership.clone().matmul(steps).reshape([pairs.len(), 2]);
        let log_probabilities = by_clip(policy.log_probability(&samples));
        Terms {
            log_ratios: log_probabilities.clone() - by_clip(reference.log_probability(&samples)),
            log_probabilities: log_probabilities
                / compute.matrix(clips.iter().map(|clip| clip.len() as f32).collect(), 2),
            divergence: policy.divergence_from(&reference),
        }
    }

    fn loss(&self, terms: Terms, pairs: &[Comparison], settings: &Settings) -> Tensor<1> {
        let wins = pairs.iter().flat_map(|pair| [pair.preference, 1.0 - pair.preference]);
        let wins = self.compute.matrix(wins.collect(), 2);
        let margin = (terms.log_ratios.clone().narrow(1, 0, 1)
            - terms.log_ratios.clone().narrow(1, 1, 1))
            * settings.dpo_beta;
        let likelihoods = log_sigmoid(Tensor::cat(vec![margin.clone(), margin.neg()], 1));
        let of_winners = (terms.log_ratios * wins.clone()).sum_dim(1).mean();
        let fall = of_winners.clamp_max(0.0).neg() * (FALL_WEIGHT * settings.dpo_beta);
        let objective =
            (likelihoods + terms.log_probabilities * settings.dpo_cloning_weight) * wins;
        // The likelihood alone does not bound the policy: a loser can always become less likely.
        terms.divergence * self.anchor.pull(settings) + fall - objective.sum_dim(1).mean()
    }

    fn figures(&self, parameters: &[f32], dataset: &Dataset) -> Scalars {
        let parameters = self.compute.vector(parameters.to_vec());
        let mut scalars = Scalars::new();
        let clear: Vec<_> = dataset.training.iter().copied().filter(Comparison::is_clear).collect();
        for (prefix, pairs) in [("", clear), ("held_out_", dataset.unseen_choices())] {
            let mut add = |name: &str, value: f32| {
                *scalars.entry(format!("{prefix}{name}")).or_default() +=
                    f64::from(value) / pairs.len() as f64
            };
            for pairs in pairs.chunks(PAIRS_PER_UPDATE) {
                // Nothing here needs a gradient, so no graph is kept.
                let terms = self.terms(&parameters, pairs);
                add("kl_to_ref", terms.divergence.into_scalar::<f32>() * pairs.len() as f32);
                for (pair, ratios) in pairs.iter().zip(to_vec(terms.log_ratios).chunks_exact(2)) {
                    let (winner, loser) = if pair.preference == 1.0 {
                        (ratios[0], ratios[1])
                    } else {
                        (ratios[1], ratios[0])
                    };
                    add("winner_log_ratio", winner);
                    add("loser_log_ratio", loser);
                    add("accuracy", f32::from(winner > loser));
                }
            }
        }
        scalars
    }
}

/// Pairs in which each demonstration beats a copy of itself with noise on its actions.
pub fn against_noise(demonstrations: Vec<Clip>, noise: f32, seed: u64) -> Dataset {
    let (mut dataset, mut rng) = (Dataset::default(), generator(seed, "noised copies"));
    for clip in demonstrations {
        let (space, mut copy) = (&clip.info.behavior.spaces.action, clip.clone());
        for (step, sample) in clip.samples(Squash::Tanh).chunks_exact_mut(space.size()).enumerate()
        {
            sample[..space.continuous_size()]
                .iter_mut()
                .for_each(|value| *value += noise * normal(&mut rng));
            for part in space.discrete_parts() {
                let mask = &clip.masks[step * space.mask_size()..][space.mask_columns(part)];
                let allowed = part.columns.clone().zip(mask).filter(|(_, allowed)| **allowed);
                let other = allowed.choose(&mut rng);
                if let Some((column, _)) = other.filter(|_| rng.random::<f32>() < noise) {
                    sample[part.columns.clone()].fill(0.0);
                    sample[column] = 1.0;
                }
            }
            Squash::Tanh.apply(space, sample);
            copy.actions[(step + 1) * space.size()..][..space.size()].copy_from_slice(sample);
        }
        let a = dataset.clips.len();
        dataset.clips.extend([clip, copy]);
        dataset.training.push(Comparison { a, b: a + 1, preference: 1.0 });
    }
    dataset
}
