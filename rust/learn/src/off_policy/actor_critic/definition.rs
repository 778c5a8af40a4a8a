//! What the actor's actions are worth, and its loss, on burn's operations.

use super::{Judgement, Minibatch, Progress, SATURATION, SATURATION_PENALTY};
use crate::anchor::Anchor;
use crate::distribution::Distributions;
use crate::network::to_vec;
use crate::regression::worth;
use burn::prelude::*;
use burn::tensor::activation::relu;

/// What an actor would do in some states, and what critics make of it. All are `[rows, 1]`.
struct Proposal {
    policy: Distributions,
    value: Tensor<2>,
    /// Of the continuous actions and of the discrete ones.
    entropies: [Option<Tensor<2>>; 2],
}

pub fn values(judgement: &Judgement) -> Vec<f32> {
    let proposal = propose(judgement, &judgement.compute.vector(judgement.actor.1.to_vec()));
    to_vec(soft_value(judgement, &proposal))
}

/// `shown` holds the critic's value of each action of `batch`, if some are to be imitated.
pub fn actor_gradient(
    judgement: &Judgement,
    (batch, shown): (&Minibatch, &[f32]),
    anchor: Option<&Anchor>,
) -> (Vec<f32>, Progress) {
    let (Judgement { compute, space, settings, .. }, mut progress) =
        (judgement, Progress::default());
    let gradient = compute.gradient(judgement.actor.1, |parameters| {
        let proposal = propose(judgement, parameters);
        let mean =
            |entropy: Option<Tensor<2>>| entropy.map_or(0.0, |it| it.mean().into_scalar::<f32>());
        progress.entropies = proposal.entropies.clone().map(mean);
        let mut loss = soft_value(judgement, &proposal).mean().neg();
        if judgement.fears_saturation {
            loss = loss + saturation(&proposal.policy) * SATURATION_PENALTY;
        }
        progress.loss = loss.clone().into_scalar();
        if !shown.is_empty() {
            loss = loss
                + imitation(judgement, batch, shown, &proposal) * settings.demonstration_weight;
        }
        if let Some(anchor) = anchor {
            let reference = compute.matrix(anchor.outputs(&batch.inputs), space.size());
            let reference = anchor.distributions(compute, reference, &batch.masks);
            let divergence = proposal.policy.divergence_from(&reference);
            progress.divergence = Some(divergence.clone().into_scalar());
            loss = loss + divergence * anchor.pull(settings);
        }
        loss
    });
    (gradient, progress)
}

/// The value is the lowest that any of the critics gives.
fn propose(judgement: &Judgement, actor: &Tensor<1>) -> Proposal {
    let Judgement { compute, space, inputs, masks, noise, .. } = *judgement;
    let (model, continuous) = (judgement.actor.0, space.continuous_size());
    let inputs = compute.matrix(inputs.to_vec(), model.inputs());
    let policy = Distributions::of_actor(compute, (model, actor), space, inputs.clone(), masks);
    let drawn = (continuous > 0).then(|| compute.matrix(noise.to_vec(), continuous));
    let (actions, log_density) = drawn.and_then(|noise| policy.reparameterized(noise)).unzip();
    let log_choices = policy.choices();
    let choices = log_choices.clone().map(Tensor::exp);

    let inputs = Tensor::cat([inputs].into_iter().chain(actions).collect(), 1);
    let value = |parameters: &[f32]| {
        let parameters = compute.vector(parameters.to_vec());
        worth(compute.forward(inputs.clone(), &parameters, judgement.critic_model), choices.clone())
    };
    let (first, second) = judgement.critics;
    let value = second.map(value).into_iter().fold(value(first), Tensor::min_pair);
    let of_choices = choices.zip(log_choices).map(|(p, log_p)| (p * log_p).sum_dim(1));
    Proposal { policy, value, entropies: [log_density, of_choices].map(|log| log.map(Tensor::neg)) }
}

fn soft_value(judgement: &Judgement, proposal: &Proposal) -> Tensor<2> {
    let entropies = proposal.entropies.iter().zip(judgement.temperatures);
    let bonuses =
        entropies.filter_map(|(entropy, temperature)| Some(entropy.clone()? * temperature));
    bonuses.fold(proposal.value.clone(), |sum, bonus| sum + bonus)
}

/// Cloning, on the demonstrated actions that the critic rates above the actor's own (Nair et al. 2018).
fn imitation(judgement: &Judgement, batch: &Minibatch, shown: &[f32], own: &Proposal) -> Tensor<1> {
    let Judgement { compute, space, .. } = judgement;
    let (first, continuous) = (batch.len() - batch.demonstrated, space.continuous_size());
    let rows = shown.iter().zip(to_vec(own.value.clone())).enumerate();
    let is_better = rows.map(|(row, (shown, own))| f32::from(row >= first && *shown > own));
    let actions = compute.matrix(batch.actions.clone(), space.size());
    let distance = (own.policy.means())
        .map(|means| (means.tanh() - actions.clone().narrow(1, 0, continuous)).square());
    let surprise = (own.policy.choices())
        .map(|log_p| (log_p * actions.narrow(1, continuous, space.mask_size())).neg());
    let errors = Tensor::cat(distance.into_iter().chain(surprise).collect(), 1).sum_dim(1);
    (errors * compute.matrix(is_better.collect(), 1)).sum() / batch.demonstrated as f32
}

/// How far the means, and the log-probabilities of allowed choices, lie past [`SATURATION`].
fn saturation(policy: &Distributions) -> Tensor<1> {
    // A masked choice is clamped, and so passes no gradient.
    let choices = policy.choices().map(|log_p| log_p.clamp_min(super::LOWEST_LOG_P) * 0.5);
    let outputs = Tensor::cat(policy.means().into_iter().chain(choices).collect(), 1);
    relu(outputs.abs() - SATURATION).square().mean()
}
