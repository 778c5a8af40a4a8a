//! One agent's way through its episodes. It knows nothing of the session, which calls its stages in
//! turn and hands the [`Event`]s that they return to the mode.
//!
//! Scripts call back into their agent from every hook and signal, so `state` is never borrowed
//! across one, and the phase is checked again afterwards.

mod adopted;
mod assignment;
mod attached_nodes;
mod cameras;
mod clock;
mod config;
mod control;
mod controller;
mod decision;
mod ending;
mod event;
mod external;
mod gameplay;
mod goal;
mod hex_images;
mod hooks;
mod late_touch;
mod ledger;
mod report;
mod resetting;
mod reward_term;
mod rewards;
mod team;
mod transition;
mod view;

pub use assignment::{Assignment, Driver, LearnerId, LearnerInfo, SharedPolicy};
pub use clock::Clock;
pub use config::{AgentConfig, control_mode};
pub use event::{EpisodeEnd, Event};
pub use reward_term::{RewardTerm, Timing, Verifier};
pub use team::Seat;
pub use view::{AgentView, Boundary};

pub(crate) use adopted::read_controllers;
pub(crate) use controller::{Controller, ControllerMode};
pub(crate) use gameplay::Gameplay;
pub(crate) use hooks::{DOES_NOTHING, SEES_NOTHING};
pub(crate) use team::TeamAccount;

use crate::codec::NotFinite;
use crate::script_errors::Awaiting;
use crate::{diagnostics, engine};
use anyhow::{Context, Result, bail, ensure};
use decision::Decision;
use godot::prelude::*;
use hooks::Hooks;
use knack_data::rollout::Outcome;
use knack_data::variety::CorrelatedNoise;
use knack_infer::episode::{Episode, MAX_CHANNELS};
use knack_infer::policy::{Arrangement, Behavior};
use knack_infer::skill::Handicap;
use knack_infer::space::Spaces;
use ledger::Ledger;
use rewards::RewardNodes;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    AwaitingReset,
    /// `_reset` has come to an `await`.
    Resetting,
    /// The tick after `_reset`, in which physics catches up.
    Settling,
    Running,
    /// Rewards still count until `tick` is past.
    Over {
        outcome: Outcome,
        success: bool,
        tick: u64,
    },
    /// The node has left the tree.
    Gone,
}

#[derive(Default)]
struct State {
    ticks_to_decision: u32,
    is_requested: bool,
    /// Kept from one decision to the next for as long as it holds.
    assignment: Option<Rc<Assignment>>,
    /// The latest one.
    observation: Vec<f32>,
    /// The decision that rewards go to, once the episode has one.
    last: Decision,
    /// The one being made in this tick.
    next: Decision,
    /// Present once a policy with a memory has decided in this episode.
    memory: Option<decision::Memory>,
    /// Present once it has played with variety.
    noise: Option<CorrelatedNoise>,
    /// Present in an episode that it plays with less than its full skill.
    handicap: Option<Handicap>,
    /// Since the last decision.
    reward: f64,
    /// What the decision before earned.
    last_reward: f64,
    channels: Vec<(GString, f64)>,
    ledger: Ledger,
    /// The seed of the episode's reset, where it was given one.
    start: Option<u64>,
    length: u64,
    goal: goal::GoalState,
    controller: adopted::ControllerState,
    /// Whether `next` lacks only the action of a trainer in another process.
    awaits_trainer: bool,
    /// Whether a learner has shared the episode with any driver but the game itself.
    is_shared: bool,
    interrupted: Option<transition::Interrupted>,
    /// What is allowed in the last state, where a learner needs that.
    final_mask: Option<Vec<bool>>,
    resetting: Option<Awaiting>,
}

impl State {
    /// As it stands.
    fn episode(&self, truncated: bool, success: bool) -> Episode {
        let channels = self.channels.iter().map(|(name, sum)| (name.to_string(), *sum)).collect();
        let violations = self.ledger.violations.clone();
        Episode { channels, length: self.length, success, truncated, violations }
    }

    fn add_to_channel(&mut self, amount: f64, channel: GString) -> Result<()> {
        if let Some((_, sum)) = self.channels.iter_mut().find(|(name, _)| *name == channel) {
            *sum += amount;
        } else {
            ensure!(
                self.channels.len() < MAX_CHANNELS,
                "there are more than {MAX_CHANNELS} channels"
            );
            self.channels.push((channel, amount));
        }
        Ok(())
    }
}

