//! One behaviour's training: it mixes the rewards, updates the learner and keeps the score.

mod fallback;
mod frozen_images;
mod history;
mod messages;

pub use messages::{Counters, Delivery, Status};

use crate::adaptation::Probation;
use crate::algorithms;
use crate::curriculum::Curriculum;
use crate::learner::{Learner, Rescore, Update};
use crate::parallel::{IsCancelled, with_second_thread};
use crate::reward_source::{self, Experience, Review, RewardSource};
use anyhow::Result;
use fallback::Fallback;
use frozen_images::FrozenImages;
use knack_data::channels::{Channels, Criterion, Elapsed, Mixer};
use knack_data::evaluation::{EpisodeSample, Lengths};
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::{Row, Scalars};
use knack_data::settings::Settings;
use knack_infer::episode::{Episode, Score};
use knack_infer::goal::GoalRule;
use knack_infer::policy::{Arrangement, Behavior, Policy};
use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Fewer training episodes than this are not compared with anything.
const FEWEST_EPISODES: usize = 10;
const LATEST_EPISODES: usize = 32;

#[derive(Clone)]
pub struct Trainer {
    pub behavior: Behavior,
    pub settings: Settings,
    pub learner: Box<dyn Learner>,
    pub(crate) sources: Vec<Box<dyn RewardSource>>,
    pub(crate) curriculum: Curriculum,
    pub(crate) mixer: Mixer,
    pub counters: Counters,
    pub(crate) recent: VecDeque<Episode>,
    /// On how the run was set up; shown with the advice.
    pub notes: Vec<String>,
    /// Those of the scene's sensors, for its policies to remember.
    pub arrangements: BTreeMap<String, Arrangement>,
    /// The mean return before anything had been learned.
    pub(crate) untrained_return: Option<f64>,
    probation: Option<Probation>,
    fallback: Fallback,
    frozen_images: FrozenImages,
    /// How many of the recent episodes this process has seen. Earlier ones may have had another reward.
    fresh_episodes: usize,
    /// As the last rollout had them.
    channels: Channels,
    learning_time: Duration,
}

impl Trainer {
    pub fn new(behavior: Behavior, settings: Settings, seed: u64) -> Self {
        Self::with_goal(behavior, settings, None, seed)
    }

    pub fn with_goal(
        behavior: Behavior,
        settings: Settings,
        goal: Option<GoalRule>,
        seed: u64,
    ) -> Self {
        let settings = settings.resolved(&behavior.spaces);
        Self {
            learner: algorithms::learner(behavior.clone(), settings.clone(), goal, seed),
            sources: reward_source::all(&behavior, &settings, seed),
            curriculum: Curriculum::default(),
            frozen_images: FrozenImages::new(&behavior.spaces.observation),
            behavior,
            settings,
            mixer: Mixer::default(),
            counters: Counters::default(),
            recent: VecDeque::new(),
            notes: Vec::new(),
            arrangements: BTreeMap::new(),
            untrained_return: None,
            probation: None,
            fallback: Fallback::default(),
            fresh_episodes: 0,
            channels: Channels::default(),
            learning_time: Duration::ZERO,
        }
    }

    pub fn status(&self) -> Status {
        let criterion = self.mixer.criterion(&self.channels, &self.settings);
        Status {
            policy: self.policy(),
            baseline: self.learner.baseline().cloned(),
            counters: self.counters.clone(),
            score: Score::of(&self.recent),
            lengths: Lengths::of(self.recent.iter()),
            sample: self.sample(&criterion, usize::MAX),
            latest_sample: self.sample(&criterion, LATEST_EPISODES),
            criterion,
            has_learned_reward: self.has_learned_reward(),
            pace: pace(&self.sources),
            is_held_back: self.sources.iter().any(|source| source.is_held_back()),
            warnings: self.sources.iter().flat_map(|source| source.gaming_warnings()).collect(),
            advice: self
                .notes
                .iter()
                .cloned()
                .chain(self.frozen_images.advice())
                .chain(self.learner.advice())
                .collect(),
            random_action_rate: self.learner.random_action_rate(),
            difficulty: self.curriculum.difficulty(&self.settings),
            learning_time: self.learning_time,
        }
    }

    pub fn has_learned_reward(&self) -> bool {
        self.sources.iter().any(|source| source.has_reward_model())
    }

    pub fn policy(&self) -> Arc<Policy> {
        Arc::new(Policy { history: self.history(), ..self.learner.policy(self.counters.steps) })
    }

    fn sample(&self, criterion: &Criterion, most: usize) -> Option<EpisodeSample> {
        let is_restored = self.learning_time.is_zero();
        let count = if is_restored { most } else { most.min(self.fresh_episodes) };
        let sample =
            EpisodeSample::of(self.recent.iter().rev().take(count).map(|it| criterion.of(it)))?;
        let fewest = FEWEST_EPISODES.min(self.settings.score_window) as f64;
        (sample.count >= fewest && self.curriculum.difficulty(&self.settings) == 1.0)
            .then_some(sample)
    }

