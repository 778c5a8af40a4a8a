//! What the actor's actions are worth, and its loss, on burn's operations.

use super::{ActorFigures, Minibatch, Query, SATURATION, SATURATION_PENALTY};
use crate::anchor::Anchor;
use crate::distribution::Distributions;
use crate::network::to_vec;
use crate::regression::worth;
use burn::prelude::*;
use burn::tensor::activation::relu;
use knack_infer::model::Sequences;

/// What an actor would do in some states, and what critics make of it. All are `[rows, 1]`.
struct Proposal {
    policy: Distributions,
    value: Tensor<2>,
    /// Of the continuous actions and of the discrete ones.
    entropies: [Option<Tensor<2>>; 2],
}

pub fn values(query: &Query) -> Vec<f32> {
    let proposal = propose(query, &query.compute.vector(query.actor.1.to_vec()));
    to_vec(soft_value(query, &proposal))
}

/// `shown` holds the critic's value of each action of `batch`, if some are to be imitated.
pub fn actor_gradient(
    query: &Query,
    (batch, shown): (&Minibatch, &[f32]),
    anchor: Option<&Anchor>,
) -> (Vec<f32>, ActorFigures) {
    let (Query { compute, space, settings, .. }, mut figures) = (query, ActorFigures::default());
    let gradient = compute.gradient(query.actor.1, |parameters| {
        let proposal = propose(query, parameters);
        let mean =
            |entropy: Option<Tensor<2>>| entropy.map_or(0.0, |it| it.mean().into_scalar::<f32>());
        figures.entropies = proposal.entropies.clone().map(mean);
        let mut loss = soft_value(query, &proposal).mean().neg();
        if query.penalizes_saturation {
            loss = loss + saturation(&proposal.policy) * SATURATION_PENALTY;
        }
        figures.loss = loss.clone().into_scalar();
        if !shown.is_empty() {
            loss = loss + imitation(query, batch, shown, &proposal) * settings.demonstration_weight;
        }
        if let Some(anchor) = anchor {
            let reference = compute.matrix(anchor.outputs(&batch.inputs), space.size());
            let reference = anchor.distributions(compute, reference, &batch.masks);
            let divergence = proposal.policy.divergence_from(&reference);
            figures.divergence = Some(divergence.clone().into_scalar());
            loss = loss + divergence * anchor.pull(settings);
        }
        loss
    });
    (gradient, figures)
}

/// The value is the lowest that any of the critics gives.
fn propose(query: &Query, actor: &Tensor<1>) -> Proposal {
    let Query { compute, space, inputs, masks, noise, .. } = *query;
    let (model, continuous) = (query.actor.0, space.continuous_size());
    let inputs = compute.matrix(inputs.to_vec(), model.inputs());
    let policy = Distributions::of_actor(
        compute,
        (model, actor),
        space,
        (inputs.clone(), Sequences::NONE),
        masks,
    );
    let drawn = (continuous > 0).then(|| compute.matrix(noise.to_vec(), continuous));
    let (actions, log_density) = drawn.and_then(|noise| policy.reparameterized(noise)).unzip();
    let log_choices = policy.choices();
    let choices = log_choices.clone().map(Tensor::exp);

    let inputs = Tensor::cat([inputs].into_iter().chain(actions).collect(), 1);
    let value = |parameters: &[f32]| {
        let parameters = compute.vector(parameters.to_vec());
        worth(compute.forward(inputs.clone(), &parameters, query.critic_model), choices.clone())
    };
    let (first, second) = query.critics;
    let value = second.map(value).into_iter().fold(value(first), Tensor::min_pair);
    let of_choices = choices.zip(log_choices).map(|(p, log_p)| (p * log_p).sum_dim(1));
    Proposal { policy, value, entropies: [log_density, of_choices].map(|log| log.map(Tensor::neg)) }
}

fn soft_value(query: &Query, proposal: &Proposal) -> Tensor<2> {
    let entropies = proposal.entropies.iter().zip(query.temperatures);
    let bonuses =
        entropies.filter_map(|(entropy, temperature)| Some(entropy.clone()? * temperature));
    bonuses.fold(proposal.value.clone(), |sum, bonus| sum + bonus)
}

/// Cloning, on the demonstrated actions that the critic rates above the actor's own (Nair et al. 2018).
fn imitation(query: &Query, batch: &Minibatch, shown: &[f32], own: &Proposal) -> Tensor<1> {
    let Query { compute, space, .. } = query;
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
