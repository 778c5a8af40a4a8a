//! Mixes a learned reward into rollouts, and watches for a policy that games it.

use super::task_loss::{FEWEST_EPISODES, Measure};
use super::{Experience, Review, RewardSource};
use crate::anchor::KL_TAG;
use anyhow::Result;
use knack_data::channels::Kind;
use knack_data::preferences::{RewardModel, push_features};
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::distribution::Squash;
use knack_infer::episode::Score;
use knack_infer::goal::GoalColumns;
use knack_infer::normalizer::RunningMoments;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const STATE_KEY: &str = "shaper";
const REWARD_TAG: &str = "reward_model/mean_reward";
const SPREAD_TAG: &str = "reward_model/spread";
/// Times the budget, or times the default one where the anchor is off.
const KL_ALARM: f64 = 3.0;
/// A tight budget is overshot while the anchor's weight catches up, and that is no gaming.
const LEAST_KL_ALARM: f64 = 2.0;
/// Times the spread on the first rollout of the same model.
const SPREAD_ALARM: f64 = 3.0;
/// A rise in the learned reward under one model, in standard deviations of the labelled steps.
const CLIMB_ALARM: f64 = 1.5;
/// The fall in success rate, or in return as a share of its size, that counts as a loss.
const TASK_ALARM: f64 = 0.2;
/// A fall this large turns the learned reward down to the least share of its weight.
const FULL_RESTRAINT: f64 = 0.08;

#[derive(Clone)]
pub struct LearnedReward {
    settings: Settings,
    has_goals: bool,
    /// Present once there has been a reward model.
    state: Option<State>,
    /// Present if this update has one.
    mix: Option<Mix>,
}

#[derive(Clone)]
struct Mix {
    model: Arc<RewardModel>,
    squash: Squash,
    weight: f32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    /// The task reward's mean size per step at the start, which the learned one is scaled to.
    unit: Option<f32>,
    /// The task's score before the policy changed.
    baseline: Option<Score>,
    /// How far the task has fallen since.
    task_loss: f64,
    /// A number that tells this model from others, and its mean reward and spread on its first rollout.
    first_seen: Option<(u32, f64, f64)>,
    /// What the learned reward rose by under earlier models, and so far under this one.
    gains: (f64, f64),
    /// The first warning of each kind.
    warnings: BTreeMap<String, String>,
}

impl LearnedReward {
    pub fn new(behavior: &Behavior, settings: &Settings) -> Self {
        let has_goals = GoalColumns::of(&behavior.spaces.observation).is_some();
        Self { settings: settings.clone(), has_goals, state: None, mix: None }
    }
}

impl RewardSource for LearnedReward {
    fn learn(&mut self, experience: &Experience, scalars: &mut Scalars) -> Result<()> {
        self.mix = experience.reward_model.map(|model| {
            // A goal's reward is not in the rollouts, and is about 1 a step.
            let first = || State { unit: self.has_goals.then_some(1.0), ..State::default() };
            let state = self.state.get_or_insert_with(first);
            let weight = state.weigh(model, experience, &self.settings, scalars);
            Mix { model: model.clone(), squash: experience.squash, weight }
        });
        Ok(())
    }

