//! Who drives an agent, and on what terms.

use super::Agent;
use super::config::{AgentConfig, control_mode};
use crate::diagnostics;
use crate::pace::tick_rate;
use anyhow::{Result, anyhow, bail, ensure};
use godot::prelude::*;
use knack_data::replay::Hindsight;
use knack_data::settings::{Settings, given_noise};
use knack_infer::distribution::Squash;
use knack_infer::input::InputLayout;
use knack_infer::policy::Policy;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub struct LearnerId {
    pub run: u64,
    pub index: usize,
}

/// What an agent must know of its behaviour's learner.
#[derive(Clone)]
pub struct LearnerInfo {
    pub id: LearnerId,
    /// The channels that it knows, in order.
    pub(super) channels: Vec<GString>,
    pub(super) is_off_policy: bool,
    pub(super) hindsight: Hindsight,
    pub(super) gamma: f64,
    pub(crate) sees_teammates: bool,
    /// Whether a transition may end in a teammate's state. A memory does not go on there, and curiosity
    /// and a taste, which comes with the previous action, would take the change for a move.
    pub(super) may_hand_over: bool,
}

impl LearnerInfo {
    pub fn new<'a>(
        id: LearnerId,
        channels: impl Iterator<Item = &'a String>,
        settings: &Settings,
        seed: u64,
    ) -> Self {
        Self {
            id,
            channels: channels.map(GString::from).collect(),
            is_off_policy: settings.is_off_policy(),
            hindsight: Hindsight {
                strategy: settings.goal_strategy,
                goals: settings.hindsight_goals,
                seed,
            },
            gamma: settings.gamma,
            may_hand_over: !(settings.memory || settings.previous_action)
                && settings.curiosity_weight == 0.0,
            sees_teammates: settings.team_critic && !settings.is_off_policy(),
        }
    }
}

/// Equal only to itself, which is all that batching needs to know.
#[derive(Clone)]
pub struct SharedPolicy(pub Arc<Policy>);

impl PartialEq for SharedPolicy {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone)]
pub enum Driver {
    Manual,
    /// By the audit's script.
    Scripted,
    /// By a trainer in another process.
    Remote,
    /// With this much action noise.
    Fixed(SharedPolicy, f32),
    /// Explores with the learner's newest policy. The one given here is a fallback.
    Learner(LearnerId, SharedPolicy),
}

impl PartialEq for Driver {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(a, x), Self::Fixed(b, y)) => a == b && x == y,
            (Self::Learner(a, _), Self::Learner(b, _)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Driver {
    pub fn playing(policy: Arc<Policy>) -> Self {
        let noise = policy.play.noise;
        Self::Fixed(SharedPolicy(policy), noise)
    }

    pub fn policy(&self) -> Option<&Policy> {
        match self {
            Self::Fixed(policy, _) | Self::Learner(_, policy) => Some(&policy.0),
            Self::Manual | Self::Scripted | Self::Remote => None,
        }
    }

    /// Whatever the noise.
    pub(super) fn has_same_policy(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(own, _), Self::Fixed(other, _)) => own == other,
            _ => self == other,
        }
    }

    pub fn squash(&self) -> Squash {
        self.policy().map(|policy| policy.squash).unwrap_or_default()
    }
}

/// A mode fills this in for each agent. It holds until the mode or the agent's properties change.
#[derive(Clone)]
pub struct Assignment {
    pub driver: Driver,
    /// That of its behaviour in the training run, whoever drives.
    pub learner: Option<LearnerInfo>,
    pub layout: InputLayout,
    pub decision_period: u32,
    pub max_episode_steps: u64,
    /// With this seed, a fixed policy plays with correlated noise, so that its clips differ.
    pub variety: Option<u64>,
    /// In place of a fixed policy's own.
    pub action_noise: Option<f32>,
    /// In place of the `HerGoalEnv`'s own.
    pub goal_tolerance: Option<f32>,
    /// In place of the `KnackGameplay`'s own, as is `style`.
    pub skill: Option<f32>,
    pub style: Option<f32>,
    /// False in a game that keeps resets out.
    pub(crate) has_resets: bool,
    /// What it was made for.
    pub config: AgentConfig,
    /// Whether a command is running.
    pub(super) is_commanded: bool,
    /// Which mode made it, and at which of its revisions.
    pub(crate) revision: (u64, u64),
}

