//! Proximal policy optimisation (Schulman et al. 2017) with separate actor and critic.

mod advantages;
mod epochs;
mod groups;
mod loss;

use crate::anchor::{Anchor, KL_TAG};
use crate::learner::{Learner, Update, saved_state};
use crate::network::{Compute, Network, gather};
use crate::parallel::join;
use crate::workspace::Workspace;
use crate::{adaptation, inputs, waiting};
use anyhow::{Result, bail, ensure};
use epochs::{CriticBuffers, Epochs, PreparedRollout};
use knack_data::clip::Clip;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::{Advantages, Settings};
use knack_infer::normalizer::{Normalizer, RunningMoments};
use knack_infer::policy::{Behavior, HeadKind, Play, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use loss::{ActorBuffers, Loss};
use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

const STATE_KEY: &str = "ppo";
/// At the slowest pace. With less, a task that was lost could not be won back.
const LEAST_RATE_SHARE: f64 = 0.2;
/// Wider than for a policy that already plays: bold first moves find a reward sooner.
const INITIAL_LOG_STD: f32 = 0.0;
/// A game plays with no noise, and a taste may be for an exact pace or a steady hand. So as a policy
/// is taught one, its noise is brought down to this, and what it learns is what will be seen.
const LAST_LOG_STD_WITH_TASTE: f32 = -2.3;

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
    /// Those still to come that the actor played before it was loosened, and so cannot learn from.
    stale_rollouts: usize,
    buffers: Workspace<(ActorBuffers, CriticBuffers)>,
}

/// All that changes in training, apart from the networks.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    inputs: RunningMoments,
    /// The critic predicts returns in units of these moments, so rewards may have any scale.
    returns: RunningMoments,
    shuffler: Rng,
    /// The anchor's weight, if there is one.
    #[serde(default)]
    anchor_weight: Option<f32>,
}

impl Ppo {
    pub fn new(behavior: Behavior, settings: Settings, seed: u64) -> Self {
        let mut rng = generator(seed, &format!("ppo of {}", behavior.name));
        let (settings, actions) = (settings.resolved(&behavior.spaces), &behavior.spaces.action);
        let actor = settings.model(&behavior.spaces);
        let critic = actor.state_critic();
        let log_std = vec![INITIAL_LOG_STD; actions.continuous_size()];
        let actor_parameters = [actor.initial_parameters(0.01, &mut rng), log_std].concat();
        Self {
            compute: Compute::new(settings.backend),
            actor: Network::new(actor.clone(), actor_parameters),
            // A critic that starts at zero adds no scale of its own to the first returns.
            critic: Network::new(critic.clone(), critic.initial_parameters(0.0, &mut rng)),
            state: State {
                inputs: RunningMoments::new(actor.inputs()),
                returns: RunningMoments::new(1),
                shuffler: rng,
                anchor_weight: None,
            },
            anchor: None,
            stale_rollouts: 0,
            buffers: Workspace::default(),
            behavior,
            settings,
        }
    }

    fn has_critic(&self) -> bool {
        self.settings.advantages == Advantages::Gae
    }

    fn normalizer(&self) -> Normalizer {
        let mut normalizer =
            inputs::normalizer(&self.state.inputs, self.baseline().map(Arc::as_ref));
        inputs::widen(&mut normalizer, &self.state.inputs, &self.settings);
        normalizer
    }

    fn return_scale(&self) -> Normalizer {
        self.state.returns.normalizer_in_units_of(&self.state.returns)
    }

    /// The return that the critic expects from each row of unscaled inputs.
    pub fn values(&self, inputs: &[f32]) -> Vec<f32> {
        let scale = self.return_scale();
        let (mean, std) = (scale.mean[0], scale.std[0]);
        let scaled = self.normalizer().applied(inputs);
        self.critic.outputs(&self.compute, &scaled).iter().map(|value| mean + std * value).collect()
    }

