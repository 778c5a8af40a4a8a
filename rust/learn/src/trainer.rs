//! One behaviour's training: its learner, its counters and its score.

use crate::curiosity::Curiosity;
use crate::curriculum::Curriculum;
use crate::learner::Learner;
use crate::off_policy::Rescore;
use crate::parallel::{IsCancelled, with_helper};
use crate::reward::LearnedReward;
use anyhow::{Result, bail};
use knack_data::channels::{Channels, Elapsed, Kind, Merit, Mixer};
use knack_data::clip::Clip;
use knack_data::evaluation::{Lengths, Sample};
use knack_data::preferences::RewardModel;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::{Row, Scalars};
use knack_data::settings::Settings;
use knack_infer::episode::{Episode, Score};
use knack_infer::goal::{GoalColumns, GoalRule};
use knack_infer::policy::{Behavior, Policy};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Fewer training episodes than this are not compared with anything.
const FEWEST_EPISODES: usize = 10;
const LATEST_EPISODES: usize = 32;

/// A rollout, and what the run knew when it was complete.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    pub rollout: Rollout,
    /// What the rollout's payments refer to.
    pub channels: Channels,
    /// Steps since the last delivery that no learner saw.
    pub dropped_steps: u64,
    /// The share of the run that came before this rollout.
    pub progress: f64,
    /// Wall-clock time since the last delivery.
    pub seconds: f64,
    /// Adds its reward to the rollout's own.
    pub reward_model: Option<Arc<RewardModel>>,
    /// As the scene has it now.
    pub goal: Option<GoalRule>,
    /// To be logged with the update's own figures.
    pub scalars: Scalars,
    /// Whether a core is free for a second learner thread.
    pub has_spare_core: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub steps: u64,
    pub dropped_steps: u64,
    pub updates: u64,
    pub episodes: u64,
    pub seconds: f64,
}

/// Where a behaviour's training stands.
#[derive(Clone)]
pub struct Status {
    pub policy: Arc<Policy>,
    pub counters: Counters,
    /// Over the recent episodes.
    pub score: Option<Score>,
    pub lengths: Option<Lengths>,
    /// Of those that tell what the policy is worth: enough of them, on the whole task.
    pub sample: Option<Sample>,
    /// Of the last few of those, which lag least behind the policy.
    pub latest_sample: Option<Sample>,
    pub merit: Merit,
    pub has_learned_reward: bool,
    /// Signs so far that the policy games the reward model.
    pub warnings: Vec<String>,
    /// What may keep an agent from reaching its goals.
    pub advice: Vec<String>,
    /// The share of decisions that are to be taken at random.
    pub random_action_rate: f64,
    pub difficulty: f64,
    /// Spent on updates by this process.
    pub learning_time: Duration,
}

