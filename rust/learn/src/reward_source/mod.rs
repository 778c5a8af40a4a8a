//! Rewards that Knack adds to those of the game. To add one, write its file and list it in [`all`].
//!
//! A source needs no setting. It can read `experience.weights.of_declared(NAME)` in `learn`, and stay
//! inactive while that is `None`. A `KnackRewardChannel` of that name then switches it on, and gives it
//! a weight and a schedule.

mod curiosity;
mod learned;
mod smoothness;

use anyhow::Result;
use dyn_clone::DynClone;
use knack_data::channels::Weights;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::distribution::Squash;
use knack_infer::episode::Episode;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use knack_taste::model::Taste;
use knack_taste::promise::TaskFloor;
use std::collections::VecDeque;
use std::sync::Arc;

/// The sources of one behaviour, in the order in which they change a reward.
pub fn all(behavior: &Behavior, settings: &Settings, seed: u64) -> Vec<Box<dyn RewardSource>> {
    let mut sources: Vec<Box<dyn RewardSource>> = Vec::new();
    if settings.smoothness > 0.0 {
        sources.push(Box::new(smoothness::Smoothness::new(behavior, settings)));
    }
    sources.push(Box::new(learned::LearnedReward::new(behavior, settings)));
    if settings.curiosity_weight > 0.0 {
        sources.push(Box::new(curiosity::Curiosity::new(behavior, settings, seed)));
    }
    sources
}

/// What a source is shown before each update.
pub struct Experience<'a> {
    /// The newest transitions, with the game's rewards already weighted.
    pub rollout: &'a Rollout,
    /// The share of the run that came before them.
    pub progress: f64,
    /// Of the scene's reward channels, at this point of the run.
    pub weights: &'a Weights,
    /// Turns the rollout's samples into actions.
    pub squash: Squash,
    pub reward_model: Option<&'a Arc<Taste>>,
    pub task_floor: Option<TaskFloor>,
}

/// What a source is shown after each update.
pub struct Review<'a> {
    pub recent_episodes: &'a VecDeque<Episode>,
    /// The rollout that the update learned from.
    pub rollout: &'a Rollout,
    /// Whether only the critic learned, so that the policy is still the one it started as.
    pub was_warming_up: bool,
}

/// How the task has gone since the last standing.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Sound,
    Doubtful,
    /// The learner is to go back to where it was sound.
    Lost,
}

/// A source is cloned before each update, and the clone takes its place if the update fails.
pub trait RewardSource: DynClone + Send + Sync {
    /// Takes in new experience, and adds any figures to log to `scalars`.
    fn learn(&mut self, _experience: &Experience, _scalars: &mut Scalars) -> Result<()> {
        Ok(())
    }

    /// Changes `rewards`, one for each of `steps`. For an off-policy learner these are a minibatch
    /// from the replay buffer, in no order and with no streams, payments or episodes.
    fn score(&self, steps: &Rollout, rewards: &mut [f32]);

    /// Adds what it has learned to a checkpoint, under names of its own.
    fn save<'a>(&'a self, _file: &mut TensorWriter<'a>) -> Result<()> {
        Ok(())
    }

    /// The checkpoint may be from a run that did not have this source.
    fn load(&mut self, _file: &TensorReader) -> Result<()> {
        Ok(())
    }

    /// While no source is active, rewards are not scored at all.
    fn is_active(&self) -> bool {
        true
    }

    /// `scalars` has all figures of the update.
    fn review(&mut self, _review: &Review, _scalars: &mut Scalars) {}

    /// Whether it has learned with a reward model, in this process or before a resume.
    fn has_reward_model(&self) -> bool {
        false
    }

    /// From 0 to 1. Below 1, PPO takes longer rollouts, and then smaller steps.
    fn pace(&self) -> f64 {
        1.0
    }

    /// Present if the last review came to one.
    fn standing(&self) -> Option<Standing> {
        None
    }

    /// Whether it has had to turn its reward down, to keep the task.
    fn is_held_back(&self) -> bool {
        false
    }

    /// The signs so far that the policy games it.
    fn gaming_warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

dyn_clone::clone_trait_object!(RewardSource);