pub struct Agent {
    pub id: u64,
    /// Its `RLAgent`.
    pub node: Gd<Node>,
    read_config: Box<dyn Fn() -> AgentConfig>,
    clock: Rc<Clock>,
    /// Kept, because messages may come after the node is freed.
    pub path: String,
    /// The node of Godot RL Agents that it stands in for.
    controller: Option<Controller>,
    phase: Cell<Phase>,
    state: RefCell<State>,
    hooks: OnceCell<Hooks>,
    reward_nodes: RewardNodes,
    /// The buffer for the next observation, absent while `_observe` runs.
    spare_observation: Cell<Option<Vec<f32>>>,
    /// After a fault the agent rests until its properties change or a new run starts.
    halted: RefCell<Option<AgentConfig>>,
    gameplay: RefCell<Rc<Gameplay>>,
    /// Whether it has started an episode.
    has_begun: Cell<bool>,
    is_holding: Cell<bool>,
    has_faulted: Cell<bool>,
    has_new_driver: Cell<bool>,
    /// The last tick of an episode that waits for physics to report it.
    last_tick: Cell<Option<u64>>,
    is_on_team: Cell<bool>,
    seat: RefCell<Option<Seat>>,
    /// Of its observation, once a teammate's critic has asked for them.
    plain_columns: OnceCell<Vec<usize>>,
}

impl Agent {
    pub(crate) fn new(
        (id, clock): (u64, Rc<Clock>),
        node: Gd<Node>,
        read_config: impl Fn() -> AgentConfig + 'static,
        controller: Option<Controller>,
        needs_reset: bool,
    ) -> Self {
        let known_as = controller.as_ref().and_then(|controller| controller.link().in_tree());
        Self {
            id,
            path: known_as.as_ref().unwrap_or(&node).get_path().to_string(),
            node,
            read_config: Box::new(read_config),
            clock,
            controller,
            phase: Cell::new(if needs_reset { Phase::AwaitingReset } else { Phase::Settling }),
            state: RefCell::default(),
            hooks: OnceCell::new(),
            reward_nodes: RewardNodes::default(),
            spare_observation: Cell::new(Some(Vec::new())),
            halted: RefCell::new(None),
            gameplay: RefCell::default(),
            has_begun: Cell::new(!needs_reset),
            is_holding: Cell::new(false),
            has_faulted: Cell::new(false),
            has_new_driver: Cell::new(false),
            last_tick: Cell::new(None),
            is_on_team: Cell::new(false),
            seat: RefCell::new(None),
            plain_columns: OnceCell::new(),
        }
    }

    pub fn is_gone(&self) -> bool {
        self.phase.get() == Phase::Gone
    }

    pub fn is_running(&self) -> bool {
        self.phase.get() == Phase::Running
    }

    pub(crate) fn is_mid_episode(&self) -> bool {
        matches!(self.phase.get(), Phase::Settling | Phase::Running)
    }

    /// Only for an agent that is not gone.
    pub fn config(&self) -> AgentConfig {
        (self.read_config)()
    }

    pub fn spaces(&self) -> Result<Spaces> {
        self.hooks()?.spaces()
    }

    /// Known from the first observation on.
    pub fn behavior(&self) -> Result<Behavior> {
        let AgentConfig { behavior, decision_period, .. } = self.config();
        Ok(Behavior {
            name: behavior.to_string(),
            spaces: self.spaces()?,
            decision_period: decision_period.try_into().unwrap_or(0),
            tick_rate: crate::pace::tick_rate(),
        })
    }

    pub fn action_order(&self, is_sorted: bool) -> Result<Vec<String>> {
        Ok(self.hooks()?.actions.order(is_sorted))
    }

    /// The observation's parts, as messages name them, and their columns.
    pub fn observed_parts(&self) -> Result<Vec<(String, std::ops::Range<usize>)>> {
        Ok(self.hooks()?.observed_parts())
    }

    /// What the values of its sensors mean, by part.
    pub fn arrangements(&self) -> Result<BTreeMap<String, Arrangement>> {
        Ok(self.hooks()?.attached.arrangements())
    }

    pub fn has_manual_action(&self) -> bool {
        self.hooks.get().is_some_and(Hooks::has_manual_action)
    }

    /// A pause of the whole tree switches no agent off.
    pub fn is_switched_on(&self) -> bool {
        self.node.can_process() || engine::is_paused()
    }

