//! Learners that reuse old transitions: SAC, TD3, DDPG and double DQN, with or without goals.

mod actor_critic;
mod demonstrations;
mod diagnosis;
mod dqn;
mod minibatch;
mod target;

use crate::anchor::{Anchor, KL_TAG};
use crate::inputs;
use crate::learner::{Learner, Update, saved_state};
use crate::network::Compute;
use crate::waiting::{self, ResumePoint};
use crate::workspace::Workspace;
use actor_critic::{ActorCritic, ActorFigures};
use anyhow::{Result, ensure};
use diagnosis::Diagnosis;
use dqn::Dqn;
use knack_data::clip::Clip;
use knack_data::replay::{Relabelling, Replay, ReplaySample};
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::Squash;
use knack_infer::goal::{GoalColumns, GoalRule};
use knack_infer::input_moments::InputMoments;
use knack_infer::model::Model;
use knack_infer::normalizer::Normalizer;
use knack_infer::policy::{Behavior, HeadKind, Play, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use minibatch::{Minibatch, RewardScale};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use target::NetworkWithTarget;

const STATE_KEY: &str = "off_policy";
const CRITIC_TAGS: [&str; 2] = ["train/critic_loss", "train/mean_value"];
/// The most of its buffer that a checkpoint carries without `save_replay`.
const MAX_CARRIED_BYTES: usize = 16 << 20;

#[derive(Clone)]
enum Method {
    ActorCritic(Box<ActorCritic>),
    Dqn(Box<Dqn>),
}

impl Method {
    /// That of the policy.
    fn model(&self) -> &Model {
        match self {
            Self::ActorCritic(it) => &it.actor.network.model,
            Self::Dqn(it) => &it.values.network.model,
        }
    }
}

#[derive(Clone)]
pub struct OffPolicy {
    behavior: Behavior,
    settings: Settings,
    compute: Compute,
    method: Method,
    anchor: Option<Anchor>,
    goal: Option<GoalRule>,
    replay: Replay,
    /// Kept apart, so that they are never pushed out.
    demonstrations: Replay,
    state: State,
    resumed: ResumePoint,
    buffers: Workspace<(ReplaySample, Minibatch)>,
}

/// All that changes in training, apart from the networks and the buffers.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    algorithm: Algorithm,
    inputs: InputMoments,
    rewards: RewardScale,
    rng: Rng,
    steps: u64,
    /// The steps since the buffer was empty.
    gathered: u64,
    owed_updates: f64,
    updates: u64,
    anchor_weight: Option<f32>,
    diagnosis: Diagnosis,
    /// The rows in a checkpoint's two buffers.
    stored_rows: (Option<usize>, usize),
    /// The rows that a checkpoint carries without `save_replay`.
    #[serde(default)]
    carried_rows: usize,
}

impl OffPolicy {
    /// Takes resolved settings.
    pub fn new(behavior: Behavior, settings: Settings, goal: Option<GoalRule>, seed: u64) -> Self {
        let mut rng = generator(seed, &format!("off-policy learner of {}", behavior.name));
        let (spaces, layout) = (&behavior.spaces, settings.layout());
        let method = match settings.algorithm {
            Algorithm::Dqn => Method::Dqn(Dqn::new(spaces, &settings, &mut rng).into()),
            _ => Method::ActorCritic(
                ActorCritic::new(spaces, &settings, goal.is_some(), &mut rng).into(),
            ),
        };
        let verdicts =
            goal.as_ref().filter(|rule| rule.is_scripted).map(|_| settings.hindsight_goals);
        Self {
            compute: Compute::new(settings.backend),
            method,
            anchor: None,
            buffers: Workspace::default(),
            replay: Replay::new(spaces, layout, settings.replay_size, verdicts),
            demonstrations: Replay::new(spaces, layout, usize::MAX, verdicts),
            state: State {
                algorithm: settings.algorithm,
                inputs: InputMoments::new(&settings.model(spaces)),
                rewards: RewardScale::default(),
                rng,
                steps: 0,
                gathered: 0,
                owed_updates: 0.0,
                updates: 0,
                anchor_weight: None,
                diagnosis: Diagnosis::default(),
                stored_rows: (None, 0),
                carried_rows: 0,
            },
            resumed: ResumePoint::default(),
            goal,
            behavior,
            settings,
        }
    }

