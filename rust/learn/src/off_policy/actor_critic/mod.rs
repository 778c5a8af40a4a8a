//! SAC (Haarnoja et al. 2018), TD3 (Fujimoto et al. 2018) and DDPG: an actor that climbs its critics.
//!
//! The critics take the continuous actions as inputs and give a value for each discrete choice, so
//! mixed actions need no relaxation. The actor's spread does not depend on the state, which lets
//! every learner share one kind of policy.

mod definition;
mod fused;

use super::minibatch::Minibatch;
use super::target::{MAX_GRADIENT_NORM, NetworkWithTarget};
use crate::anchor::{Anchor, KL_TAG};
use crate::network::Compute;
use crate::parallel::join;
use crate::regression::{Regression, row_worth};
use crate::workspace::{Pass, Workspace};
use anyhow::Result;
use fused::Proposal;
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::INITIAL_LOG_STD;
use knack_infer::model::Model;
use knack_infer::random::{Rng, normal};
use knack_infer::space::{ActionSpace, Spaces};
use knack_infer::tensor_file::{TensorReader, TensorWriter};

const FIRST_LOG_TEMPERATURE: f32 = -3.5;
const TEMPERATURE_RATE: f32 = 2e-3;
/// The entropy that SAC aims at: nats for each continuous value, and a share of the most that the
/// discrete choices allow.
const CONTINUOUS_ENTROPY: f32 = -1.0;
const DISCRETE_ENTROPY: f32 = 0.3;
/// With no entropy to hold them, outputs would grow until tanh and softmax pass no gradient.
const SATURATION: f32 = 2.0;
const SATURATION_PENALTY: f32 = 0.01;
const LOWEST_LOG_P: f32 = -50.0;

#[derive(Clone)]
pub struct ActorCritic {
    space: ActionSpace,
    settings: Settings,
    /// A bonus for entropy at each step would pay for never reaching the goal.
    values_entropy: bool,
    pub actor: NetworkWithTarget,
    critics: Vec<NetworkWithTarget>,
    /// SAC's, for the continuous actions and for the discrete ones.
    log_temperatures: [f32; 2],
    buffers: Workspace<Buffers>,
}

#[derive(Default)]
struct Buffers {
    /// The critics' inputs for the actions that were taken, and their discrete choices.
    taken: (Vec<f32>, Vec<f32>),
    /// What the actor's critic makes of those, where some are to be imitated.
    shown: (Pass, Vec<f32>),
    /// For the next states and for the present ones, as are the proposals.
    noises: [Vec<f32>; 2],
    proposals: [Proposal; 2],
}

/// An actor's actions in some states, to be judged by one critic or by the lower of two.
#[derive(Clone, Copy)]
struct Query<'a> {
    compute: &'a Compute,
    space: &'a ActionSpace,
    settings: &'a Settings,
    actor: (&'a Model, &'a [f32]),
    critic_model: &'a Model,
    critics: (&'a [f32], Option<&'a [f32]>),
    inputs: &'a [f32],
    masks: &'a [bool],
    /// For each continuous value, in units of the actor's standard deviation.
    noise: &'a [f32],
    /// What a nat of continuous and of discrete entropy adds to a value.
    temperatures: [f32; 2],
    penalizes_saturation: bool,
}

/// The figures of one step of the actor.
#[derive(Clone, Copy, Default)]
pub struct ActorFigures {
    loss: f32,
    entropies: [f32; 2],
    divergence: Option<f32>,
    /// SAC's.
    temperature: Option<f32>,
}

impl ActorFigures {
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, f32)> + use<> {
        let figures = [
            ("train/actor_loss", Some(self.loss)),
            ("train/entropy", self.temperature.map(|_| self.entropies.iter().sum())),
            ("train/temperature", self.temperature),
            (KL_TAG, self.divergence),
        ];
        figures.into_iter().filter_map(|(tag, value)| Some((tag, value?)))
    }
}