    /// The learned reward is centred on these steps. An offset would reward dying, or never
    /// finishing.
    fn score(&self, steps: &Rollout, rewards: &mut [f32]) {
        let Some(Mix { model, squash, weight }) = &self.mix else { return };
        let learned = model.score(&features(model, steps, *squash)).rewards(&self.settings);
        let centred = RunningMoments::of(&learned, 1).normalizer().applied(&learned);
        let task_weight = self.settings.task_reward_weight as f32;
        for (reward, learned) in rewards.iter_mut().zip(centred) {
            *reward = task_weight * *reward + weight * learned;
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
        self.mix.is_some()
    }

    fn review(&mut self, review: &Review, scalars: &mut Scalars) {
        if let Some(state) = &mut self.state {
            state.watch(review, &self.settings, scalars);
        }
    }

    fn has_reward_model(&self) -> bool {
        self.state.is_some()
    }

    fn gaming_warnings(&self) -> Vec<String> {
        self.state.iter().flat_map(|state| state.warnings.values().cloned()).collect()
    }
}

impl State {
    /// Takes note of a fresh rollout, whose inputs must hold the previous action, and gives the
    /// weight that the learned reward has now.
    fn weigh(
        &mut self,
        model: &RewardModel,
        &Experience { rollout, squash, weights, .. }: &Experience,
        settings: &Settings,
        scalars: &mut Scalars,
    ) -> f32 {
        let scores = model.score(&features(model, rollout, squash));
        let learned = scores.rewards(settings);
        let moments = RunningMoments::of(&learned, 1);
        let spread = scores.means_and_spreads().map(|(_, spread)| f64::from(spread)).sum::<f64>()
            / learned.len() as f64;
        let mean = f64::from(moments.column(0).0);
        scalars.extend([(REWARD_TAG.into(), mean), (SPREAD_TAG.into(), spread)]);

        let mark = model.members[0].std.to_bits();
        if self.first_seen.is_none_or(|(seen, ..)| seen != mark) {
            (self.first_seen, self.gains) =
                (Some((mark, mean, spread)), (self.gains.0 + self.gains.1, 0.0));
        }
        self.gains.1 = self.first_seen.map_or(0.0, |(_, first, _)| mean - first);

        let size =
            rollout.rewards.iter().map(|reward| reward.abs()).sum::<f32>() / rollout.len() as f32;
        self.unit = self.unit.or((size > 0.0).then_some(size));
        let restraint = if settings.protect_task { self.task_loss / FULL_RESTRAINT } else { 0.0 };
        // With no task to fall back on, a doubtful model is still the best guess.
        let may_doubt = settings.doubt_weak_model && settings.task_reward_weight > 0.0;
        let trust = if may_doubt { f64::from(model.trust) } else { 1.0 };
        let least = self.baseline.as_ref().map_or(Measure::Success, Measure::of).least_share();
        let full_weight = settings.learned_reward_weight * weights.of_kind(Kind::Learned);
        let weight = full_weight * trust * (1.0 - restraint).max(least);
        scalars.insert("reward_model/trust".into(), model.trust.into());
        scalars.insert("reward_model/weight".into(), weight);
        weight as f32 * self.unit.unwrap_or(1.0)
    }

    /// Looks at an update's figures for the signs of gaming.
    fn watch(&mut self, review: &Review, settings: &Settings, scalars: &mut Scalars) {
        let recent = review.recent_episodes;
        let score = Score::of(recent)
            .filter(|score| score.episodes >= FEWEST_EPISODES.min(settings.score_window));
        if review.was_warming_up || self.baseline.is_none() {
            self.baseline.clone_from(&score);
        }
        let budget = if settings.kl_budget > 0.0 {
            settings.kl_budget
        } else {
            Settings::default().kl_budget
        };
        let mut signs = Vec::new();
        if let Some(divergence) = scalars
            .get(KL_TAG)
            .filter(|&&divergence| divergence > LEAST_KL_ALARM.max(KL_ALARM * budget))
        {
            signs.push(("kl", format!("it has moved far from where it started ({divergence:.1} nats a decision); turn kl_budget on, or lower it")));
        }
        if let Some((_, _, first)) = self.first_seen
            && let Some(spread) =
                scalars.get(SPREAD_TAG).filter(|&&spread| spread > SPREAD_ALARM * first.max(0.1))
        {
            signs.push(("spread", format!("it goes where the ensemble disagrees ({spread:.2}, up from {first:.2}); label its recent clips")));
        }
        // From scratch, a steep climb is only the task being learned.
        if self.gains.1 > CLIMB_ALARM && scalars.contains_key(KL_TAG) {
            signs.push(("climb", format!("it earns far more than the labelled clips did ({:.1} standard deviations more since the last labels); label its recent clips", self.gains.1)));
        }
        if let Some(before) = self.baseline.as_ref().filter(|_| settings.task_reward_weight > 0.0)
            && let Some((loss, words)) =
                score.and_then(|_| Measure::of(before).loss(before, recent))
        {
            self.task_loss = loss.max(Measure::of(before).loss_kept() * self.task_loss);
            if loss > TASK_ALARM && self.gains.0 + self.gains.1 > 0.0 {
                signs.push(("task", format!("the learned reward rose while {words}; lower learned_reward_weight, or roll back")));
            }
        }
        scalars.insert("reward_model/gaming_signs".into(), signs.len() as f64);
        for (kind, sign) in signs {
            self.warnings
                .entry(kind.into())
                .or_insert_with(|| format!("The policy may be gaming the reward model: {sign}."));
        }
    }
}

fn features(model: &RewardModel, rollout: &Rollout, squash: Squash) -> Vec<f32> {
    let (observation, space) = (model.spaces.observation.size(), &model.spaces.action);
    let width = rollout.inputs.len() / rollout.len();
    let mut actions = rollout.samples.clone();
    let mut rows = Vec::with_capacity(rollout.len() * model.network.inputs);
    let inputs = rollout.inputs.chunks_exact(width).zip(rollout.next_inputs.chunks_exact(width));
    for ((input, next), action) in inputs.zip(actions.chunks_exact_mut(space.size())) {
        squash.apply(space, action);
        let previous = &input[width - space.size()..];
        push_features(&mut rows, &input[..observation], previous, action, &next[..observation]);
    }
    rows
}