    fn prepare<'a>(
        &mut self,
        rollout: &'a Rollout,
        scalars: &mut Scalars,
    ) -> Result<PreparedRollout<'a>> {
        let (values, successors) = (self.values(&rollout.inputs), advantages::successors(rollout));
        // Most next states are the state of a later row, and have their value already.
        let open: Vec<_> = (0..rollout.len()).filter(|&row| successors[row].is_none()).collect();
        let of_open = self.values(&gather(&rollout.next_inputs, self.actor.model.inputs(), &open));
        let mut of_open = of_open.into_iter();
        let next_value =
            |next: &Option<usize>| next.map(|row| values[row]).or_else(|| of_open.next());
        let next_values: Vec<_> = successors.iter().filter_map(next_value).collect();
        let discounts = (self.settings.gamma as f32, self.settings.gae_lambda as f32);
        let advantages =
            advantages::estimate(rollout, &successors, &values, &next_values, discounts);
        let returns: Vec<_> =
            advantages.iter().zip(&values).map(|(advantage, value)| advantage + value).collect();
        check_finite(&returns)?;

        let trains_actor = !self.is_warming_up();
        self.state.returns.add(&returns);
        let [of_advantages, of_returns] = [&advantages, &returns].map(|values| {
            RunningMoments::of(values, 1).normalizer_in_units_of(&self.state.returns)
        });
        let unexplained = (of_advantages.std[0] / of_returns.std[0]).powi(2);
        scalars.insert("train/explained_variance".into(), 1.0 - f64::from(unexplained));
        Ok(PreparedRollout {
            trains_actor,
            value_targets: self.return_scale().applied(&returns),
            ..self.prepared(rollout, of_advantages.applied(&advantages))
        })
    }

    fn prepare_groups<'a>(
        &mut self,
        rollout: &'a Rollout,
        scalars: &mut Scalars,
    ) -> Result<PreparedRollout<'a>> {
        let groups::GroupAdvantages { advantages, rows, skipped } =
            groups::estimate(rollout, self.settings.gamma);
        check_finite(&advantages)?;
        scalars.insert("grpo/groups".into(), rollout.groups.len() as f64);
        scalars.insert("grpo/skipped_groups".into(), skipped as f64);
        Ok(PreparedRollout { rows, ..self.prepared(rollout, advantages) })
    }

    /// For the actor, from every row.
    fn prepared<'a>(&mut self, rollout: &'a Rollout, advantages: Vec<f32>) -> PreparedRollout<'a> {
        let so_far = self.normalizer();
        for network in [&mut self.actor, &mut self.critic] {
            inputs::clear_ignored(&so_far, &network.model, &mut network.parameters);
        }
        self.state.inputs.add(&rollout.inputs);
        let inputs = self.normalizer().applied(&rollout.inputs);
        PreparedRollout {
            rollout,
            reference: self.anchor.as_ref().map_or(Vec::new(), |anchor| anchor.outputs(&inputs)),
            trains_actor: true,
            inputs,
            advantages,
            value_targets: Vec::new(),
            rows: (0..rollout.len()).collect(),
        }
    }
}

fn check_finite(returns: &[f32]) -> Result<()> {
    ensure!(
        returns.iter().all(|x| x.is_finite()),
        "the returns overflow; make the rewards smaller"
    );
    Ok(())
}

