//! How a behaviour starts, when not from nothing on its own rewards.

use anyhow::{Result, ensure};
use knack_data::config::Config;
use knack_data::library::Library;
use knack_data::preferences::RewardModel;
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::Squash;
use knack_infer::policy::{Arrangement, Behavior, HeadKind, Policy};
use knack_learn::carry::{Changes, carry};
use knack_learn::shape;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct WarmStart {
    pub policy: Option<Arc<Policy>>,
    pub reward_model: Option<Arc<RewardModel>>,
    /// A reward model needs the previous action, and so does a policy that is to move smoothly.
    pub sees_previous_action: bool,
    /// For an off-policy learner's buffer.
    pub demonstrations: Option<Arc<Library>>,
    /// Win over the scene's settings, and lose to all others.
    pub defaults: Config,
    /// Whether the policy is to be fitted to an edited scene, and to adapt to it.
    pub is_carried: bool,
}

impl WarmStart {
    /// Fits the policy to the scene as it is now, if it is to be carried.
    pub(super) fn carry(
        &mut self,
        behavior: &Behavior,
        arrangements: &BTreeMap<String, Arrangement>,
    ) -> Result<Option<Changes>> {
        let Some(policy) = self.policy.as_mut().filter(|_| self.is_carried) else {
            return Ok(None);
        };
        let (carried, changes) = carry(policy, behavior, arrangements)?;
        *policy = Arc::new(carried);
        Ok(Some(changes))
    }

    pub(super) fn shape(&self, settings: Settings) -> Settings {
        let previous_action = settings.previous_action || self.sees_previous_action;
        let Some(policy) = &self.policy else { return Settings { previous_action, ..settings } };
        Settings {
            previous_action: previous_action || policy.layout.previous_action,
            algorithm: algorithm_for(policy, &settings),
            ..settings.shaped_like(policy).with_full_rollouts()
        }
    }

    /// Refuses network settings in `given` that the starting policy does not meet. Those of the scene
    /// are for training from nothing, so they only get the note that this gives.
    pub(super) fn check_network(
        &self,
        behavior: &str,
        scene: &Settings,
        given: &Config,
    ) -> Result<Option<String>> {
        let Some(policy) = &self.policy else { return Ok(None) };
        let asked = given.apply(behavior, &Settings::default().shaped_like(policy))?;
        shape::refuse(&shape::unmet(&asked, policy))?;
        let unmet = shape::unmet_changes(&given.apply(behavior, scene)?, policy);
        Ok((!unmet.is_empty()).then(|| {
            format!(
                "The starting policy keeps its network, so the agent's settings for that are not used: {}.",
                unmet.join(", and ")
            )
        }))
    }

    pub(super) fn check(&self, behavior: &Behavior, settings: &Settings) -> Result<()> {
        if let Some(policy) = &self.policy {
            behavior.spaces.check_matches(&policy.behavior.spaces, "the starting policy")?;
            ensure!(
                policy.squash == Squash::Tanh || !settings.is_off_policy(),
                "the starting policy clamps its actions, as imported PPO models do, and only PPO can go on from that; set algorithm to ppo"
            );
            let algorithm = settings.algorithm;
            ensure!(
                policy.head != HeadKind::Values || algorithm == Algorithm::Dqn,
                "the starting policy was trained by DQN, so it gives values, and {algorithm} needs probabilities; set algorithm to dqn"
            );
            ensure!(
                policy.head != HeadKind::Distribution || algorithm != Algorithm::Dqn,
                "the starting policy gives probabilities, and DQN needs values; set algorithm to auto"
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

/// Makes `auto` choose a learner that reads the outputs of `policy` as what they are.
fn algorithm_for(policy: &Policy, settings: &Settings) -> Algorithm {
    let usual = settings.resolved(&policy.behavior.spaces).algorithm;
    match (settings.algorithm, policy.head) {
        (Algorithm::Auto, HeadKind::Values) => Algorithm::Dqn,
        (Algorithm::Auto, HeadKind::Distribution) if usual == Algorithm::Dqn => Algorithm::Sac,
        (chosen, _) => chosen,
    }
}
