//! Gives a formula's rewards for rollouts, in which the steps of many agents are mixed.

use crate::model::Taste;
use crate::stretch::Stretch;
use knack_data::motion::POSE_SIZE;
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_infer::distribution::Squash;
use knack_infer::policy::Behavior;
use std::collections::BTreeMap;

/// One agent's latest steps.
#[derive(Clone, Default)]
struct History {
    observations: Vec<f32>,
    actions: Vec<f32>,
    poses: Vec<f32>,
    /// The rollout's rows of the last few steps, which have no reward yet.
    unscored: Vec<usize>,
}

/// It remembers enough of each agent for terms that look back past the start of a rollout.
#[derive(Clone)]
pub struct Scorer {
    behavior: Behavior,
    histories: BTreeMap<u64, History>,
    parts: usize,
}

impl Scorer {
    pub fn new(behavior: Behavior) -> Self {
        Self { behavior, histories: BTreeMap::new(), parts: 0 }
    }

    pub fn forget(&mut self) {
        self.histories.clear();
    }

    /// The rollout follows the last one, and its inputs end with the previous action.
    pub fn rewards(&mut self, taste: &Taste, rollout: &Rollout, squash: Squash) -> Vec<f32> {
        if std::mem::replace(&mut self.parts, taste.parts.len()) != self.parts {
            self.forget();
        }
        let (size, mut rewards) =
            (self.behavior.spaces.observation.size(), vec![0.0; rollout.len()]);
        let mut histories = std::mem::take(&mut self.histories);
        for (row, step) in rollout.transitions().enumerate() {
            let history = histories.entry(step.stream).or_default();
            if !history.observations.ends_with(&step.input[..size]) {
                self.score(taste, &mut std::mem::take(history), &mut rewards);
            }
            self.extend(history, &step, squash);
            history.unscored.push(row);
            if step.outcome != Outcome::Continued {
                self.score(taste, history, &mut rewards);
                histories.remove(&step.stream);
            }
        }
        histories.values_mut().for_each(|history| self.score(taste, history, &mut rewards));
        self.histories = histories;
        rewards
    }

    fn extend(&self, history: &mut History, step: &Transition, squash: Squash) {
        let (size, space) = (self.behavior.spaces.observation.size(), &self.behavior.spaces.action);
        let width = POSE_SIZE * self.parts;
        let still = vec![0.0; 2 * width];
        let (before, after) =
            if step.poses.len() == still.len() { step.poses } else { &still }.split_at(width);
        if history.actions.is_empty() {
            history.observations.extend(&step.input[..size]);
            history.actions.extend(&step.input[step.input.len() - space.size()..]);
            history.poses.extend(before);
        }
        history.observations.extend(&step.next_input[..size]);
        let start = history.actions.len();
        history.actions.extend(step.sample);
        squash.apply(space, &mut history.actions[start..]);
        history.poses.extend(after);
    }

    fn score(&self, taste: &Taste, history: &mut History, rewards: &mut [f32]) {
        let History { observations, actions, poses, unscored } = history;
        if unscored.is_empty() {
            return;
        }
        let stretch =
            Stretch { behavior: &self.behavior, observations, actions, parts: &taste.parts, poses };
        let (rows, of_steps) = (stretch.rows(), taste.formula.rewards(&stretch));
        unscored
            .drain(..)
            .rev()
            .zip(of_steps.iter().rev())
            .for_each(|(row, reward)| rewards[row] = *reward);
        let outdated = rows.saturating_sub(taste.formula.memory());
        for table in [observations, actions, poses] {
            table.drain(..outdated * (table.len() / rows));
        }
    }
}
