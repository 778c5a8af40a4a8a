//! The interface of a learning algorithm.

use crate::parallel::IsCancelled;
use anyhow::{Context, Result};
use dyn_clone::DynClone;
use knack_data::clip::Clip;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::goal::GoalRule;
use knack_infer::policy::Policy;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use serde::de::DeserializeOwned;
use std::any::Any;
use std::sync::Arc;

/// Gives the rewards of some transitions with the reward sources added.
pub type Rescore<'a> = &'a (dyn Fn(&Rollout) -> Vec<f32> + Sync);

/// What a learner gets for one update.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub rollout: &'a Rollout,
    /// The share of the run that came before the rollout.
    pub progress: f64,
    /// Whether steps were dropped just before it.
    pub follows_gap: bool,
    /// As the scene has it now. A game may change its tolerance as training goes on.
    pub goal: Option<&'a GoalRule>,
    /// To be applied to all transitions that are learned from, old ones too.
    pub rescore: Option<Rescore<'a>>,
    /// Whether a learned reward is among those.
    pub has_taste: bool,
    /// Whether the agents play a rival that learns too.
    pub has_rival: bool,
    /// See [`crate::reward_source::RewardSource::pace`].
    pub pace: f64,
    pub is_cancelled: IsCancelled<'a>,
}

impl<'a> Update<'a> {
    /// From the rollout alone, at the start of a run.
    pub fn of(rollout: &'a Rollout) -> Self {
        let is_cancelled = &|| false;
        Self {
            rollout,
            progress: 0.0,
            follows_gap: false,
            goal: None,
            rescore: None,
            has_taste: false,
            has_rival: false,
            pace: 1.0,
            is_cancelled,
        }
    }
}

/// Turns experience into a policy. It is cloned before each update, so keep large buffers shared.
pub trait Learner: Any + DynClone + Send {
    /// Gives the figures to log. Once it is cancelled it gives `None`, and may be half updated.
    fn update(&mut self, update: Update) -> Result<Option<Scalars>>;

    /// The policy as it is now, marked as having learned from `steps`.
    fn policy(&self, steps: u64) -> Policy;

    /// Takes the weights of `policy`, which has the shape that the settings give, and anchors to it.
    fn start_from(&mut self, policy: Arc<Policy>);

    /// Explores again, since this share of what it had learned no longer holds.
    fn loosen(&mut self, _loss: f64) {}

    /// The policy that it is anchored to.
    fn baseline(&self) -> Option<&Arc<Policy>>;

    fn add_demonstrations(&mut self, clips: &[Clip]) -> Result<()>;

    /// Adds all that a resumed run needs to a checkpoint.
    fn save<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<()>;

    fn load(&mut self, file: &TensorReader) -> Result<()>;

    /// Whether the actor still waits for the critic to learn what its play is worth.
    fn is_warming_up(&self) -> bool {
        false
    }

    /// What may keep it from learning.
    fn advice(&self) -> Vec<String> {
        Vec::new()
    }

    /// The share of decisions that are to be taken at random.
    fn random_action_rate(&self) -> f64 {
        0.0
    }

    /// The memory that its replay buffer takes for each transition.
    fn replay_bytes_per_step(&self) -> u64 {
        0
    }

    /// Hears the success rate of the recent episodes, after each update.
    fn review(&mut self, _success_rate: f64, _scalars: &mut Scalars) {}
}

dyn_clone::clone_trait_object!(Learner);

/// What a learner saved under `key`, which another learner's checkpoint lacks.
pub(crate) fn saved_state<T: DeserializeOwned>(
    file: &TensorReader,
    key: &str,
    settings: &Settings,
) -> Result<T> {
    file.field(key)?.with_context(|| {
        format!("setting algorithm is {} here, but the checkpoint is another's", settings.algorithm)
    })
}
