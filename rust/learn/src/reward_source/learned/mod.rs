//! Mixes a learned reward into rollouts, as strongly as the task allows.

mod gaming;
mod restraint;
mod scores;

use super::{Experience, Review, RewardSource, Standing};
use anyhow::Result;
use gaming::Watch;
use knack_data::channels::Kind;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::episode::Score;
use knack_infer::goal::GoalColumns;
use knack_infer::normalizer::RunningMoments;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use knack_taste::promise::TaskFloor;
use restraint::Restraint;
use scores::Scores;
use serde::{Deserialize, Serialize};

const STATE_KEY: &str = "shaper";
const FEWEST_EPISODES: usize = 20;
/// The learned reward is scaled by at least this share of its widest deviation. Otherwise a policy that
/// stands still for a taste would find each move dearer, the stiller it stood.
const LEAST_DEVIATION: f32 = 0.5;
/// Quick, noisy updates cost a delicate task more than a light taste does. So training has its full
/// pace only from this weight on.
const WEIGHT_FOR_FULL_PACE: f64 = 12.0;

#[derive(Clone)]
pub struct LearnedReward {
    settings: Settings,
    has_goals: bool,
    scores: Scores,
    floor: Option<TaskFloor>,
    /// Present once there has been a reward model.
    state: Option<State>,
    /// Present if this update has one.
    weight: Option<f32>,
    pace: f64,
    standing: Option<Standing>,
    /// The sum is divided by this, so that the critic's values keep their size as the weight changes.
    size: f32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    /// The task reward's mean size per step at the start, which the learned one is scaled to.
    unit: Option<f32>,
    /// The task's score in training, before the policy changed.
    baseline: Option<Score>,
    #[serde(default)]
    restraint: Restraint,
    /// The largest that the learned reward has had in a rollout, under a promise.
    #[serde(default)]
    widest_deviation: f32,
    #[serde(flatten)]
    watch: Watch,
}

impl LearnedReward {
    pub fn new(behavior: &Behavior, settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            has_goals: GoalColumns::of(&behavior.spaces.observation).is_some(),
            scores: Scores::new(behavior, settings),
            floor: None,
            state: None,
            weight: None,
            pace: 1.0,
            standing: None,
            size: 1.0,
        }
    }

    fn protects_task(&self) -> bool {
        self.settings.protect_task && self.settings.task_reward_weight > 0.0
    }
}

impl RewardSource for LearnedReward {
    fn learn(&mut self, experience: &Experience, scalars: &mut Scalars) -> Result<()> {
        self.scores.take_in(experience);
        (self.floor, self.weight, self.standing) = (experience.task_floor, None, None);
        let (Some(taste), rollout) = (experience.reward_model, experience.rollout) else {
            return Ok(());
        };
        let (settings, protects_task) = (&self.settings, self.protects_task());
        let state = self.state.get_or_insert_with(|| State {
            // A goal's reward is not in the rollouts, and is about 1 a step.
            unit: self.has_goals.then_some(1.0),
            restraint: self.floor.map_or_else(Restraint::default, |_| {
                Restraint::under_promise(settings.learned_reward_weight, self.has_goals)
            }),
            ..State::default()
        });
        let (learned, spread) = self.scores.of(rollout);
        let (mean, deviation) = RunningMoments::of(&learned, 1).column(0);
        state.watch.note_rewards(taste, mean.into(), spread, scalars);
        state.widest_deviation = self.floor.map_or(0.0, |_| state.widest_deviation.max(deviation));

        let size =
            rollout.rewards.iter().map(|reward| reward.abs()).sum::<f32>() / rollout.len() as f32;
        state.unit = state.unit.or((size > 0.0).then_some(size));
        // With no task to fall back on, a doubtful model is still the best guess.
        let may_doubt = settings.doubt_weak_model && settings.task_reward_weight > 0.0;
        let trust = if may_doubt { f64::from(taste.trust) } else { 1.0 };
        let share = if protects_task { state.restraint.share(self.floor) } else { 1.0 };
        let weight = settings.learned_reward_weight
            * experience.weights.of_kind(Kind::Learned)
            * trust
            * share;
        scalars.insert("reward_model/trust".into(), taste.trust.into());
        scalars.insert("reward_model/weight".into(), weight);
        if self.floor.is_some() {
            self.size = weight.hypot(1.0) as f32;
            let full = settings.learned_reward_weight.clamp(1e-9, WEIGHT_FOR_FULL_PACE);
            self.pace = (settings.learned_reward_weight * share / full).min(1.0);
        }
        self.weight = Some(weight as f32 * state.unit.unwrap_or(1.0));
        Ok(())
    }

    /// The learned reward is centred on these steps. An offset would reward dying, or never
    /// finishing.
    fn score(&self, steps: &Rollout, rewards: &mut [f32]) {
        let Some(weight) = self.weight else { return };
        let (learned, _) = self.scores.of(steps);
        let mut scale = RunningMoments::of(&learned, 1).normalizer();
        scale.std[0] = scale.std[0]
            .max(LEAST_DEVIATION * self.state.as_ref().map_or(0.0, |it| it.widest_deviation));
        let centred = scale.applied(&learned);
        let task_weight = self.settings.task_reward_weight as f32;
        for (reward, learned) in rewards.iter_mut().zip(centred) {
            *reward = (task_weight * *reward + weight * learned) / self.size;
        }
    }

    fn save<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<()> {
        file.field(STATE_KEY, &self.state)
    }

    fn load(&mut self, file: &TensorReader) -> Result<()> {
        self.state = file.field(STATE_KEY)?;
        Ok(())
    }

    fn is_active(&self) -> bool {
        self.weight.is_some()
    }

    fn review(&mut self, review: &Review, scalars: &mut Scalars) {
        let (settings, protects_task) = (&self.settings, self.protects_task());
        let Some(state) = &mut self.state else { return };
        let recent = Score::of(review.recent_episodes)
            .filter(|it| it.episodes >= FEWEST_EPISODES.min(settings.score_window));
        if review.was_warming_up || state.baseline.is_none() {
            state.baseline.clone_from(&recent);
        } else if let Some(baseline) = state.baseline.as_ref().filter(|_| protects_task) {
            self.standing = state.restraint.follow(review.rollout, baseline, self.floor, settings);
        }
        // A promise answers a fall in the task by itself.
        let task = state.baseline.as_ref().zip(recent.as_ref()).filter(|_| self.floor.is_none());
        state.watch.look_for_signs(task, self.scores.has_ensemble(), settings, scalars);
    }

    fn has_reward_model(&self) -> bool {
        self.state.is_some()
    }

    fn pace(&self) -> f64 {
        self.pace
    }

    fn standing(&self) -> Option<Standing> {
        self.standing
    }

    fn is_held_back(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.restraint.is_holding_back(self.floor))
    }

    fn gaming_warnings(&self) -> Vec<String> {
        self.state.iter().flat_map(|state| state.watch.warnings.values().cloned()).collect()
    }
}