    /// Whether it takes part in this tick.
    pub fn is_active(&self) -> bool {
        if self.is_gone() {
            return false;
        }
        let mut halted = self.halted.borrow_mut();
        halted.take_if(|config| *config != self.config());
        halted.is_none() && self.node.can_process()
    }

    /// Lets it try again after a fault.
    pub fn resume(&self) {
        self.halted.take();
    }

    /// Its episode so far, as if that were cut short now.
    pub fn episode_so_far(&self) -> Episode {
        self.state.borrow().episode(true, false)
    }

    /// Runs one stage of the tick, and reports its fault.
    pub fn attempt<T>(&self, stage: impl FnOnce(&Self) -> Result<T>) -> Option<T> {
        if self.is_gone() || self.halted.borrow().is_some() {
            return None;
        }
        let error = match stage(self) {
            Ok(result) => return Some(result),
            Err(error) => error,
        };
        // What a hook returns, or trips over, after freeing its own node is no fault.
        if !self.is_gone() {
            self.has_faulted.set(true);
            if !error.is::<NotFinite>() {
                self.halted.replace(Some(self.config()));
            }
            diagnostics::report_fault(Some(&self.path), &error);
        }
        None
    }

    fn hooks(&self) -> Result<&Hooks> {
        if let Some(hooks) = self.hooks.get() {
            return Ok(hooks);
        }
        let hooks = match &self.controller {
            Some(controller) => Hooks::of_controller(controller)?,
            None => Hooks::of(&self.node, self.done_action())?,
        };
        Ok(self.hooks.get_or_init(|| hooks))
    }

    /// Whether its episode has begun, and is not closed yet.
    pub(crate) fn is_earning(&self) -> bool {
        matches!(self.phase.get(), Phase::Running | Phase::Over { .. })
    }

    pub(crate) fn add_reward(&self, amount: f64, channel: GString) {
        if !self.awaits_late_touches() {
            self.attempt(|agent| agent.pay(amount, channel).context("add_reward"));
        }
    }

    /// Where `amount` is the change of a potential, `potential` is that now; else it is 0.
    /// No teammate gets any of it.
    pub fn pay_alone(&self, amount: f64, potential: f64, channel: GString) -> Result<()> {
        if !self.is_earning() {
            return Ok(());
        }
        let state = &mut *self.state.borrow_mut();
        if !((state.reward + amount + potential) as f32).is_finite() {
            bail!(NotFinite(format!("the reward in channel \"{channel}\" is {amount:?}")));
        }
        state.reward += amount;
        state.ledger.note(&channel, amount, potential);
        state.add_to_channel(amount, channel)
    }

    pub(crate) fn request_decision(&self) {
        self.state.borrow_mut().is_requested = true;
    }

    fn observe(&self) -> Result<()> {
        // Called from within `_observe`: what that returns will be the observation.
        let Some(mut buffer) = self.spare_observation.take() else { return Ok(()) };
        let result = self.hooks().and_then(|hooks| hooks.observe(&mut buffer));
        if result.is_ok() {
            std::mem::swap(&mut self.state.borrow_mut().observation, &mut buffer);
        }
        self.spare_observation.set(Some(buffer));
        result
    }

    /// The first stage of a tick: observes if a decision is due, and says whether one is.
    pub(crate) fn observe_if_due(&self) -> Result<bool> {
        match self.phase.get() {
            Phase::Resetting => {
                if self.state.borrow_mut().resetting.take_if(|it| it.is_done()).is_some() {
                    self.phase.set(Phase::Settling);
                }
                return Ok(false);
            }
            Phase::Settling if self.is_adopted() && !self.has_waited_for_reset() => {
                return Ok(false);
            }
            Phase::Settling => {
                self.phase.set(Phase::Running);
                self.begin_rewards()?;
                self.state.borrow_mut().ticks_to_decision =
                    u32::from(self.config().decision_period != 0);
            }
            Phase::Running => {}
            _ => return Ok(false),
        }
        if self.is_suspended() {
            self.decide_soon();
            return Ok(false);
        }
        let is_due = {
            let state = &mut *self.state.borrow_mut();
            let period_is_up = state.ticks_to_decision == 1;
            // It stays at 1 until a decision is made, and at 0 for decisions on request.
            state.ticks_to_decision -= u32::from(state.ticks_to_decision > 1);
            period_is_up || state.is_requested
        };
        if is_due {
            self.review_decision()?;
        }
        if is_due && self.is_running() && !self.is_adopted() {
            self.observe()?;
        }
        Ok(is_due && self.is_running())
    }
}
