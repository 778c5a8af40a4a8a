//! The learned reward of each step: of a fresh rollout, or of a draw from the replay buffer.
//!
//! A formula looks back in time, which a draw cannot. So its rewards are worked out as the steps come
//! in, and again for all that are kept whenever the formula changes.

use crate::reward_source::Experience;
use knack_data::preferences::{RewardModel, push_features};
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use knack_infer::distribution::Squash;
use knack_infer::policy::Behavior;
use knack_taste::model::Taste;
use knack_taste::scorer::Scorer;
use std::collections::VecDeque;
use std::sync::Arc;

/// Older steps in a replay buffer get the mean reward of the others.
const MOST_KEPT_STEPS: u32 = 200_000;

#[derive(Clone)]
struct Chunk {
    /// The serial number of its first step.
    first: u32,
    rollout: Arc<Rollout>,
    rewards: Arc<[f32]>,
}

#[derive(Clone)]
pub struct Scores {
    settings: Settings,
    scorer: Scorer,
    taste: Option<Arc<Taste>>,
    squash: Squash,
    /// Oldest first. For a learner with no replay buffer, only the latest.
    chunks: VecDeque<Chunk>,
    steps: u32,
}

impl Scores {
    pub fn new(behavior: &Behavior, settings: &Settings) -> Self {
        let (taste, squash, chunks) = Default::default();
        Self {
            settings: settings.clone(),
            scorer: Scorer::new(behavior.clone()),
            taste,
            squash,
            chunks,
            steps: 0,
        }
    }

    pub fn has_ensemble(&self) -> bool {
        self.taste.as_ref().is_some_and(|taste| taste.ensemble.is_some())
    }

    /// Call with every rollout, since steps are numbered as the replay buffer numbers them.
    pub fn take_in(&mut self, &Experience { rollout, reward_model, squash, .. }: &Experience) {
        let first = self.steps;
        self.steps = first.wrapping_add(rollout.len() as u32);
        let earlier = std::mem::replace(&mut self.taste, reward_model.cloned());
        let Some(taste) = reward_model else { return };
        self.squash = squash;
        let is_off_policy = self.settings.is_off_policy();
        while self
            .chunks
            .pop_front_if(|it| !is_off_policy || first.wrapping_sub(it.first) > MOST_KEPT_STEPS)
            .is_some()
        {}
        if is_off_policy && earlier.is_some_and(|earlier| !Arc::ptr_eq(&earlier, taste)) {
            self.scorer.forget();
            for chunk in &mut self.chunks {
                chunk.rewards = self.scorer.rewards(taste, &chunk.rollout, squash).into();
            }
        }
        let rewards = self.scorer.rewards(taste, rollout, squash).into();
        let rollout = Arc::new(if is_off_policy { rollout.clone() } else { Rollout::default() });
        self.chunks.push_back(Chunk { first, rollout, rewards });
    }

    /// `steps` are the latest rollout, or a draw. Gives their rewards, and the ensemble's mean spread.
    pub fn of(&self, steps: &Rollout) -> (Vec<f32>, f64) {
        let mut rewards = match self.chunks.back() {
            Some(latest) if steps.serials.is_empty() => latest.rewards.to_vec(),
            _ => self.of_draw(&steps.serials),
        };
        let Some((ensemble, weight)) =
            self.taste.as_ref().and_then(|taste| taste.ensemble.as_ref())
        else {
            return (rewards, 0.0);
        };
        let scores = ensemble.score(&features(ensemble, steps, self.squash));
        rewards
            .iter_mut()
            .zip(scores.rewards(&self.settings))
            .for_each(|(sum, reward)| *sum += weight * reward);
        let spread: f64 = scores.means_and_spreads().map(|(_, spread)| f64::from(spread)).sum();
        (rewards, spread / steps.len() as f64)
    }

    fn of_draw(&self, serials: &[Option<u32>]) -> Vec<f32> {
        let look_up = |serial: u32| {
            let chunk = &self.chunks
                [self.chunks.partition_point(|it| it.first <= serial).checked_sub(1)?];
            chunk.rewards.get((serial - chunk.first) as usize).copied()
        };
        let rewards: Vec<_> = serials.iter().map(|serial| look_up((*serial)?)).collect();
        let known = || rewards.iter().flatten();
        let mean = known().sum::<f32>() / known().count().max(1) as f32;
        rewards.iter().map(|reward| reward.unwrap_or(mean)).collect()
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