impl Learner for Ppo {
    fn update(&mut self, update: Update) -> Result<Option<Scalars>> {
        let Update { progress, is_cancelled, .. } = update;
        let mut rollout = Cow::Borrowed(update.rollout);
        if let Some(rescore) = update.rescore {
            rollout.to_mut().rewards = rescore(update.rollout);
        }
        let remaining = if self.settings.anneal_learning_rate { 1.0 - progress } else { 1.0 };
        let learning_rate = self.settings.learning_rate
            * remaining
            * (2.0 * update.pace).clamp(LEAST_RATE_SHARE, 1.0);
        let mut scalars = Scalars::from([("train/learning_rate".into(), learning_rate)]);
        if self.stale_rollouts > 0 {
            self.stale_rollouts -= 1;
            return Ok(Some(scalars));
        }
        let prepared = &match self.settings.advantages {
            Advantages::Gae => self.prepare(&rollout, &mut scalars)?,
            Advantages::Grpo => self.prepare_groups(&rollout, &mut scalars)?,
        };
        if prepared.rows.is_empty() {
            return Ok(Some(scalars));
        }

        let trains_critic = self.has_critic();
        let Self { compute, settings, actor, critic, buffers, .. } = self;
        let shuffler = Rng::from_rng(&mut self.state.shuffler);
        let learning_rate = learning_rate as f32;
        let epochs = Epochs { prepared, compute, settings, shuffler, learning_rate, is_cancelled };
        let space = &self.behavior.spaces.action;
        let loss = Loss {
            compute,
            space,
            settings,
            anchor: self.anchor.as_ref(),
            stays_supple: update.has_taste,
        };
        let (actor_buffers, critic_buffers) = &mut **buffers;
        let (totals, critic_loss) = join(
            || prepared.trains_actor.then(|| epochs.train_actor(actor, &loss, actor_buffers)),
            || trains_critic.then(|| epochs.train_critic(critic, critic_buffers)),
        );
        let (totals, critic_loss) =
            (totals.transpose()?.unwrap_or_default(), critic_loss.transpose()?);
        if is_cancelled() {
            return Ok(None);
        }

        if update.has_taste && self.anchor.is_some() && self.settings.kl_budget == 0.0 {
            let log_std = &mut self.actor.parameters[self.actor.model.parameter_count()..];
            log_std
                .iter_mut()
                .for_each(|it| *it = it.min(LAST_LOG_STD_WITH_TASTE * progress as f32));
        }
        let rows = prepared.rows.len() as f64;
        let means = [
            ("train/actor_loss", totals.loss / rows),
            ("train/entropy", totals.entropy / rows),
            ("train/approx_kl", totals.divergence / rows),
            ("train/clip_fraction", totals.clipped / rows),
        ];
        scalars.extend(means.map(|(tag, value)| (tag.to_owned(), value)));
        scalars.extend(critic_loss.map(|sum| ("train/critic_loss".into(), sum / rows)));
        if let Some(anchor) = self.anchor.as_mut().filter(|_| prepared.trains_actor) {
            anchor.adapt(totals.from_reference / rows, self.settings.kl_budget);
            scalars.insert(KL_TAG.into(), totals.from_reference / rows);
            scalars.insert("policy/kl_weight".into(), anchor.weight.into());
        }
        Ok(Some(scalars))
    }

    fn policy(&self, steps: u64) -> Policy {
        inputs::playable(Policy {
            behavior: self.behavior.clone(),
            layout: self.settings.layout(),
            normalizer: self.normalizer(),
            model: self.actor.model.clone(),
            parameters: self.actor.parameters.clone(),
            squash: self.baseline().map(|baseline| baseline.squash).unwrap_or_default(),
            head: HeadKind::Distribution,
            play: Play::default(),
            steps,
            history: Default::default(),
            unstyled: None,
        })
    }

    fn start_from(&mut self, policy: Arc<Policy>) {
        let policy = Arc::new(inputs::starting_point(&policy, self.settings.previous_action));
        self.actor = Network::new(policy.model.clone(), policy.parameters.clone());
        self.anchor = Some(Anchor::new(policy));
    }

    fn loosen(&mut self, loss: f64) {
        let Network { model, parameters, .. } = &self.actor;
        let mut parameters = parameters.clone();
        adaptation::loosen(model, &mut parameters, loss, INITIAL_LOG_STD);
        self.actor = Network::new(model.clone(), parameters);
        self.stale_rollouts = self.settings.policy_lag;
    }

    fn baseline(&self) -> Option<&Arc<Policy>> {
        self.anchor.as_ref().map(|anchor| &anchor.reference)
    }

    fn is_warming_up(&self) -> bool {
        self.anchor.is_some()
            && self.has_critic()
            && self.state.returns.count() < self.settings.critic_warmup_steps
    }

    fn advice(&self) -> Vec<String> {
        let waits = self.anchor.is_some() && self.has_critic();
        waiting::for_critic(&self.settings).filter(|_| waits).into_iter().collect()
    }

    fn add_demonstrations(&mut self, _clips: &[Clip]) -> Result<()> {
        bail!(
            "PPO has no replay buffer for demonstrations; set algorithm to sac, or clone them and pass --start-from"
        )
    }

    fn save<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<()> {
        self.actor.write(file, "actor");
        self.critic.write(file, "critic");
        let anchor_weight = self.anchor.as_ref().map(|anchor| anchor.write(file)).transpose()?;
        file.field(STATE_KEY, &State { anchor_weight, ..self.state.clone() })
    }

    fn load(&mut self, file: &TensorReader) -> Result<()> {
        let state: State = saved_state(file, STATE_KEY, &self.settings)?;
        let fits = state.inputs.size() == self.state.inputs.size() && state.returns.size() == 1;
        ensure!(fits, "it is damaged (its statistics do not fit its spaces)");
        self.anchor = Anchor::read(file, state.anchor_weight, &self.actor.model)?;
        self.state = state;
        self.actor.read(file, "actor")?;
        self.critic.read(file, "critic")
    }
}