    /// Learns from a delivery and gives its row of metrics. After an error, or when cancelled
    /// (`None`), the trainer is as it was.
    pub fn learn(&mut self, delivery: &Delivery, is_cancelled: IsCancelled) -> Result<Option<Row>> {
        let started = Instant::now();
        // The copy stays behind, since the original has the buffers.
        let copy = self.learner.clone();
        let mut learner = std::mem::replace(&mut self.learner, copy);
        let (mut sources, mut mixer) = (self.sources.clone(), self.mixer.clone());
        let mut scalars = delivery.scalars.clone();
        mixer.measure(&delivery.channels, &delivery.rollout);
        let rollout = self.show_to_sources(delivery, &mixer, &mut sources, &mut scalars)?;

        let rescore = |steps: &Rollout| {
            let mut rewards = steps.rewards.clone();
            sources.iter().for_each(|source| source.score(steps, &mut rewards));
            rewards
        };
        let update = Update {
            rollout: &rollout,
            progress: delivery.progress,
            follows_gap: delivery.dropped_steps > 0,
            goal: delivery.goal.as_ref(),
            rescore: sources.iter().any(|it| it.is_active()).then_some(&rescore as Rescore),
            pace: pace(&sources),
            has_taste: delivery.reward_model.is_some(),
            has_rival: delivery.has_rival,
            is_cancelled,
        };
        let figures = match (self.settings.learner_threads, delivery.has_spare_core) {
            (2, _) | (0, true) => with_second_thread(|| learner.update(update))?,
            _ => learner.update(update),
        };
        let Some(figures) = figures? else { return Ok(None) };
        scalars.extend(figures);

        let was_warming_up = self.learner.is_warming_up();
        self.add_episodes(&rollout.episodes, &mut scalars);
        let review = Review { recent_episodes: &self.recent, rollout: &rollout, was_warming_up };
        sources.iter_mut().for_each(|source| source.review(&review, &mut scalars));
        learner.review(Score::of(&self.recent).map_or(0.0, |it| it.success_rate), &mut scalars);
        for standing in sources.iter().filter_map(|source| source.standing()) {
            self.fallback.follow(standing, &mut learner);
        }
        (self.learner, self.sources, self.mixer) = (learner, sources, mixer);
        // A return against a rival says nothing of whether the game has changed.
        self.probation.take_if(|it| it.is_resumed && delivery.has_rival);
        self.follow_returns(&delivery.rollout);
        self.frozen_images.watch(&delivery.rollout);
        self.channels.clone_from(&delivery.channels);
        self.learning_time += started.elapsed();
        self.count(delivery, &mut scalars);
        Ok(Some(Row::new(&self.behavior.name, self.counters.steps, scalars)))
    }

    /// Weights the game's rewards by channel, lets the sources learn, and gives the rollout so weighted.
    fn show_to_sources<'a>(
        &self,
        Delivery { rollout, channels, progress, reward_model, task_floor, .. }: &'a Delivery,
        mixer: &Mixer,
        sources: &mut [Box<dyn RewardSource>],
        scalars: &mut Scalars,
    ) -> Result<Cow<'a, Rollout>> {
        let elapsed = Elapsed { steps: self.counters.steps, share_of_run: *progress };
        let weights = mixer.weights(channels, &self.settings, elapsed);
        weights.log(scalars);
        let mut weighted = Cow::Borrowed(rollout);
        if !weights.are_plain() {
            weighted.to_mut().rewards = weights.rewards(rollout, self.settings.gamma);
        }
        let experience = Experience {
            rollout: &weighted,
            progress: *progress,
            weights: &weights,
            squash: self.learner.baseline().map(|baseline| baseline.squash).unwrap_or_default(),
            reward_model: reward_model.as_ref(),
            task_floor: *task_floor,
        };
        sources.iter_mut().try_for_each(|source| source.learn(&experience, scalars))?;
        Ok(weighted)
    }

    fn count(&mut self, delivery: &Delivery, scalars: &mut Scalars) {
        let Delivery { rollout, dropped_steps, seconds, .. } = delivery;
        let steps = rollout.len() as u64 + dropped_steps;
        let counters = &mut self.counters;
        counters.steps += steps;
        counters.dropped_steps += dropped_steps;
        counters.updates += 1;
        counters.episodes += rollout.episodes.len() as u64;
        counters.seconds += seconds;
        let rewards: f64 = rollout.rewards.iter().copied().map(f64::from).sum();
        let more = [
            ("rollout/reward_per_step", rewards / rollout.len() as f64),
            ("rollout/episodes", counters.episodes as f64),
            ("rollout/dropped_steps", counters.dropped_steps as f64),
            ("train/updates", counters.updates as f64),
            ("time/seconds", counters.seconds),
            ("time/steps_per_second", steps as f64 / seconds),
        ];
        scalars.extend(more.map(|(tag, value)| (tag.to_owned(), value)));
    }

    fn add_episodes(&mut self, episodes: &[Episode], scalars: &mut Scalars) {
        let score_window = self.settings.score_window;
        self.fresh_episodes += episodes.len();
        self.recent.extend(episodes.iter().cloned());
        self.recent.drain(..self.recent.len().saturating_sub(score_window));
        let Some(score) = Score::of(&self.recent) else { return };
        let has_risen = self.curriculum.advance(episodes, &self.settings);
        let difficulty = self.curriculum.difficulty(&self.settings);
        scalars.extend(self.settings.curriculum.then(|| ("rollout/difficulty".into(), difficulty)));
        scalars.insert("rollout/mean_return".into(), score.mean_return);
        scalars.insert("rollout/mean_length".into(), score.mean_length);
        scalars.insert("rollout/success_rate".into(), score.success_rate);
        scalars.extend(score.channels.iter().map(|(name, &mean)| (format!("reward/{name}"), mean)));
        if !score.violations.is_empty() {
            scalars.insert("rollout/mean_violations".into(), score.mean_violations);
            scalars.insert("rollout/lawful_success_rate".into(), score.lawful_success_rate);
            let of_rules = score.violations.iter();
            scalars.extend(of_rules.map(|(name, &mean)| (format!("violations/{name}"), mean)));
        }
        // Easier episodes say nothing about the whole task.
        if has_risen {
            self.fresh_episodes = 0;
        }
    }
}

fn pace(sources: &[Box<dyn RewardSource>]) -> f64 {
    sources.iter().map(|source| source.pace()).product()
}
