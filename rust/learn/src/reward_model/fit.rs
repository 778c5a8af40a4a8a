//! Fits a Bradley-Terry ensemble (Christiano et al. 2017): the clip with the higher mean reward is
//! the likelier winner.

use super::trust::trust;
use crate::network::{Compute, Network};
use anyhow::Result;
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use knack_data::preferences::{
    Accuracy, Comparison, Dataset, Member, Proportion, RewardModel, clip_features,
};
use knack_data::settings::Settings;
use knack_infer::model::Model;
use knack_infer::network::{Activation, Mlp};
use knack_infer::normalizer::RunningMoments;
use knack_infer::random::{Rng, generator};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

/// The share of answers that are taken to be a coin's toss.
const RANDOM_ANSWERS: f32 = 0.1;
const HIDDEN_SIZE: usize = 32;
const UPDATES: usize = 300;
const PAIRS_PER_UPDATE: usize = 32;
const ROWS_PER_CLIP: usize = 24;
const LEARNING_RATE: f32 = 0.01;
/// Each member leaves out another one of this many parts of the labels.
const PARTS: usize = 10;
const SHORTEST_CROP: f32 = 0.9;
/// Divided by the root of the number of labels, since their noise falls that way.
const SPARSITY: f32 = 25.0;
const DECAY: f32 = 0.1;

pub fn fit(dataset: &Dataset, settings: &Settings, seed: u64) -> Result<RewardModel> {
    let spaces = dataset.clips[0].info.behavior.spaces.clone();
    let inputs = RewardModel::feature_count(&spaces);
    let network = Mlp {
        inputs,
        hidden_size: HIDDEN_SIZE,
        hidden_layers: 1,
        outputs: 1,
        activation: Activation::Relu,
    };

    let member = Model::from(network);
    let mut features: Vec<_> = dataset.clips.iter().map(clip_features).collect();
    let trained_on = dataset.training_clips();
    let mut moments = RunningMoments::new(inputs);
    trained_on.iter().for_each(|&clip| moments.add(&features[clip]));
    let normalizer = RewardModel::feature_normalizer(&spaces, &moments);
    features.iter_mut().for_each(|rows| *rows = normalizer.applied(rows));

    let compute = Compute::new(settings.backend);
    let mut labels = dataset.training.clone();
    labels.shuffle(&mut generator(seed, "parts of the labels"));
    let (mut members, mut unseen) = (Vec::new(), Vec::new());
    for index in 0..settings.ensemble_size {
        let (mut seen, mut left_out) = (Vec::new(), Vec::new());
        for (at, &label) in labels.iter().enumerate() {
            if at % PARTS == index % PARTS { &mut left_out } else { &mut seen }.push(label);
        }
        let mut rng = generator(seed, &format!("reward member {index}"));
        let mut parameters = fit_member(&compute, &member, &features, &seen, &mut rng)?;
        normalizer.zero_ignored(&member, &mut parameters);
        let mut outputs = RunningMoments::new(1);
        trained_on
            .iter()
            .for_each(|&clip| outputs.add(&network.outputs(&parameters, &features[clip])));
        let (mean, std) = outputs.column(0);
        members.push(Member { parameters, mean, std });
        unseen.push(left_out);
    }
    let model =
        RewardModel { spaces, normalizer: normalizer.stored(), network, members, trust: 0.0 };
    Ok(RewardModel { trust: trust(&model, dataset, &unseen[..unseen.len().min(PARTS)]), ..model })
}

