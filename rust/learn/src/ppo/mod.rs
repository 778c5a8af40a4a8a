//! Proximal policy optimisation (Schulman et al. 2017) with separate actor and critic.

mod advantages;
mod critic_replay;
mod epochs;
mod groups;
mod loss;
mod memory_hint;
mod preparation;
mod recurrence;
mod team_view;
mod window;

use crate::anchor::{Anchor, KL_TAG};
use crate::learner::{Learner, Update, saved_state};
use crate::network::{Compute, Network};
use crate::parallel::join;
use crate::workspace::Workspace;
use crate::{adaptation, inputs, waiting};
use anyhow::{Result, bail, ensure};
use critic_replay::CriticReplay;
use epochs::{CriticBuffers, Epochs};
use knack_data::clip::Clip;
use knack_data::rollout::{Outcome, Rollout};
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::{Advantages, Settings};
use knack_infer::input_moments::InputMoments;
use knack_infer::normalizer::{Normalizer, RunningMoments};
use knack_infer::policy::{Behavior, HeadKind, Play, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use loss::{ActorBuffers, Loss};
use memory_hint::{MemoryHint, Played};
use preparation::Steps;
use rand::SeedableRng;
use recurrence::OpenEpisodes;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;
use team_view::TeamView;
use window::Window;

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
    /// A resumed scene starts afresh, so a checkpoint has no need of them.
    open_episodes: OpenEpisodes,
    /// With the actor's inputs, and with the critic's if those are others. They are in no checkpoint.
    windows: [Window; 2],
    critic_replay: CriticReplay,
    memory_hint: MemoryHint,
    buffers: Workspace<(ActorBuffers, CriticBuffers)>,
}

/// All that changes in training, apart from the networks.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    inputs: InputMoments,
    /// The critic predicts returns in units of these moments, so rewards may have any scale.
    returns: RunningMoments,
    shuffler: Rng,
    /// The anchor's weight, if there is one.
    #[serde(default)]
    anchor_weight: Option<f32>,
    /// Present once the critic has seen teammates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    team: Option<TeamView>,
    /// Of the learning rate, for the actor. Present with a `target_kl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rate_share: Option<f64>,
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
                inputs: InputMoments::new(&actor),
                returns: RunningMoments::new(1),
                shuffler: rng,
                anchor_weight: None,
                team: None,
                rate_share: None,
            },
            anchor: None,
            stale_rollouts: 0,
            open_episodes: OpenEpisodes::default(),
            windows: Default::default(),
            critic_replay: CriticReplay::default(),
            memory_hint: MemoryHint::new(),
            buffers: Workspace::default(),
            behavior,
            settings,
        }
    }

    fn has_critic(&self) -> bool {
        self.settings.advantages == Advantages::Gae
    }

    fn normalizer(&self) -> Normalizer {
        let seen = (&self.state.inputs, &self.actor.model);
        let mut normalizer = inputs::normalizer(seen, self.baseline().map(Arc::as_ref));
        inputs::widen(&mut normalizer, seen, &self.settings);
        normalizer
    }

    fn entropy_bonus(&self, rollout: &Rollout) -> f64 {
        let ends = rollout.outcomes.iter().filter(|&&it| it != Outcome::Continued).count();
        let per_step = ends.max(1) as f64 / rollout.len().max(1) as f64;
        self.settings.entropy_bonus + self.settings.episode_entropy_bonus * per_step.sqrt()
    }

    fn critic_normalizer(&self) -> Normalizer {
        let mut normalizer = self.normalizer();
        self.state.team.iter().for_each(|team| team.extend(&mut normalizer));
        normalizer
    }

    /// `rollout` with the critic's inputs, if those are not the actor's.
    fn with_teammates(&mut self, rollout: &Rollout) -> Option<Rollout> {
        let width = self.state.team.as_ref().map_or(0, TeamView::width);
        if let Some(team) = TeamView::wider_than(width, rollout) {
            self.critic = team.fit(&self.critic, self.actor.model.inputs());
            (self.state.team, self.open_episodes) = (Some(team), OpenEpisodes::default());
            (self.critic_replay, self.windows) = Default::default();
        }
        Some(self.state.team.as_mut()?.join(rollout))
    }
}