    fn goals(&self) -> Option<(&GoalRule, GoalColumns)> {
        self.goal.as_ref().zip(GoalColumns::of(&self.behavior.spaces.observation))
    }

    fn normalizer(&self) -> Normalizer {
        let seen = (&self.state.inputs, self.method.model());
        let mut normalizer = inputs::normalizer(seen, self.baseline().map(Arc::as_ref));
        inputs::widen(&mut normalizer, seen, &self.settings);
        // An axis that hardly varies must not be magnified past what the tolerance cares about.
        if let Some((rule, columns)) = self.goals() {
            let kept = self.baseline().map(|baseline| &baseline.normalizer.std);
            let floor = 0.5 * rule.tolerance / rule.weights.iter().copied().fold(1.0, f32::max);
            for (at, std) in columns.all().zip(&mut normalizer.std[columns.all()]) {
                if kept.is_none_or(|kept| kept[at] != *std) {
                    *std = std.max(floor);
                }
            }
        }
        inputs::hide_place_on_map(&mut normalizer, &self.behavior.spaces, self.settings.layout());
        normalizer
    }

    /// Takes `rows` into the statistics of the inputs, and gives the scaling that follows.
    fn rescale(&mut self, rows: &[f32]) -> Normalizer {
        let so_far = self.normalizer();
        match &mut self.method {
            Method::ActorCritic(it) => it.networks().for_each(|it| it.clear_ignored(&so_far)),
            Method::Dqn(it) => it.values.clear_ignored(&so_far),
        }
        self.state.inputs.add(self.method.model(), rows);
        self.normalizer()
    }

    fn store(&mut self, chunk: &Rollout, follows_gap: bool) {
        if follows_gap {
            self.replay.close_all();
        }
        let goals = self.goal.as_ref().zip(GoalColumns::of(&self.behavior.spaces.observation));
        let State { diagnosis, steps, gathered, owed_updates, .. } = &mut self.state;
        self.replay.add(chunk, &mut |stretch| {
            if let Some((rule, columns)) = goals {
                diagnosis.watch_stretch(stretch, rule, columns, &self.behavior.spaces.observation);
            }
        });
        let count = chunk.len() as u64;
        (*steps, *gathered) = (*steps + count, *gathered + count);
        let earning = gathered.saturating_sub(self.settings.warmup_steps).min(count);
        *owed_updates += earning as f64 * self.settings.updates_per_step;
    }

    /// Gives how many of the last rows in `drawn` are demonstrations.
    fn sample(&mut self, drawn: &mut ReplaySample) -> usize {
        let Settings { minibatch_size, demonstration_share, gamma, .. } = self.settings;
        let relabelling = self.goal.as_ref().map(|rule| Relabelling {
            rule,
            strategy: self.settings.goal_strategy,
            goals: self.settings.hindsight_goals,
            borrowed_share: self.settings.borrowed_goal_share,
            failure_value: (-gamma * minibatch::horizon(gamma)) as f32,
        });
        let share = if self.demonstrations.is_empty() { 0.0 } else { demonstration_share };
        let (demonstrated, rng) = ((share * minibatch_size as f64) as usize, &mut self.state.rng);
        drawn.clear();
        self.replay.sample(minibatch_size - demonstrated, relabelling, rng, drawn);
        self.demonstrations.sample(demonstrated, relabelling, rng, drawn);
        drawn.steps.serials[minibatch_size - demonstrated..].fill(None);
        demonstrated
    }

    /// Gives the figures of [`CRITIC_TAGS`], and the actor's if it was its turn.
    fn step(&mut self, batch: &Minibatch) -> Result<([f32; 2], Option<ActorFigures>)> {
        let (trains_actor, compute) = (!self.is_warming_up(), &self.compute);
        let (fit, figures) = match &mut self.method {
            Method::Dqn(method) => (method.step(compute, batch)?, None),
            Method::ActorCritic(method) => {
                let is_actors_turn = self.state.updates.is_multiple_of(self.settings.actor_delay);
                let (anchor, rng) = (self.anchor.as_ref(), &mut self.state.rng);
                let figures =
                    method.step(compute, batch, is_actors_turn && trains_actor, anchor, rng)?;
                if is_actors_turn {
                    method.move_targets();
                }
                (method.last_fit(), figures)
            }
        };
        self.state.diagnosis.watch_values(&fit.values, batch.bounds);
        let mean_value = fit.values.iter().sum::<f32>() / fit.values.len() as f32;
        Ok(([fit.loss, mean_value / batch.reward_factor], figures))
    }