impl Assignment {
    pub(crate) fn manual(
        config: AgentConfig,
        is_commanded: bool,
        revision: (u64, u64),
    ) -> Result<Self> {
        let modes = control_mode::AUTO..=control_mode::MANUAL;
        ensure!(
            modes.contains(&config.control_mode),
            "control_mode is {}, which is no mode",
            config.control_mode
        );
        let out_of_range =
            |name: &str, value: i64| anyhow!("{name} is {value}, which is out of range");
        let AgentConfig { decision_period, max_episode_steps, .. } = config;
        Ok(Self {
            driver: Driver::Manual,
            learner: None,
            layout: InputLayout::default(),
            decision_period: decision_period
                .try_into()
                .map_err(|_| out_of_range("decision_period", decision_period))?,
            max_episode_steps: max_episode_steps
                .try_into()
                .map_err(|_| out_of_range("max_episode_steps", max_episode_steps))?,
            variety: None,
            action_noise: None,
            goal_tolerance: None,
            skill: None,
            style: None,
            has_resets: true,
            config,
            is_commanded,
            revision,
        })
    }

    /// Gives a fixed policy the noise that the mode, or else the agent's settings, ask for.
    pub(crate) fn apply_noise(&mut self) -> Result<()> {
        let Driver::Fixed(_, noise) = &mut self.driver else { return Ok(()) };
        let mut own = None;
        if let Some(settings) = &self.config.settings {
            let level = settings.get("action_noise").try_to().unwrap_or(-1.0);
            ensure!(level <= 1.0, "action_noise is {level}, and must be a number up to 1");
            own = given_noise(level, settings.get("sample_actions").booleanize());
        }
        *noise = self.action_noise.or(own).unwrap_or(*noise);
        Ok(())
    }

    pub fn playing(&self, policy: Arc<Policy>) -> Self {
        // Whether the game asks for decisions is not the policy's to change.
        let (here, there) = (self.decision_period, policy.behavior.decision_period);
        let decision_period = if here == 0 || there == 0 { here } else { there };
        Self {
            layout: policy.layout,
            decision_period,
            driver: Driver::playing(policy),
            ..self.clone()
        }
    }

    pub(crate) fn by_hand(&self) -> Self {
        Self { driver: Driver::Manual, ..self.clone() }
    }

    /// Its learner, if that is who drives.
    pub(crate) fn driving_learner(&self) -> Option<&LearnerInfo> {
        self.learner.as_ref().filter(|_| matches!(self.driver, Driver::Learner(..)))
    }

    /// Plays the agent's `trained_policy`, if its `control_mode` uses one.
    pub fn take_own_policy(&mut self, agent: &Agent) -> Result<()> {
        let warn = |text| diagnostics::warn(Some(&agent.path), text);
        match (self.config.control_mode, self.config.policy.clone()) {
            (control_mode::MANUAL, _) => {}
            (_, Some(resource)) => {
                let path = resource.get_path();
                let source = if path.is_empty() {
                    "trained_policy".into()
                } else {
                    format!("trained_policy {path}")
                };
                let policy =
                    resource.bind().policy().map_err(|problem| anyhow!("{source}: {problem}"))?;
                self.take_policy(agent, policy, &source)?;
            }
            (control_mode::INFER, None) => {
                bail!("control_mode is Infer, but trained_policy is empty")
            }
            (_, None) if agent.has_manual_action() => {}
            (_, None) if agent.is_adopted() && self.is_commanded => {}
            (_, None) if agent.is_adopted() => warn(format!(
                "KnackSync has no policy for its policy_name \"{}\", so a person plays it",
                self.config.behavior
            )),
            (_, None) => {
                warn("it has no trained_policy and is not training, so it does nothing".into())
            }
        }
        Ok(())
    }

    /// `source` names the policy in messages.
    pub fn take_policy(&mut self, agent: &Agent, policy: Arc<Policy>, source: &str) -> Result<()> {
        let warn = |text| diagnostics::warn(Some(&agent.path), text);
        let trained = &policy.behavior;
        let in_order = match agent.hooks()?.attached.has_joints() {
            true => policy.history.check_order_of_actions(&agent.arrangements()?),
            false => Ok(()),
        };
        agent.spaces()?.check_matches(&trained.spaces, "the policy").and(in_order).map_err(
            |error| anyhow!("{source} does not fit: {error}; train on from it with --start-from"),
        )?;
        let (here, there) = (self.decision_period, trained.decision_period);
        *self = self.playing(policy.clone());
        if here != there {
            let used = self.decision_period;
            warn(format!(
                "decision_period is {here}, but {source} was trained at {there}; using {used}"
            ));
        }
        let (here, there) = (tick_rate(), trained.tick_rate);
        if here != there && self.decision_period > 0 {
            warn(format!(
                "physics runs at {here} ticks a second, but {source} was trained at {there}"
            ));
        }
        Ok(())
    }
}
