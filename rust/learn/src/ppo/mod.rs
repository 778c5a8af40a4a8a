//! Proximal policy optimisation (Schulman et al. 2017) with separate actor and critic.

mod advantages;
mod groups;

use crate::anchor::Anchor;
use crate::distribution::Distributions;
use crate::network::{Compute, Network, gather, to_vec};
use anyhow::{Result, ensure};
use burn::prelude::*;
use knack_core::distribution::INITIAL_LOG_STD;
use knack_core::network::Mlp;
use knack_core::normalizer::{Normalizer, RunningMoments};
use knack_core::policy::{Behavior, Policy};
use knack_core::random::{Rng, generator};
use knack_core::rollout::Rollout;
use knack_core::run::metrics::Scalars;
use knack_core::settings::{Advantages, Settings};
use knack_core::tensor_file::{TensorReader, TensorWriter};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Keeps the exponential finite for an action that the policy has long left behind.
const MAX_LOG_RATIO: f32 = 10.0;

pub const KL_TAG: &str = "policy/kl_to_ref";

#[derive(Clone)]
pub struct Ppo {
    behavior: Behavior,
    settings: Settings,
    compute: Compute,
    actor: Network,
    critic: Network,
    /// Present when training started from a policy.
    anchor: Option<Anchor>,
    state: State,
}

/// All that changes in training, apart from the networks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    inputs: RunningMoments,
    /// The critic predicts returns in units of these moments, so rewards may have any scale.
    returns: RunningMoments,
    shuffler: Rng,
    /// The anchor's weight, if there is one.
    #[serde(default)]
    anchor_weight: Option<f32>,
}

/// A rollout made ready for the epochs.
struct Lessons<'a> {
    rollout: &'a Rollout,
    inputs: Vec<f32>,
    advantages: Vec<f32>,
    value_targets: Vec<f32>,
    /// What the anchor's policy outputs for the inputs.
    reference: Vec<f32>,
    trains_actor: bool,
    /// The rows to learn from.
    rows: Vec<usize>,
}

/// Sums over the rows of the last epoch.
#[derive(Default)]
struct Totals {
    actor_loss: f64,
    critic_loss: f64,
    entropy: f64,
    divergence: f64,
    clipped: f64,
    from_reference: f64,
}

impl Ppo {
    pub fn new(behavior: Behavior, settings: Settings, seed: u64) -> Self {
        let mut rng = generator(seed, &format!("ppo of {}", behavior.name));
        let (settings, actions) = (settings.resolved(&behavior.spaces), &behavior.spaces.action);
        let actor = settings.network(&behavior.spaces);
        let critic = Mlp { outputs: 1, ..actor };
        let mut actor_parameters = actor.initial_parameters(0.01, &mut rng);
        actor_parameters.extend(vec![INITIAL_LOG_STD; actions.continuous_size()]);
        Self {
            compute: Compute::new(settings.backend),
            actor: Network::new(actor, actor_parameters),
            // A critic that starts at zero adds no scale of its own to the first returns.
            critic: Network::new(critic, critic.initial_parameters(0.0, &mut rng)),
            state: State {
                inputs: RunningMoments::new(actor.inputs),
                returns: RunningMoments::new(1),
                shuffler: rng,
                anchor_weight: None,
            },
            anchor: None,
            behavior,
            settings,
        }
    }

    /// Takes the weights of `policy`, which has the shape that the settings give, and anchors to it.
    pub fn start_from(&mut self, policy: Arc<Policy>) {
        self.actor = Network::new(policy.network, policy.parameters.clone());
        self.anchor = Some(Anchor::new(policy));
    }

    pub fn baseline(&self) -> Option<&Arc<Policy>> {
        self.anchor.as_ref().map(|anchor| &anchor.reference)
    }

    /// Whether the actor still waits for the critic to learn what its play is worth.
    pub fn is_warming_up(&self) -> bool {
        self.anchor.is_some()
            && self.has_critic()
            && self.state.returns.count() < self.settings.critic_warmup_steps
    }

    fn has_critic(&self) -> bool {
        self.settings.advantages == Advantages::Gae
    }

    /// A policy that was started from keeps its scaling, or it would change without learning.
    fn normalizer(&self) -> Normalizer {
        self.baseline()
            .map_or_else(|| self.state.inputs.normalizer(), |baseline| baseline.normalizer.clone())
    }

    pub fn policy(&self, steps: u64) -> Policy {
        Policy {
            behavior: self.behavior.clone(),
            layout: self.settings.layout(),
            normalizer: self.normalizer(),
            network: self.actor.shape,
            parameters: self.actor.parameters.clone(),
            squash: self.baseline().map(|baseline| baseline.squash).unwrap_or_default(),
            steps,
        }
    }

