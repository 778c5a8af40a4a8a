//! How a behaviour starts, when not from nothing on its own rewards.

use super::defaults::{model_defaults, teaching_defaults, window_defaults};
use anyhow::{Result, anyhow, ensure};
use knack_data::config::Config;
use knack_data::library::Library;
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::Squash;
use knack_infer::policy::{Arrangement, Behavior, HeadKind, Policy};
use knack_infer::space::Spaces;
use knack_learn::carry::{Changes, carry};
use knack_learn::shape;
use knack_taste::model::Taste;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct WarmStart {
    pub policy: Option<Arc<Policy>>,
    pub reward_model: Option<Arc<Taste>>,
    /// A reward model needs the previous action, and so does a policy that is to move smoothly.
    pub sees_previous_action: bool,
    /// For an off-policy learner's buffer.
    pub demonstrations: Option<Arc<Library>>,
    /// Win over the scene's settings, and lose to all others.
    pub defaults: Config,
    /// Whether a taste is to be taught, for which some defaults are others.
    pub is_teaching: bool,
    /// Whether the policy is to be fitted to an edited scene, and to adapt to it.
    pub is_carried: bool,
}

impl WarmStart {
    /// Fits the policy to the scene as it is now, if it is to be carried.
    pub(super) fn carry(
        &mut self,
        behavior: &Behavior,
        arrangements: &BTreeMap<String, Arrangement>,
        gains_memory: bool,
    ) -> Result<Option<Changes>> {
        let Some(policy) = self.policy.as_mut().filter(|_| self.is_carried) else {
            return Ok(None);
        };
        let (carried, changes) = carry(policy, behavior, arrangements, gains_memory)?;
        *policy = Arc::new(carried);
        Ok(Some(changes))
    }

    /// The scene's settings with the defaults for its model and for teaching. `settings` are those that
    /// the run would have without these. `has_steady_rewards` is false with a taste or with teams.
    pub(super) fn base(
        &self,
        scene: &Settings,
        settings: &Settings,
        spaces: Option<&Spaces>,
        has_steady_rewards: bool,
    ) -> Result<Settings> {
        let Some(spaces) = spaces else { return Ok(scene.clone()) };
        let resolved = settings.resolved(spaces);
        let scene = model_defaults(scene, &resolved, spaces)?;
        let scene = window_defaults(&scene, &resolved, spaces, has_steady_rewards)?;
        if self.is_teaching {
            teaching_defaults(&scene, &resolved, self.policy.is_some())
        } else {
            Ok(scene)
        }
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
            let fit = behavior.spaces.check_matches(&policy.behavior.spaces, "the starting policy");
            fit.map_err(|error| {
                anyhow!("{error:#}; fit the policy to the scene with train --start-from")
            })?;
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
        self.reward_model
            .as_ref()
            .map_or(Ok(()), |it| it.check_fits(&behavior.spaces, "the reward model"))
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