    fn read_carried(&mut self, file: &TensorReader) -> Result<()> {
        let rows = self.state.carried_rows;
        // Nobody asked for these rows, so they must not forbid settings that change their layout.
        if rows > 0
            && file.bytes("carried")?.len() == rows.saturating_mul(self.replay.bytes_per_row())
        {
            self.replay.read(file, "carried", rows)?;
        }
        let kept = self.replay.len();
        if kept < self.settings.replay_size {
            self.state.gathered = self.state.gathered.min(kept as u64);
        }
        if kept == 0 {
            self.state.owed_updates = 0.0;
        }
        Ok(())
    }
}

impl Learner for OffPolicy {
    /// Stores a chunk, and takes the gradient steps that are due for it.
    fn update(&mut self, update: Update) -> Result<Option<Scalars>> {
        let Update { rollout: chunk, follows_gap, rescore, is_cancelled, .. } = update;
        if let Some(rule) = update.goal {
            self.goal = Some(rule.clone());
        }
        self.store(chunk, follows_gap);
        let (mut normalizer, mut critic, mut actor) = (None, None, None);
        let (mut drawn, mut batch) = std::mem::take(&mut *self.buffers);
        while self.state.owed_updates >= 1.0 && !self.replay.is_empty() {
            if is_cancelled() {
                return Ok(None);
            }
            let demonstrated = self.sample(&mut drawn);
            if let Some(rescore) = rescore {
                drawn.steps.rewards = rescore(&drawn.steps);
            }
            ensure!(
                drawn.steps.rewards.iter().all(|x| x.is_finite()),
                "the rewards overflow; make them smaller"
            );
            // From samples rather than from play, since hindsight goals lie elsewhere than real ones.
            let normalizer = normalizer.get_or_insert_with(|| self.rescale(&drawn.steps.inputs));
            self.state.rewards.add(&drawn.steps);
            self.state.diagnosis.watch_sample(&drawn);
            batch.fill(&drawn, demonstrated, normalizer, self);
            self.state.owed_updates -= 1.0;
            self.state.updates += 1;
            let (of_critic, of_actor) = self.step(&batch)?;
            (critic, actor) = (Some(of_critic), of_actor.or(actor));
        }
        *self.buffers = (drawn, batch);

        let mut scalars = Scalars::new();
        let of_critic = critic.into_iter().flat_map(|it| CRITIC_TAGS.into_iter().zip(it));
        let figures = of_critic.chain(actor.iter().flat_map(ActorFigures::figures));
        scalars.extend(figures.map(|(tag, value)| (tag.to_owned(), value.into())));
        if let Some((anchor, &divergence)) = self.anchor.as_mut().zip(scalars.get(KL_TAG)) {
            anchor.adapt(divergence, self.settings.kl_budget);
            scalars.insert("policy/kl_weight".into(), anchor.weight.into());
        }
        scalars.insert("train/gradient_steps".into(), self.state.updates as f64);
        scalars.insert("train/replay_size".into(), self.replay.len() as f64);
        Ok(Some(scalars))
    }

    fn policy(&self, steps: u64) -> Policy {
        let (head, actor, parameters) = match &self.method {
            Method::ActorCritic(it) => (HeadKind::Distribution, &it.actor, it.playing_parameters()),
            Method::Dqn(it) => (HeadKind::Values, &it.values, it.values.network.parameters.clone()),
        };
        inputs::playable(Policy {
            behavior: self.behavior.clone(),
            layout: self.settings.layout(),
            normalizer: self.normalizer(),
            model: actor.network.model.clone(),
            parameters,
            squash: Squash::Tanh,
            head,
            play: Play::default(),
            steps,
            history: Default::default(),
            unstyled: None,
        })
    }