impl ActorCritic {
    pub fn new(spaces: &Spaces, settings: &Settings, has_goals: bool, rng: &mut Rng) -> Self {
        let (space, actor) = (spaces.action.clone(), settings.model(spaces));
        let is_sac = settings.algorithm == Algorithm::Sac;
        let log_std = if is_sac { INITIAL_LOG_STD } else { settings.exploration_noise.ln() as f32 };
        let parameters =
            [actor.initial_parameters(0.01, rng), vec![log_std; space.continuous_size()]];
        let critic = actor.action_critic(space.continuous_size(), space.mask_size());
        let count = if settings.algorithm == Algorithm::Ddpg { 1 } else { 2 };
        let critics = (0..count)
            .map(|_| NetworkWithTarget::new(critic.clone(), critic.initial_parameters(0.1, rng)));
        Self {
            critics: critics.collect(),
            actor: NetworkWithTarget::new(actor, parameters.concat()),
            space,
            settings: settings.clone(),
            values_entropy: is_sac && !has_goals,
            log_temperatures: [FIRST_LOG_TEMPERATURE; 2],
            buffers: Workspace::default(),
        }
    }

    /// The actor's parameters for play. Only SAC learns its spread. The others keep the one that they
    /// started with as the anchor's unit of distance, and play with `exploration_noise`.
    pub fn playing_parameters(&self) -> Vec<f32> {
        let mut parameters = self.actor.network.parameters.clone();
        if let Some(log_std) = self.fixed_log_std() {
            parameters[self.actor.network.model.parameter_count()..].fill(log_std);
        }
        parameters
    }

    fn fixed_log_std(&self) -> Option<f32> {
        (!self.is_sac()).then(|| self.settings.exploration_noise.ln() as f32)
    }

    pub fn networks(&mut self) -> impl Iterator<Item = &mut NetworkWithTarget> {
        self.critics.iter_mut().chain([&mut self.actor])
    }

    fn is_sac(&self) -> bool {
        self.settings.algorithm == Algorithm::Sac
    }

    pub fn last_fit(&self) -> &Regression {
        &self.critics[0].last_fit
    }

    /// One gradient step of the critics, and maybe of the actor. Each starts from the networks as
    /// they are now, so they need not wait for each other.
    pub fn step(
        &mut self,
        compute: &Compute,
        batch: &Minibatch,
        trains_actor: bool,
        anchor: Option<&Anchor>,
        rng: &mut Rng,
    ) -> Result<Option<ActorFigures>> {
        let mut buffers = std::mem::take(&mut *self.buffers);
        self.prepare(batch, trains_actor, rng, &mut buffers);
        let Buffers { taken, shown, noises, proposals: [next, own] } = &mut buffers;
        let [of_next, of_own] = self.queries(compute, batch, noises);
        let find_targets = || {
            match compute.is_fused() {
                true => next.find_values(&of_next),
                false => next.values = definition::values(&of_next),
            }
            batch.make_targets(&mut next.values);
        };
        let mut find_actor_gradient = || match compute.is_fused() {
            true => own.find_actor_gradient(&of_own, (batch, &shown.1), anchor),
            false => {
                let (gradient, figures) =
                    definition::actor_gradient(&of_own, (batch, &shown.1), anchor);
                own.actor.pass.gradient = gradient;
                figures
            }
        };
        let (mut figures, ()) = match trains_actor {
            true => join(|| Some(find_actor_gradient()), find_targets),
            false => (None, { find_targets }()),
        };

        let learning_rate = self.settings.learning_rate as f32;
        let (taken, targets) = ((&taken.0[..], &taken.1[..]), &next.values);
        let fit = |critics: &mut [NetworkWithTarget]| {
            critics.iter_mut().try_for_each(|it| it.fit(compute, taken, targets, learning_rate))
        };
        let (first, second) = self.critics.split_at_mut(1);
        let (first, second) = join(|| fit(first), || fit(second));
        first.and(second)?;

        if let Some(figures) = &mut figures {
            let gradient = &own.actor.pass.gradient;
            self.actor.network.descend(compute, gradient, learning_rate, MAX_GRADIENT_NORM)?;
            figures.temperature =
                self.is_sac().then(|| self.adapt_temperatures(figures.entropies, &batch.masks));
        }
        *self.buffers = buffers;
        Ok(figures)
    }

