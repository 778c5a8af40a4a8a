//! SAC (Haarnoja et al. 2018), TD3 (Fujimoto et al. 2018) and DDPG: an actor that climbs its critics.
//!
//! The critics take the continuous actions as inputs and give a value for each discrete choice, so
//! mixed actions need no relaxation. The actor's spread does not depend on the state, which lets
//! every learner share one kind of policy.

use super::minibatch::Minibatch;
use super::values::{Fit, MAX_GRADIENT_NORM, Tracked, worth};
use crate::anchor::Anchor;
use crate::distribution::Distributions;
use crate::network::{Compute, Network, to_vec};
use crate::ppo::KL_TAG;
use anyhow::Result;
use burn::prelude::*;
use burn::tensor::activation::relu;
use knack_core::distribution::INITIAL_LOG_STD;
use knack_core::network::{Activation, Mlp};
use knack_core::policy::Policy;
use knack_core::random::{Rng, normal};
use knack_core::run::metrics::Scalars;
use knack_core::settings::{Algorithm, Settings};
use knack_core::space::{ActionSpace, Spaces};
use knack_core::tensor_file::{TensorReader, TensorWriter};

const FIRST_LOG_TEMPERATURE: f32 = -3.5;
const TEMPERATURE_RATE: f32 = 2e-3;
/// The entropy that SAC aims at: nats for each continuous value, and a share of the most that the
/// discrete choices allow.
const CONTINUOUS_ENTROPY: f32 = -1.0;
const DISCRETE_ENTROPY: f32 = 0.3;
/// With no entropy to hold them, outputs would grow until tanh and softmax pass no gradient.
const SATURATION: f32 = 2.0;
const SATURATION_PENALTY: f32 = 0.01;

#[derive(Clone)]
pub struct ActorCritic {
    space: ActionSpace,
    settings: Settings,
    /// A bonus for entropy at each step would pay for never reaching the goal.
    values_entropy: bool,
    actor: Tracked,
    critics: Vec<Tracked>,
    /// SAC's, for the continuous actions and for the discrete ones.
    log_temperatures: [f32; 2],
}

/// What an actor would do in some states, and what critics make of it. All are `[rows, 1]`.
struct Proposal {
    policy: Distributions,
    value: Tensor<2>,
    /// Of the continuous actions and of the discrete ones.
    entropies: [Option<Tensor<2>>; 2],
}

impl ActorCritic {
    pub fn new(spaces: &Spaces, settings: &Settings, has_goals: bool, rng: &mut Rng) -> Self {
        let (space, actor) = (spaces.action.clone(), settings.network(spaces));
        let is_sac = settings.algorithm == Algorithm::Sac;
        let log_std = if is_sac { INITIAL_LOG_STD } else { settings.exploration_noise.ln() as f32 };
        let parameters =
            [actor.initial_parameters(0.01, rng), vec![log_std; space.continuous_size()]];
        let critic = Mlp {
            inputs: actor.inputs + space.continuous_size(),
            outputs: space.mask_size().max(1),
            activation: Activation::NormalizedRelu,
            ..actor
        };
        let count = if settings.algorithm == Algorithm::Ddpg { 1 } else { 2 };
        let critics = (0..count)
            .map(|_| Tracked::new(Network::new(critic, critic.initial_parameters(0.1, rng))));
        Self {
            critics: critics.collect(),
            actor: Tracked::new(Network::new(actor, parameters.concat())),
            space,
            settings: settings.clone(),
            values_entropy: is_sac && !has_goals,
            log_temperatures: [FIRST_LOG_TEMPERATURE; 2],
        }
    }

    pub fn start_from(&mut self, policy: &Policy) {
        self.actor = Tracked::new(Network::new(policy.network, policy.parameters.clone()));
    }

    pub fn actor(&self) -> &Network {
        &self.actor.network
    }

    fn is_sac(&self) -> bool {
        self.settings.algorithm == Algorithm::Sac
    }

    fn actor_delay(&self) -> u64 {
        if self.settings.algorithm == Algorithm::Ddpg { 1 } else { 2 }
    }

    pub fn is_actors_turn(&self, updates: u64) -> bool {
        updates.is_multiple_of(self.actor_delay())
    }

    pub fn fit_critics(
        &mut self,
        compute: &Compute,
        batch: &Minibatch,
        rng: &mut Rng,
    ) -> Result<Fit> {
        let actor = if self.is_sac() { &self.actor().parameters } else { &self.actor.target };
        let smooths = self.settings.algorithm != Algorithm::Ddpg;
        let critics = self.critics.iter().map(|critic| &critic.target);
        let state = (&batch.next_inputs[..], &batch.next_masks[..]);
        let next = self.propose(
            compute,
            &compute.vector(actor.clone()),
            critics,
            state,
            smooths.then_some(rng),
        );
        let next_values = if self.values_entropy { self.soft_value(&next) } else { next.value };
        let targets = batch.targets(&to_vec(next_values));

        let (inputs, choices) = self.taken(compute, batch);
        let (learning_rate, mut fit) = (self.settings.learning_rate as f32, None);
        for critic in &mut self.critics {
            fit = Some(critic.fit(
                compute,
                (inputs.clone(), choices.clone()),
                &targets,
                learning_rate,
            )?);
        }
        Ok(fit.expect("there is at least one critic"))
    }

