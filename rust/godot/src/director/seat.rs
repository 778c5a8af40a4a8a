//! Who drives an agent, and on what terms.

use crate::agent::{Agent, RLAgent, Wiring};
use crate::pace::tick_rate;
use anyhow::{Context, Result, anyhow, bail, ensure};
use godot::prelude::*;
use knack_data::settings::given_noise;
use knack_infer::distribution::Squash;
use knack_infer::input::InputLayout;
use knack_infer::policy::Policy;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub struct LaneId {
    pub run: u64,
    pub index: usize,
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
    /// Explores with the lane's newest policy. The one given here is a fallback.
    Learner(LaneId, SharedPolicy),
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

    pub fn squash(&self) -> Squash {
        self.policy().map(|policy| policy.squash).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Seat {
    pub driver: Driver,
    /// That of its behaviour in the training run, whoever drives.
    pub lane: Option<LaneId>,
    pub layout: InputLayout,
    pub decision_period: u32,
    pub max_episode_steps: u64,
    pub is_evaluated: bool,
    /// The channels that its learner knows, in order.
    pub channels: Vec<GString>,
    /// With this seed, a fixed policy is played in many manners.
    pub variety: Option<u64>,
    /// What the seat was made for.
    pub wiring: Wiring,
    pub(super) epoch: u64,
}

impl Seat {
    pub(super) fn manual(wiring: Wiring, epoch: u64) -> Result<Self> {
        let modes = RLAgent::CONTROL_AUTO..=RLAgent::CONTROL_MANUAL;
        ensure!(
            modes.contains(&wiring.control_mode),
            "control_mode is {}, which is no mode",
            wiring.control_mode
        );
        let out_of_range =
            |name: &str, value: i64| anyhow!("{name} is {value}, which is out of range");
        let Wiring { decision_period, max_episode_steps, .. } = wiring;
        Ok(Self {
            driver: Driver::Manual,
            lane: None,
            layout: InputLayout::default(),
            decision_period: decision_period
                .try_into()
                .map_err(|_| out_of_range("decision_period", decision_period))?,
            max_episode_steps: max_episode_steps
                .try_into()
                .map_err(|_| out_of_range("max_episode_steps", max_episode_steps))?,
            is_evaluated: false,
            channels: Vec::new(),
            variety: None,
            wiring,
            epoch,
        })
    }

    /// Gives a fixed policy the noise that the command, or else the agent's settings, ask for.
    pub(super) fn set_noise(&mut self, ordered: Option<f32>) -> Result<()> {
        let Driver::Fixed(_, noise) = &mut self.driver else { return Ok(()) };
        let mut own = None;
        if let Some(settings) = &self.wiring.settings {
            let level = settings.get("action_noise").try_to().unwrap_or(-1.0);
            ensure!(level <= 1.0, "action_noise is {level}, and must be a number up to 1");
            own = given_noise(level, settings.get("sample_actions").booleanize());
        }
        *noise = ordered.or(own).unwrap_or(*noise);
        Ok(())
    }

    pub fn playing(&self, policy: Arc<Policy>) -> Self {
        Self { driver: Driver::playing(policy), ..self.clone() }
    }

    pub fn learning_lane(&self) -> Option<LaneId> {
        match self.driver {
            Driver::Learner(lane, _) => Some(lane),
            _ => None,
        }
    }

    /// Outside any command: the agent's `trained_policy`, if its mode uses one.
    pub(super) fn take_own_policy(
        &mut self,
        agent: &Agent,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        match (self.wiring.control_mode, self.wiring.policy.clone()) {
            (RLAgent::CONTROL_MANUAL, _) => {}
            (_, Some(resource)) => {
                let path = resource.get_path();
                let source = if path.is_empty() {
                    "trained_policy".into()
                } else {
                    format!("trained_policy {path}")
                };
                let policy =
                    resource.bind().policy().map_err(|problem| anyhow!("{source}: {problem}"))?;
                self.take_policy(agent, policy, &source, warnings)?;
            }
            (RLAgent::CONTROL_INFER, None) => {
                bail!("control_mode is Infer, but trained_policy is empty")
            }
            (_, None) if agent.has_manual_action() => {}
            (_, None) if agent.is_adopted() && crate::command::is_given() => {}
            (_, None) if agent.is_adopted() => warnings.push(format!(
                "KnackSync has no policy for its policy_name \"{}\", so a person plays it",
                self.wiring.behavior
            )),
            (_, None) => warnings
                .push("it has no trained_policy and is not training, so it does nothing".into()),
        }
        Ok(())
    }

    pub(super) fn take_policy(
        &mut self,
        agent: &Agent,
        policy: Arc<Policy>,
        source: &str,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let trained = &policy.behavior;
        agent
            .spaces()?
            .check_matches(&trained.spaces, "the policy")
            .with_context(|| format!("{source} does not fit"))?;
        let (here, there) = (self.decision_period, trained.decision_period);
        if here != there {
            // Whether the game asks for decisions is not the policy's to change.
            self.decision_period = if here == 0 || there == 0 { here } else { there };
            let used = self.decision_period;
            warnings.push(format!(
                "decision_period is {here}, but {source} was trained at {there}; using {used}"
            ));
        }
        let (here, there) = (tick_rate(), trained.tick_rate);
        if here != there && self.decision_period > 0 {
            warnings.push(format!(
                "physics runs at {here} ticks a second, but {source} was trained at {there}"
            ));
        }
        self.layout = policy.layout;
        self.driver = Driver::playing(policy);
        Ok(())
    }
}