    /// The return that the critic expects from each row of unscaled inputs.
    pub fn values(&self, inputs: &[f32]) -> Vec<f32> {
        let (mean, std) = self.state.returns.column(0);
        let scaled = self.normalizer().applied(inputs);
        self.critic.outputs(&self.compute, &scaled).iter().map(|value| mean + std * value).collect()
    }

    /// Learns from one rollout. `progress` is the share of the run that came before it.
    /// Gives `None`, and leaves the learner half updated, once `is_cancelled` says so.
    pub fn update(
        &mut self,
        rollout: &Rollout,
        progress: f64,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Scalars>> {
        let remaining = if self.settings.anneal_learning_rate { 1.0 - progress } else { 1.0 };
        let learning_rate = self.settings.learning_rate * remaining;
        let mut scalars = Scalars::from([("train/learning_rate".into(), learning_rate)]);
        let lessons = match self.settings.advantages {
            Advantages::Gae => self.prepare(rollout, &mut scalars)?,
            Advantages::Grpo => self.prepare_groups(rollout, &mut scalars)?,
        };
        if lessons.rows.is_empty() {
            return Ok(Some(scalars));
        }

        // Even minibatches: a remainder of one row would take a whole step on its own.
        let count = (lessons.rows.len() / self.settings.minibatch_size).max(1);
        let mut order = lessons.rows.clone();
        let mut totals = Totals::default();
        for epoch in 1..=self.settings.epochs {
            order.shuffle(&mut self.state.shuffler);
            for index in 0..count {
                if is_cancelled() {
                    return Ok(None);
                }
                let rows = &order[index * order.len() / count..(index + 1) * order.len() / count];
                let totals = (epoch == self.settings.epochs).then_some(&mut totals);
                self.step(&lessons, rows, learning_rate as f32, totals)?;
            }
        }

        let rows = order.len() as f64;
        let means = [
            ("train/actor_loss", totals.actor_loss / rows),
            ("train/entropy", totals.entropy / rows),
            ("train/approx_kl", totals.divergence / rows),
            ("train/clip_fraction", totals.clipped / rows),
        ];
        scalars.extend(means.map(|(tag, value)| (tag.to_owned(), value)));
        if self.has_critic() {
            scalars.insert("train/critic_loss".into(), totals.critic_loss / rows);
        }
        if let Some(anchor) = self.anchor.as_mut().filter(|_| lessons.trains_actor) {
            anchor.adapt(totals.from_reference / rows, self.settings.kl_budget);
            scalars.insert(KL_TAG.into(), totals.from_reference / rows);
            scalars.insert("policy/kl_weight".into(), anchor.weight.into());
        }
        Ok(Some(scalars))
    }

    fn prepare<'a>(&mut self, rollout: &'a Rollout, scalars: &mut Scalars) -> Result<Lessons<'a>> {
        let (values, next_values) =
            (self.values(&rollout.inputs), self.values(&rollout.next_inputs));
        let (gamma, lambda) = (self.settings.gamma as f32, self.settings.gae_lambda as f32);
        let advantages = advantages::estimate(rollout, &values, &next_values, gamma, lambda);
        let returns: Vec<_> =
            advantages.iter().zip(&values).map(|(advantage, value)| advantage + value).collect();
        ensure!(
            returns.iter().all(|x| x.is_finite()),
            "the returns overflow; make the rewards smaller"
        );