fn fit_member(
    compute: &Compute,
    model: &Model,
    features: &[Vec<f32>],
    labels: &[Comparison],
    rng: &mut Rng,
) -> Result<Vec<f32>> {
    let mut network = Network::new(model.clone(), model.initial_parameters(0.1, rng));
    let updates = UPDATES + labels.len() / 4;
    let (rate, rows) = (LEARNING_RATE, ROWS_PER_CLIP);
    // Below 50 labels it would leave nothing.
    let sparsity = SPARSITY / (labels.len().max(50) as f32).sqrt();
    for update in 0..updates {
        let pairs: Vec<_> = (0..PAIRS_PER_UPDATE).filter_map(|_| labels.choose(rng)).collect();
        let mut inputs = Vec::with_capacity(2 * pairs.len() * rows * model.inputs());
        for clip in pairs.iter().flat_map(|pair| [pair.a, pair.b]) {
            push_crop(&mut inputs, &features[clip], model.inputs(), rows, rng);
        }
        let preferences = compute.matrix(pairs.iter().map(|pair| pair.preference).collect(), 1);
        let gradient = compute.gradient(&network.parameters, |parameters| {
            let rewards =
                compute.forward(compute.matrix(inputs, model.inputs()), parameters, model);
            let clips =
                rewards.reshape([2 * pairs.len(), rows]).mean_dim(1).reshape([pairs.len(), 2]);
            cross_entropy(clips.clone().narrow(1, 0, 1) - clips.narrow(1, 1, 1), preferences)
        });
        let rate = rate * (1.0 - update as f32 / updates as f32);
        network.descend(compute, &gradient, rate, 1.0)?;
        shrink(&mut network, rate * sparsity, rate * DECAY);
    }
    Ok(network.parameters)
}

/// Adds `rows` steps, spread evenly over a random crop of the clip. That stretches few labels, and
/// makes long clips no dearer than short ones.
fn push_crop(out: &mut Vec<f32>, clip: &[f32], columns: usize, rows: usize, rng: &mut Rng) {
    let steps = (clip.len() / columns) as f32;
    let length = steps * rng.random_range(SHORTEST_CROP..1.0);
    let start = (steps - length) * rng.random::<f32>();
    for row in 0..rows {
        let step = start + length * (row as f32 + rng.random::<f32>()) / rows as f32;
        out.extend_from_slice(&clip[step.min(steps - 1.0) as usize * columns..][..columns]);
    }
}

fn cross_entropy(logits: Tensor<2>, preferences: Tensor<2>) -> Tensor<1> {
    let a_wins = sigmoid(logits) * (1.0 - RANDOM_ANSWERS) + RANDOM_ANSWERS / 2.0;
    let of_b = (preferences.clone().neg() + 1.0) * (a_wins.clone().neg() + 1.0).log();
    (preferences * a_wins.log() + of_b).mean().neg()
}

/// A taste rests on a few of the features, and few labels cannot tell which. So each feature's
/// weights are pulled to zero together (a group lasso), and only those that earn it stay.
fn shrink(network: &mut Network, pull: f32, decay: f32) {
    let first = network.model.trunk.layer(0);
    for weights in network.parameters[first.weights].chunks_exact_mut(first.outputs) {
        let kept = (1.0 - pull / knack_infer::network::kernels::norm(weights).max(1e-12)).max(0.0);
        weights.iter_mut().for_each(|weight| *weight *= kept);
    }
    network.parameters[first.bias.end..].iter_mut().for_each(|weight| *weight *= 1.0 - decay);
}

pub fn accuracy(model: &RewardModel, dataset: &Dataset) -> Accuracy {
    let is_right = |pair: Comparison| {
        let [a, b] = [pair.a, pair.b].map(|clip| model.judge(&dataset.clips[clip]).0);
        if a == b { 0.5 } else { f64::from((a > b) == (pair.preference == 1.0)) }
    };
    Accuracy {
        held_out: Proportion::of(dataset.unseen_choices().into_iter().map(is_right)),
        is_by_people: dataset.is_by_people,
    }
}

/// The accuracy on all held-out labels of a model fitted on the first 25, 50, 100... of the others.
pub fn learning_curve(
    dataset: &Dataset,
    settings: &Settings,
    seed: u64,
) -> Result<Vec<(usize, Proportion)>> {
    const SIZES: [usize; 7] = [25, 50, 100, 250, 500, 1000, 2500];
    let all = dataset.training.len();
    let (mut part, mut curve) = (dataset.clone(), Vec::new());
    for size in SIZES.into_iter().filter(|&size| size < all).chain([all]) {
        part.training = dataset.training[..size].to_vec();
        let held_out = accuracy(&fit(&part, settings, seed)?, dataset).held_out;
        curve.extend(held_out.map(|accuracy| (size, accuracy)));
    }
    Ok(curve)
}
