//! What a trainer is sent, and what it reports.

use knack_data::channels::{Channels, Criterion};
use knack_data::evaluation::{EpisodeSample, Lengths};
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_infer::episode::Score;
use knack_infer::goal::GoalRule;
use knack_infer::policy::Policy;
use knack_taste::model::Taste;
use knack_taste::promise::TaskFloor;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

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
    pub reward_model: Option<Arc<Taste>>,
    pub task_floor: Option<TaskFloor>,
    /// Whether the agents play a rival that learns too.
    pub has_rival: bool,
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
    /// The policy that it started from, with the same inputs.
    pub baseline: Option<Arc<Policy>>,
    pub counters: Counters,
    /// Over the recent episodes.
    pub score: Option<Score>,
    pub lengths: Option<Lengths>,
    /// Of those that tell what the policy is worth: enough of them, on the whole task.
    pub sample: Option<EpisodeSample>,
    /// Of the last few of those, which lag least behind the policy.
    pub latest_sample: Option<EpisodeSample>,
    pub criterion: Criterion,
    pub has_learned_reward: bool,
    /// Whether that reward has been turned down, to keep the task.
    pub is_held_back: bool,
    /// See [`crate::reward_source::RewardSource::pace`].
    pub pace: f64,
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
