//! How a behaviour starts, when not from nothing on its own rewards.

use anyhow::{Result, ensure};
use knack_core::config::Config;
use knack_core::distribution::Squash;
use knack_core::library::Library;
use knack_core::policy::{Behavior, Policy};
use knack_core::preferences::RewardModel;
use knack_core::settings::Settings;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Origin {
    pub policy: Option<Arc<Policy>>,
    pub reward_model: Option<Arc<RewardModel>>,
    /// A reward model needs the previous action, and so does a policy that is to move smoothly.
    pub sees_previous_action: bool,
    /// For an off-policy learner's buffer.
    pub demonstrations: Option<Arc<Library>>,
    /// Win over the scene's settings, and lose to all others.
    pub defaults: Config,
}

impl Origin {
    pub(super) fn starting_policy(&self) -> Option<Arc<Policy>> {
        let policy = self.policy.as_ref()?;
        Some(if self.sees_previous_action {
            Arc::new(policy.with_previous_action())
        } else {
            policy.clone()
        })
    }

    pub(super) fn shape(&self, settings: Settings) -> Settings {
        let settings = self
            .policy
            .as_ref()
            .map_or(settings.clone(), |policy| settings.shaped_like(policy).with_full_rollouts());
        Settings {
            previous_action: settings.previous_action || self.sees_previous_action,
            ..settings
        }
    }

    pub(super) fn check(&self, behavior: &Behavior, settings: &Settings) -> Result<()> {
        if let Some(policy) = &self.policy {
            behavior.spaces.check_matches(&policy.behavior.spaces, "the starting policy")?;
            ensure!(
                policy.squash == Squash::Tanh || !settings.is_off_policy(),
                "the starting policy clamps its actions, as imported PPO models do, and only PPO can go on from that; set algorithm to ppo"
            );
            let (here, there) = (behavior.decision_period, policy.behavior.decision_period);
            ensure!(
                here == there,
                "decision_period is {here} here but {there} in the starting policy"
            );
        }
        self.reward_model.as_ref().map_or(Ok(()), |model| {
            behavior.spaces.check_matches(&model.spaces, "the reward model")
        })
    }
}