/// The clip alone does not hold a policy with many actions or little noise. `excess` is the divergence
/// over its target. It grows with the square of the rate, so this goes half of the way.
fn next_rate_share(share: f64, excess: f64) -> f64 {
    (share * excess.max(0.0).powf(-0.25).clamp(0.5, 1.2)).min(1.0)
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
        if update.follows_gap || self.stale_rollouts > 0 {
            self.open_episodes = OpenEpisodes::default();
        }
        if self.stale_rollouts > 0 {
            self.stale_rollouts -= 1;
            return Ok(Some(scalars));
        }
        let for_critic = self.has_critic().then(|| self.with_teammates(&rollout)).flatten();
        let length = self.settings.window_length();
        let widen = |window: &mut Window, newest: Option<&Rollout>| {
            newest.filter(|_| length > 1).map(|it| window.extend(it, update.follows_gap, length))
        };
        let [own, of_critic] = &mut self.windows;
        let (all, all_for_critic) =
            (widen(own, Some(&rollout)), widen(of_critic, for_critic.as_ref()));
        let (all, newest) =
            (all.as_ref().unwrap_or(&rollout), for_critic.as_ref().unwrap_or(&rollout));
        let for_critic = all_for_critic.as_ref().or(for_critic.as_ref()).unwrap_or(all);
        let prepared = &match self.settings.advantages {
            Advantages::Gae => self.prepare(Steps { all, for_critic, newest }, &mut scalars)?,
            Advantages::Grpo => self.prepare_groups(&rollout, &mut scalars)?,
        };
        if prepared.rows.is_empty() {
            return Ok(Some(scalars));
        }

        // While a taste is taught, or against a rival, the return is not meant to rise.
        if !self.actor.model.has_memory && !update.has_taste && !update.has_rival {
            let older = all.len() - rollout.len();
            self.memory_hint.watch(&Played {
                rollout: &rollout,
                scaled: &prepared.inputs[older * self.actor.model.inputs()..],
                advantages: &prepared.advantages[older..],
                actor: (&self.actor.model, &self.actor.parameters),
                space: &self.behavior.spaces.action,
            });
        }

        let trains_critic = self.has_critic();
        let settings = &Settings {
            entropy_bonus: self.entropy_bonus(all),
            epochs: self.settings.epochs.div_ceil(length),
            ..self.settings.clone()
        };
        let rate_share = self.state.rate_share.unwrap_or(1.0);
        let Self { compute, actor, critic, buffers, .. } = self;
        let shuffler = Rng::from_rng(&mut self.state.shuffler);
        let (actor_rate, critic_rate) = ((rate_share * learning_rate) as f32, learning_rate as f32);
        let epochs =
            Epochs { prepared, compute, settings, shuffler, actor_rate, critic_rate, is_cancelled };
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
        let target_kl = self.settings.target_kl * remaining;
        self.state.rate_share = (target_kl > 0.0)
            .then(|| next_rate_share(rate_share, totals.divergence / rows / target_kl));
        scalars.extend(
            self.state.rate_share.map(|_| ("train/actor_learning_rate".into(), actor_rate.into())),
        );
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
        (self.stale_rollouts, self.windows) = (self.settings.policy_lag, Default::default());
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
        let waiting = waiting::for_critic(&self.settings).filter(|_| waits);
        waiting.into_iter().chain(self.memory_hint.advice()).collect()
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
        let fits = state.inputs.fits(&self.actor.model) && state.returns.size() == 1;
        ensure!(fits, "it is damaged (its statistics do not fit its spaces)");
        self.anchor = Anchor::read(file, state.anchor_weight, &self.actor.model)?;
        if let Some(team) = &state.team {
            self.critic = team.fit(&self.critic, self.actor.model.inputs());
        }
        self.state = state;
        self.actor.read(file, "actor")?;
        self.critic.read(file, "critic")
    }
}