    /// A critic's inputs for the actions that were taken, and their discrete choices.
    fn taken(&self, compute: &Compute, batch: &Minibatch) -> (Tensor<2>, Option<Tensor<2>>) {
        let (mut inputs, mut choices) = (Vec::new(), Vec::new());
        let states = batch.inputs.chunks_exact(self.actor().shape.inputs);
        for (state, action) in states.zip(batch.actions.chunks_exact(self.space.size())) {
            let (continuous, discrete) = action.split_at(self.space.continuous_size());
            inputs.extend_from_slice(state);
            inputs.extend_from_slice(continuous);
            choices.extend_from_slice(discrete);
        }
        let choices =
            (!choices.is_empty()).then(|| compute.matrix(choices, self.space.mask_size()));
        (compute.matrix(inputs, self.critics[0].network.shape.inputs), choices)
    }

    /// The value is the lowest that any of `critics` gives. With no generator there is no noise.
    fn propose<'a>(
        &self,
        compute: &Compute,
        actor: &Tensor<1>,
        critics: impl Iterator<Item = &'a Vec<f32>>,
        (inputs, masks): (&[f32], &[bool]),
        mut rng: Option<&mut Rng>,
    ) -> Proposal {
        let (shape, continuous) = (self.actor().shape, self.space.continuous_size());
        let (rows, inputs) =
            (inputs.len() / shape.inputs, compute.matrix(inputs.to_vec(), shape.inputs));
        let policy =
            Distributions::of_actor(compute, (shape, actor), &self.space, inputs.clone(), masks);
        let noise = (0..rows * continuous).map(|_| rng.as_deref_mut().map_or(0.0, normal));
        let drawn = (continuous > 0).then(|| compute.matrix(noise.collect(), continuous));
        let (actions, log_density) = drawn.and_then(|noise| policy.reparameterized(noise)).unzip();
        let log_choices = policy.choices();
        let choices = log_choices.clone().map(Tensor::exp);

        let inputs = Tensor::cat([inputs].into_iter().chain(actions).collect(), 1);
        let value = |parameters: &Vec<f32>| {
            let outputs = compute.mlp(
                inputs.clone(),
                &compute.vector(parameters.clone()),
                self.critics[0].network.shape,
            );
            worth(outputs, choices.clone())
        };
        let value =
            critics.map(value).reduce(Tensor::min_pair).expect("there is at least one critic");
        let of_choices = choices.zip(log_choices).map(|(p, log_p)| (p * log_p).sum_dim(1));
        Proposal {
            policy,
            value,
            entropies: [log_density, of_choices].map(|log| log.map(Tensor::neg)),
        }
    }

    fn soft_value(&self, proposal: &Proposal) -> Tensor<2> {
        let entropies = proposal.entropies.iter().zip(self.log_temperatures);
        let bonuses = entropies.filter_map(|(entropy, log_temperature)| {
            Some(entropy.clone()? * log_temperature.exp())
        });
        bonuses.fold(proposal.value.clone(), |sum, bonus| sum + bonus)
    }

    pub fn improve_actor(
        &mut self,
        compute: &Compute,
        batch: &Minibatch,
        taken: &Fit,
        anchor: Option<&Anchor>,
        rng: &mut Rng,
        scalars: &mut Scalars,
    ) -> Result<()> {
        let mut entropies = [None; 2];
        let gradient = compute.gradient(&self.actor().parameters, |parameters| {
            // The last critic is the one that valued the actions taken.
            let critics = self.critics.last().map(|critic| &critic.network.parameters).into_iter();
            let state = (&batch.inputs[..], &batch.masks[..]);
            let proposal =
                self.propose(compute, parameters, critics, state, self.is_sac().then_some(rng));
            entropies = proposal
                .entropies
                .clone()
                .map(|entropy| Some(entropy?.mean().into_scalar::<f32>()));
            let mut loss = match self.is_sac() {
                true => self.soft_value(&proposal).mean().neg(),
                false => {
                    saturation(&proposal.policy) * SATURATION_PENALTY
                        - proposal.value.clone().mean()
                }
            };
            scalars.insert("train/actor_loss".into(), loss.clone().into_scalar());
            if batch.demonstrated > 0 && self.settings.demonstration_weight > 0.0 {
                loss = loss
                    + self.imitation_loss(compute, batch, taken, &proposal)
                        * self.settings.demonstration_weight;
            }
            if let Some(anchor) = anchor {
                let reference = compute.matrix(anchor.outputs(&batch.inputs), self.space.size());
                let divergence =
                    anchor.divergence(compute, &proposal.policy, reference, &batch.masks);
                scalars.insert(KL_TAG.into(), divergence.clone().into_scalar());
                if self.settings.kl_budget > 0.0 {
                    loss = loss + divergence * anchor.weight;
                }
            }
            loss
        });
        self.actor.network.descend(
            compute,
            &gradient,
            self.settings.learning_rate as f32,
            MAX_GRADIENT_NORM,
        )?;
        if self.is_sac() {
            self.adapt_temperatures(entropies, &batch.masks, scalars);
        }
        Ok(())
    }

    /// Cloning, on the demonstrated actions that the critic rates above the actor's own (Nair et al. 2018).
    fn imitation_loss(
        &self,
        compute: &Compute,
        batch: &Minibatch,
        taken: &Fit,
        proposal: &Proposal,
    ) -> Tensor<1> {
        let (first, continuous) = (batch.len() - batch.demonstrated, self.space.continuous_size());
        let rows = taken.values.iter().zip(to_vec(proposal.value.clone())).enumerate();
        let is_better = rows.map(|(row, (shown, own))| f32::from(row >= first && *shown > own));
        let actions = compute.matrix(batch.actions.clone(), self.space.size());
        let distance = proposal
            .policy
            .means()
            .map(|means| (means.tanh() - actions.clone().narrow(1, 0, continuous)).square());
        let surprise = proposal
            .policy
            .choices()
            .map(|log_p| (log_p * actions.narrow(1, continuous, self.space.mask_size())).neg());
        let errors = Tensor::cat(distance.into_iter().chain(surprise).collect(), 1).sum_dim(1);
        (errors * compute.matrix(is_better.collect(), 1)).sum() / batch.demonstrated as f32
    }

    fn adapt_temperatures(
        &mut self,
        entropies: [Option<f32>; 2],
        masks: &[bool],
        scalars: &mut Scalars,
    ) {
        let rows = masks.chunks_exact(self.space.mask_size().max(1));
        let most = |mask: &[bool]| -> f32 {
            let allowed = |part| {
                mask[self.space.mask_columns(part)].iter().filter(|&&allowed| allowed).count()
            };
            self.space.discrete_parts().map(|part| (allowed(part) as f32).ln()).sum()
        };
        let most = rows.clone().map(most).sum::<f32>() / rows.len().max(1) as f32;
        let wanted =
            [CONTINUOUS_ENTROPY * self.space.continuous_size() as f32, DISCRETE_ENTROPY * most];
        let rate = TEMPERATURE_RATE * self.actor_delay() as f32;
        for ((log_temperature, entropy), wanted) in
            self.log_temperatures.iter_mut().zip(entropies).zip(wanted)
        {
            let Some(entropy) = entropy else { continue };
            *log_temperature =
                (*log_temperature + rate * (wanted - entropy).clamp(-1.0, 1.0)).clamp(-12.0, 2.0);
        }
        scalars.insert("train/entropy".into(), entropies.iter().flatten().sum::<f32>().into());
        let first = usize::from(entropies[0].is_none());
        scalars.insert("train/temperature".into(), self.log_temperatures[first].exp().into());
    }

    pub fn move_targets(&mut self) {
        let share = (self.settings.tau as f32 * self.actor_delay() as f32).min(1.0);
        self.critics
            .iter_mut()
            .chain([&mut self.actor])
            .for_each(|network| network.move_target(share));
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>) {
        self.actor.write(file, "actor");
        for (index, critic) in self.critics.iter().enumerate() {
            critic.write(file, &format!("critic.{index}"));
        }
        file.floats("log_temperatures", &[2], &self.log_temperatures);
    }

    pub fn read(&mut self, file: &TensorReader) -> Result<()> {
        for (index, critic) in self.critics.iter_mut().enumerate() {
            critic.read(file, &format!("critic.{index}"))?;
        }
        self.log_temperatures.copy_from_slice(&file.floats("log_temperatures", &[2])?);
        self.actor.read(file, "actor")
    }
}

/// How far the means, and the log-probabilities of allowed choices, lie past [`SATURATION`].
fn saturation(policy: &Distributions) -> Tensor<1> {
    // A masked choice is clamped, and so passes no gradient.
    let choices = policy.choices().map(|log_p| log_p.clamp_min(-50.0) * 0.5);
    let outputs = Tensor::cat(policy.means().into_iter().chain(choices).collect(), 1);
    relu(outputs.abs() - SATURATION).square().mean()
}