    fn start_from(&mut self, policy: Arc<Policy>) {
        let policy = Arc::new(inputs::starting_point(&policy, self.settings.previous_action));
        let network = NetworkWithTarget::new(policy.model.clone(), policy.parameters.clone());
        match &mut self.method {
            Method::ActorCritic(method) => method.actor = network,
            Method::Dqn(method) => method.values = network,
        }
        self.anchor = Some(Anchor::new(policy));
    }

    fn add_demonstrations(&mut self, clips: &[Clip]) -> Result<()> {
        let rollout = demonstrations::rollout(clips, self.settings.layout(), self.goal.as_ref());
        self.demonstrations.add(&rollout, &mut |_| {});
        self.demonstrations.close_all();
        Ok(())
    }

    fn baseline(&self) -> Option<&Arc<Policy>> {
        self.anchor.as_ref().map(|anchor| &anchor.reference)
    }

    fn is_warming_up(&self) -> bool {
        self.anchor.is_some() && self.state.steps < self.settings.critic_warmup_steps
    }

    fn random_action_rate(&self) -> f64 {
        let knows_nothing = self.anchor.is_none() && self.state.updates == 0;
        if knows_nothing { 1.0 } else { self.settings.random_action_rate }
    }

    fn replay_bytes_per_step(&self) -> u64 {
        self.replay.bytes_per_row() as u64
    }

    fn advice(&self) -> Vec<String> {
        let has_waiting_actor =
            self.anchor.is_some() && matches!(self.method, Method::ActorCritic(_));
        let waiting = waiting::for_critic(&self.settings)
            .filter(|_| has_waiting_actor)
            .or_else(|| waiting::for_replay(&self.settings, self.resumed));
        self.state.diagnosis.advice().into_iter().chain(waiting).collect()
    }

    /// Logs how hindsight fares, and explains a success rate that stays flat.
    fn review(&mut self, success_rate: f64, scalars: &mut Scalars) {
        if let Some(rule) = &self.goal {
            self.state.diagnosis.review(self.state.steps, success_rate, rule, scalars);
        }
    }

    fn save<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<()> {
        match &self.method {
            Method::ActorCritic(method) => method.write(file),
            Method::Dqn(method) => method.values.write(file, "values"),
        }
        let replayed =
            self.settings.save_replay.then(|| self.replay.write(file, "replay", usize::MAX));
        // A run that is always stopped this soon would otherwise never get past its warm-up.
        let is_brief = self.state.steps - self.resumed.steps <= self.settings.warmup_steps;
        let carried = (replayed.is_none() && is_brief)
            .then(|| self.replay.write(file, "carried", MAX_CARRIED_BYTES));
        let state = State {
            carried_rows: carried.unwrap_or(0),
            anchor_weight: self.anchor.as_ref().map(|anchor| anchor.write(file)).transpose()?,
            stored_rows: (replayed, self.demonstrations.write(file, "demonstrations", usize::MAX)),
            ..self.state.clone()
        };
        file.field(STATE_KEY, &state)
    }

    fn load(&mut self, file: &TensorReader) -> Result<()> {
        let state: State = saved_state(file, STATE_KEY, &self.settings)?;
        let (here, there) = (self.settings.algorithm, state.algorithm);
        ensure!(here == there, "setting algorithm is {here} here but {there} in the checkpoint");
        let goal_size = self.goals().map_or(0, |(_, columns)| columns.size);
        ensure!(
            state.inputs.fits(self.method.model()) && state.diagnosis.fits(goal_size),
            "it is damaged (its statistics do not fit its spaces)"
        );
        self.anchor = Anchor::read(file, state.anchor_weight, self.method.model())?;
        self.state = state;
        let (replayed, demonstrated) = self.state.stored_rows;
        match replayed {
            Some(rows) => self.replay.read(file, "replay", rows)?,
            None => self.read_carried(file)?,
        }
        let State { steps, gathered, updates, .. } = self.state;
        self.resumed = ResumePoint { steps, gathered, has_learned: updates > 0 };
        // Demonstrations that are given again take the place of the stored ones.
        if self.demonstrations.is_empty() {
            self.demonstrations.read(file, "demonstrations", demonstrated)?;
        }
        match &mut self.method {
            Method::ActorCritic(method) => method.read(file),
            Method::Dqn(method) => method.values.read(file, "values"),
        }
    }
}