#[derive(Clone)]
pub struct Trainer {
    pub behavior: Behavior,
    pub settings: Settings,
    pub(crate) learner: Learner,
    pub(crate) curiosity: Option<Curiosity>,
    pub(crate) curriculum: Curriculum,
    /// Present once there has been a reward model.
    pub(crate) shaper: Option<LearnedReward>,
    pub(crate) mixer: Mixer,
    pub counters: Counters,
    pub(crate) recent: VecDeque<Episode>,
    /// On how the run was set up; shown with the advice.
    pub note: Option<String>,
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
            learner: Learner::new(behavior.clone(), settings.clone(), goal, seed),
            curiosity: (settings.curiosity_weight > 0.0)
                .then(|| Curiosity::new(&behavior, &settings, seed)),
            curriculum: Curriculum::default(),
            behavior,
            settings,
            shaper: None,
            mixer: Mixer::default(),
            counters: Counters::default(),
            recent: VecDeque::new(),
            note: None,
            fresh_episodes: 0,
            channels: Channels::default(),
            learning_time: Duration::ZERO,
        }
    }

    /// See [`Learner::start_from`].
    pub fn start_from(&mut self, policy: Arc<Policy>) {
        self.learner.start_from(policy);
    }

    pub fn add_demonstrations(&mut self, clips: &[Clip]) -> Result<()> {
        match &mut self.learner {
            Learner::OffPolicy(learner) => learner.add_demonstrations(clips),
            Learner::Ppo(_) => bail!(
                "PPO has no replay buffer for demonstrations; set algorithm to sac, or clone them and pass --start-from"
            ),
        }
        Ok(())
    }

    pub fn status(&self) -> Status {
        let off_policy = self.learner.as_off_policy();
        let merit = self.mixer.merit(&self.channels, &self.settings);
        Status {
            policy: self.policy(),
            counters: self.counters.clone(),
            score: Score::of(&self.recent),
            lengths: Lengths::of(self.recent.iter()),
            sample: self.sample(&merit, usize::MAX),
            latest_sample: self.sample(&merit, LATEST_EPISODES),
            merit,
            has_learned_reward: self.shaper.is_some(),
            warnings: self.shaper.iter().flat_map(LearnedReward::warnings).collect(),
            advice: self.note.iter().cloned().chain(self.learner.advice()).collect(),
            random_action_rate: off_policy.map_or(0.0, |learner| learner.random_action_rate()),
            difficulty: self.curriculum.difficulty(&self.settings),
            learning_time: self.learning_time,
        }
    }

    pub fn has_learned_reward(&self) -> bool {
        self.shaper.is_some()
    }

    pub fn learner(&self) -> &Learner {
        &self.learner
    }

    pub fn policy(&self) -> Arc<Policy> {
        Arc::new(self.learner.policy(self.counters.steps))
    }

    fn sample(&self, merit: &Merit, most: usize) -> Option<Sample> {
        let is_restored = self.learning_time.is_zero();
        let count = if is_restored { most } else { most.min(self.fresh_episodes) };
        let sample = Sample::of(self.recent.iter().rev().take(count).map(|it| merit.of(it)))?;
        let fewest = FEWEST_EPISODES.min(self.settings.score_window) as f64;
        (sample.count >= fewest && self.curriculum.difficulty(&self.settings) == 1.0)
            .then_some(sample)
    }

    /// Learns from a delivery and gives its row of metrics. After an error, or when cancelled
    /// (`None`), the trainer is as it was.
    pub fn learn(&mut self, delivery: &Delivery, is_cancelled: IsCancelled) -> Result<Option<Row>> {
        let Delivery { rollout, channels, dropped_steps, progress, seconds, reward_model, .. } =
            delivery;
        let (mut learner, mut shaper, mut curiosity) =
            (self.learner.clone(), self.shaper.clone(), self.curiosity.clone());
        // The copy stays behind, since the original has the buffers.
        std::mem::swap(&mut learner, &mut self.learner);
        let started = Instant::now();
        let (mut mixer, mut scalars) = (self.mixer.clone(), delivery.scalars.clone());
        mixer.measure(channels, rollout);
        let elapsed = Elapsed { steps: self.counters.steps, share_of_run: *progress };
        let weights = mixer.weights(channels, &self.settings, elapsed);
        weights.log(&mut scalars);
        let mut weighted = Cow::Borrowed(delivery);
        if !weights.are_plain() {
            weighted.to_mut().rollout.rewards = weights.rewards(rollout, self.settings.gamma);
        }
        let settings = &Settings {
            learned_reward_weight: self.settings.learned_reward_weight
                * weights.of_kind(Kind::Learned),
            curiosity_weight: self.settings.curiosity_weight * weights.of_kind(Kind::Curiosity),
            ..self.settings.clone()
        };
        let has_goals = GoalColumns::of(&self.behavior.spaces.observation).is_some();
        let mix = reward_model.as_ref().map(|model| {
            let shaper = shaper.get_or_insert_with(if has_goals {
                LearnedReward::for_goals
            } else {
                LearnedReward::default
            });
            let squash = self.learner.baseline().map(|it| it.squash).unwrap_or_default();
            shaper.weigh(model, (&weighted.rollout, squash), settings, &mut scalars)
        });
        let curiosity_weight = settings.curiosity_weight * (1.0 - progress);
        if let Some(curiosity) = &mut curiosity {
            curiosity.learn(rollout)?;
            let novelty = curiosity.novelty(rollout).iter().sum::<f32>() / rollout.len() as f32;
            scalars.insert("curiosity/novelty".into(), novelty.into());
            scalars.insert("curiosity/weight".into(), curiosity_weight);
        }
        let rescore = |steps: &Rollout| {
            let mut rewards =
                mix.as_ref().map_or_else(|| steps.rewards.clone(), |mix| mix.rewards(steps));
            if let Some(curiosity) = &curiosity {
                curiosity.add_bonus(steps, curiosity_weight as f32, &mut rewards);
            }
            rewards
        };
        let rescore = (mix.is_some() || curiosity.is_some()).then_some(&rescore as Rescore);
        let mut update = || learner.update(&weighted, rescore, is_cancelled);
        let of_update = match (self.settings.learner_threads, delivery.has_spare_core) {
            (2, _) | (0, true) => with_helper(update)?,
            _ => update(),
        };
        let Some(of_update) = of_update? else { return Ok(None) };
        scalars.extend(of_update);
        self.mixer = mixer;
        self.channels.clone_from(channels);
        self.take_in(&rollout.episodes, &mut scalars);
        if let Some(shaper) = &mut shaper {
            shaper.watch(&self.recent, self.learner.is_warming_up(), &self.settings, &mut scalars);
        }
        if let Learner::OffPolicy(learner) = &mut learner {
            learner.review(
                Score::of(&self.recent).map_or(0.0, |score| score.success_rate),
                &mut scalars,
            );
        }
        (self.learner, self.shaper, self.curiosity) = (learner, shaper, curiosity);

        self.learning_time += started.elapsed();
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
        Ok(Some(Row::new(&self.behavior.name, counters.steps, scalars)))
    }

    fn take_in(&mut self, episodes: &[Episode], scalars: &mut Scalars) {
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