    fn prepare(&self, batch: &Minibatch, trains_actor: bool, rng: &mut Rng, buffers: &mut Buffers) {
        let Buffers { taken: (inputs, choices), shown: (pass, shown), noises, .. } = buffers;
        let (continuous, critic) = (self.space.continuous_size(), &self.critics[0].network);
        [&mut *inputs, choices, shown].into_iter().for_each(Vec::clear);
        let states = batch.inputs.chunks_exact(self.actor.network.model.inputs());
        let actions = batch.actions.chunks_exact(self.space.size());
        for (state, action) in states.zip(actions.clone()) {
            inputs.extend(state.iter().chain(&action[..continuous]));
            choices.extend_from_slice(&action[continuous..]);
        }
        if trains_actor && batch.demonstrated > 0 && self.settings.demonstration_weight > 0.0 {
            let outputs = pass.forward(&critic.model, &critic.parameters, inputs);
            let rows = outputs.chunks_exact(critic.model.outputs()).zip(actions);
            shown.extend(rows.map(|(outputs, action)| row_worth(outputs, &action[continuous..])));
        }
        let is_noisy = [self.settings.algorithm != Algorithm::Ddpg, self.is_sac() && trains_actor];
        for (noise, is_noisy) in noises.iter_mut().zip(is_noisy) {
            noise.clear();
            noise
                .resize_with(batch.len() * continuous, || if is_noisy { normal(rng) } else { 0.0 });
        }
        // TD3's targets are smoothed by `exploration_noise` too, whatever spread the actor holds.
        if let Some(wanted) = self.fixed_log_std() {
            let held = &self.actor.target[self.actor.network.model.parameter_count()..];
            let values = noises[0].iter_mut().zip(held.iter().cycle());
            values.for_each(|(noise, held)| *noise *= (wanted - held).exp());
        }
    }

    /// Of the next states for the critics' targets, and of the present ones for the actor's loss.
    fn queries<'a>(
        &'a self,
        compute: &'a Compute,
        batch: &'a Minibatch,
        noises: &'a [Vec<f32>; 2],
    ) -> [Query<'a>; 2] {
        let (actor, critic) = (&self.actor.network, &self.critics[0]);
        let temperatures =
            |counts: bool| self.log_temperatures.map(|log| f32::from(counts) * log.exp());
        let own = Query {
            compute,
            space: &self.space,
            settings: &self.settings,
            actor: (&actor.model, &actor.parameters),
            critic_model: &critic.network.model,
            critics: (&critic.network.parameters, None),
            inputs: &batch.inputs,
            masks: &batch.masks,
            noise: &noises[1],
            temperatures: temperatures(self.is_sac()),
            penalizes_saturation: !self.is_sac(),
        };
        let next = Query {
            actor: if self.is_sac() { own.actor } else { (&actor.model, &self.actor.target) },
            critics: (&critic.target, self.critics.get(1).map(|twin| &twin.target[..])),
            inputs: &batch.next_inputs,
            masks: &batch.next_masks,
            noise: &noises[0],
            temperatures: temperatures(self.values_entropy),
            ..own
        };
        [next, own]
    }

    /// Gives the temperature of the continuous actions, or with none that of the discrete ones.
    fn adapt_temperatures(&mut self, entropies: [f32; 2], masks: &[bool]) -> f32 {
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
        let rate = TEMPERATURE_RATE * self.settings.actor_delay as f32;
        for ((log_temperature, entropy), wanted) in
            self.log_temperatures.iter_mut().zip(entropies).zip(wanted)
        {
            *log_temperature =
                (*log_temperature + rate * (wanted - entropy).clamp(-1.0, 1.0)).clamp(-12.0, 2.0);
        }
        self.log_temperatures[usize::from(self.space.continuous_size() == 0)].exp()
    }

    pub fn move_targets(&mut self) {
        let share = (self.settings.tau as f32 * self.settings.actor_delay as f32).min(1.0);
        self.networks().for_each(|network| network.move_target(share));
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
