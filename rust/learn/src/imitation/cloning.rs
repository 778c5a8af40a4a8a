//! Behaviour cloning: the policy under which the recorded actions are likeliest.

use super::Steps;
use crate::inputs;
use crate::network::{Compute, Network};
use crate::sequences::{self, Minibatch, unroll};
use anyhow::{Result, ensure};
use burn::prelude::*;
use knack_data::clip::Clip;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::distribution::{INITIAL_LOG_STD, Squash};
use knack_infer::input::InputLayout;
use knack_infer::input_moments::InputMoments;
use knack_infer::model::Sequences;
use knack_infer::policy::{Behavior, HeadKind, Play, Policy};
use knack_infer::random::generator;
use rand::RngExt;

/// A clone must stay random enough for PPO or DPO to go on from it.
const LOWEST_LOG_STD: f32 = -1.2;
/// Few steps on fixed data bear a higher rate than PPO's.
const RATE_FACTOR: f64 = 3.0;
/// What a clone remembers at the start of each sequence is worked out again this often.
const UPDATES_PER_UNROLLING: usize = 50;

pub fn clone_behavior(
    behavior: Behavior,
    clips: &[Clip],
    settings: &Settings,
    seed: u64,
) -> Result<(Policy, Scalars)> {
    let (count, batch) =
        (clips.iter().map(|clip| clip.info.steps).sum::<usize>(), settings.minibatch_size);
    ensure!(
        count >= batch,
        "the demonstrations hold {count} decisions, fewer than one batch of {batch}; record more, or lower minibatch_size"
    );
    // A clone that saw its previous action would learn to repeat it.
    let layout = InputLayout { previous_action: false, ..settings.layout() };
    let (mut rng, space) = (generator(seed, "cloning"), &behavior.spaces.action);
    let model = Settings { previous_action: false, ..settings.clone() }.model(&behavior.spaces);
    let parameters =
        [model.initial_parameters(0.01, &mut rng), vec![INITIAL_LOG_STD; space.continuous_size()]]
            .concat();
    let mut moments = InputMoments::new(&model);
    clips.iter().for_each(|clip| moments.add(&model, &clip.inputs(layout)));
    let mut normalizer = moments.normalizer(&model);
    inputs::hide_place_on_map(&mut normalizer, &behavior.spaces, layout);
    let mut policy = Policy {
        behavior,
        layout,
        normalizer,
        model: model.clone(),
        parameters,
        squash: Squash::Tanh,
        head: HeadKind::Distribution,
        play: Play::default(),
        steps: count as u64,
        history: Default::default(),
        unstyled: None,
    };

    let (steps, compute) = (Steps::of(clips, &policy), Compute::new(settings.backend));
    let mut actor = Network::new(model.clone(), policy.parameters.clone());
    let mut log_probability = 0.0;
    let episodes = if model.has_memory { steps.episodes(clips) } else { Vec::new() };
    let cut: Vec<_> = episodes.iter().flat_map(|rows| sequences::cut(rows, 0)).collect();
    let (mut chosen, mut sequences, mut memories) =
        (Minibatch::default(), Sequences::default(), Vec::new());
    for update in 0..settings.clone_updates {
        if model.has_memory && update.is_multiple_of(UPDATES_PER_UNROLLING) {
            let runs = episodes.iter().map(|rows| (&rows[..], &[][..]));
            memories = unroll((&model, &actor.parameters), &steps.inputs, runs).memories;
        }
        chosen.clear();
        while chosen.rows.len() < batch {
            match model.has_memory {
                true => chosen.add(&cut[rng.random_range(0..cut.len())]),
                false => chosen.add_rows(&[rng.random_range(0..steps.len())]),
            }
        }
        chosen.describe(&model, &memories, &mut sequences);
        let rows = (&chosen.rows[..], &sequences);
        let gradient = compute.gradient(&actor.parameters, |parameters| {
            let (distributions, _, samples) = steps.batch(&compute, &policy, parameters, rows);
            let mean: Tensor<1> = distributions.log_probability(&samples).mean();
            log_probability = mean.clone().into_scalar::<f64>();
            mean.neg()
        });
        let remaining = 1.0 - update as f64 / settings.clone_updates as f64;
        let rate = RATE_FACTOR * settings.learning_rate * remaining;
        actor.descend(&compute, &gradient, rate as f32, settings.max_gradient_norm as f32)?;
        actor.parameters[model.parameter_count()..]
            .iter_mut()
            .for_each(|log_std| *log_std = log_std.max(LOWEST_LOG_STD));
    }
    policy.parameters = actor.parameters;
    let figures = [("log_probability".into(), log_probability), ("decisions".into(), count as f64)];
    Ok((inputs::playable(policy), figures.into()))
}