        let trains_actor = !self.is_warming_up();
        self.state.returns.add(&returns);
        let (of_advantages, of_returns) =
            (RunningMoments::of(&advantages, 1), RunningMoments::of(&returns, 1));
        let unexplained = (of_advantages.column(0).1 / of_returns.column(0).1).powi(2);
        scalars.insert("train/explained_variance".into(), 1.0 - f64::from(unexplained));
        Ok(Lessons {
            trains_actor,
            value_targets: self.state.returns.normalizer().applied(&returns),
            ..self.lessons(rollout, of_advantages.normalizer().applied(&advantages))
        })
    }

    fn prepare_groups<'a>(
        &mut self,
        rollout: &'a Rollout,
        scalars: &mut Scalars,
    ) -> Result<Lessons<'a>> {
        let groups::Comparison { advantages, rows, skipped } =
            groups::compare(rollout, self.settings.gamma);
        ensure!(
            advantages.iter().all(|x| x.is_finite()),
            "the returns overflow; make the rewards smaller"
        );
        scalars.insert("grpo/groups".into(), rollout.groups.len() as f64);
        scalars.insert("grpo/skipped_groups".into(), skipped as f64);
        Ok(Lessons { rows, ..self.lessons(rollout, advantages) })
    }

    /// For the actor, from every row.
    fn lessons<'a>(&mut self, rollout: &'a Rollout, advantages: Vec<f32>) -> Lessons<'a> {
        self.state.inputs.add(&rollout.inputs);
        let inputs = self.normalizer().applied(&rollout.inputs);
        Lessons {
            rollout,
            reference: self
                .anchor
                .as_ref()
                .map(|anchor| anchor.outputs(&inputs))
                .unwrap_or_default(),
            trains_actor: true,
            inputs,
            advantages,
            value_targets: Vec::new(),
            rows: (0..rollout.len()).collect(),
        }
    }

    fn step(
        &mut self,
        lessons: &Lessons,
        rows: &[usize],
        learning_rate: f32,
        mut totals: Option<&mut Totals>,
    ) -> Result<()> {
        let (compute, max_norm) = (&self.compute, self.settings.max_gradient_norm as f32);
        let inputs = compute.rows(&lessons.inputs, self.actor.shape.inputs, rows);

        if lessons.trains_actor {
            let gradient = compute.gradient(&self.actor.parameters, |parameters| {
                self.actor_loss(parameters, inputs.clone(), lessons, rows, totals.as_deref_mut())
            });
            self.actor.descend(compute, &gradient, learning_rate, max_norm)?;
        }
        if !self.has_critic() {
            return Ok(());
        }

        let gradient = compute.gradient(&self.critic.parameters, |parameters| {
            let values = compute.mlp(inputs, parameters, self.critic.shape);
            let loss = (values - compute.rows(&lessons.value_targets, 1, rows)).square().mean();
            if let Some(totals) = totals {
                totals.critic_loss += loss.clone().into_scalar::<f64>() * rows.len() as f64;
            }
            loss
        });
        self.critic.descend(compute, &gradient, learning_rate, max_norm)
    }

    fn actor_loss(
        &self,
        parameters: &Tensor<1>,
        inputs: Tensor<2>,
        lessons: &Lessons,
        rows: &[usize],
        totals: Option<&mut Totals>,
    ) -> Tensor<1> {
        let (compute, space, rollout) =
            (&self.compute, &self.behavior.spaces.action, lessons.rollout);
        let masks = gather(&rollout.masks, space.mask_size(), rows);
        let policy =
            Distributions::of_actor(compute, (self.actor.shape, parameters), space, inputs, &masks);
        let log_probability =
            policy.log_probability(&compute.rows(&rollout.samples, space.size(), rows));
        let log_ratio = (log_probability - compute.rows(&rollout.log_probabilities, 1, rows))
            .clamp_max(MAX_LOG_RATIO);

        let (ratio, clip) = (log_ratio.clone().exp(), self.settings.clip_range as f32);
        let advantages = compute.rows(&lessons.advantages, 1, rows);
        let clipped = ratio.clone().clamp(1.0 - clip, 1.0 + clip) * advantages.clone();
        let mut loss = (ratio * advantages).min_pair(clipped).mean().neg();
        let divergence = self.anchor.as_ref().map(|anchor| {
            let reference = compute.rows(&lessons.reference, space.size(), rows);
            (anchor.weight, anchor.divergence(compute, &policy, reference, &masks))
        });

        if let Some(totals) = totals {
            totals.actor_loss += loss.clone().into_scalar::<f64>() * rows.len() as f64;
            totals.entropy += policy.entropy().into_scalar::<f64>() * rows.len() as f64;
            if let Some((_, divergence)) = &divergence {
                totals.from_reference +=
                    divergence.clone().into_scalar::<f64>() * rows.len() as f64;
            }
            for log_ratio in to_vec(log_ratio) {
                totals.divergence += f64::from(log_ratio.exp_m1() - log_ratio);
                totals.clipped += f64::from(log_ratio.exp_m1().abs() > clip);
            }
        }
        if let Some((weight, divergence)) = divergence.filter(|_| self.settings.kl_budget > 0.0) {
            loss = loss + divergence * weight;
        }
        match self.settings.entropy_bonus {
            0.0 => loss,
            bonus => loss - policy.entropy() * bonus,
        }
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<State> {
        self.actor.write(file, "actor");
        self.critic.write(file, "critic");
        Ok(State {
            anchor_weight: self.anchor.as_ref().map(|anchor| anchor.write(file)).transpose()?,
            ..self.state.clone()
        })
    }

    pub fn read(&mut self, file: &TensorReader, state: State) -> Result<()> {
        let fits = state.inputs.size() == self.state.inputs.size() && state.returns.size() == 1;
        ensure!(fits, "it is damaged (its statistics do not fit its spaces)");
        self.anchor = state
            .anchor_weight
            .map(|weight| Anchor::read(file, weight, self.actor.shape))
            .transpose()?;
        self.state = state;
        self.actor.read(file, "actor")?;
        self.critic.read(file, "critic")
    }
}
