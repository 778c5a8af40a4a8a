//! One agent's way through its episodes.
//!
//! Scripts call back into their agent from every hook and signal, so `state` is never borrowed
//! across one, and the phase is checked again afterwards.

mod action;
mod adopted;
mod control;
mod decision;
mod ending;
mod equipment;
mod hooks;
mod late_touch;
mod ledger;
mod members;
mod moment;
mod node;
mod observation;
mod pursuit;
mod report;
mod served;
mod transition;
mod trial;
mod warnings;

pub use action::ActionCodec;
pub use adopted::read_controllers;
pub use moment::{Boundary, Moment};
pub use node::RLAgent;
pub use observation::{name_of, named_parts, numbers};

use crate::director::{self, Seat};
use crate::resources::{KnackPolicy, KnackSettings};
use crate::script_errors::Awaiting;
use crate::takeover::Controller;
use anyhow::{Context, Result, bail, ensure};
use decision::Decision;
use godot::prelude::*;
use hooks::Hooks;
use knack_data::groups::StartSeeds;
use knack_data::rollout::Outcome;
use knack_data::variety::CorrelatedNoise;
use knack_infer::episode::{Episode, MAX_CHANNELS};
use knack_infer::policy::Behavior;
use knack_infer::space::Spaces;
use ledger::Ledger;
use members::Members;
use observation::NotFinite;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The node's properties at one moment.
#[derive(Clone, PartialEq)]
pub struct Wiring {
    pub behavior: GString,
    pub control_mode: i64,
    pub policy: Option<Gd<KnackPolicy>>,
    pub decision_period: i64,
    pub max_episode_steps: i64,
    pub settings: Option<Gd<KnackSettings>>,
}

impl Wiring {
    pub fn follows_command(&self) -> bool {
        [RLAgent::CONTROL_AUTO, RLAgent::CONTROL_TRAIN].contains(&self.control_mode)
    }
}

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
    seat: Option<Rc<Seat>>,
    /// The latest one.
    observation: Vec<f32>,
    /// The decision that rewards go to, once the episode has one.
    last: Decision,
    /// The one being made in this tick.
    next: Decision,
    /// Present once it has played with variety.
    manner: Option<CorrelatedNoise>,
    /// Since the last decision.
    reward: f64,
    /// What the decision before earned.
    last_reward: f64,
    channels: Vec<(GString, f64)>,
    ledger: Ledger,
    /// The seed of the episode's reset, where it was given one.
    start: Option<u64>,
    length: u64,
    pursuit: pursuit::Pursuit,
    reading: adopted::Reading,
    /// Whether `next` lacks only the action of a trainer in another process.
    awaits_trainer: bool,
    /// Whether a learner has shared the episode with any driver but the game itself.
    is_shared: bool,
    interrupted: Option<transition::Interrupted>,
    /// What is allowed in the last state, where a learner needs that.
    final_mask: Option<Vec<bool>>,
    /// Whether `eval` counts the episode, once it has been asked.
    is_counted: Option<bool>,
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
    pub node: Gd<RLAgent>,
    /// Kept, because messages may come after the node is freed.
    pub path: String,
    /// The node of Godot RL Agents that it stands in for.
    controller: Option<Controller>,
    phase: Cell<Phase>,
    state: RefCell<State>,
    hooks: OnceCell<Hooks>,
    members: Members,
    /// The buffer for the next observation, absent while `_observe` runs.
    spare_observation: Cell<Option<Vec<f32>>>,
    /// After a fault the agent rests until its properties change or a new run starts.
    halted: RefCell<Option<(Wiring, u64)>>,
    /// Whether its last action left inputs pressed or members set, and whether it has had a fault since.
    is_holding: Cell<bool>,
    has_faulted: Cell<bool>,
    /// Whether its mode or its policy has been set. Reading them in every tick would be slow.
    is_rewired: Cell<bool>,
    /// The last tick of an episode that waits for physics to report it.
    last_tick: Cell<Option<u64>>,
    trial: RefCell<Option<trial::Trial>>,
}

impl Agent {
    fn new(node: Gd<RLAgent>, controller: Option<Controller>, needs_reset: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let known_as = controller.as_ref().and_then(|controller| controller.link().in_tree());
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            path: known_as.unwrap_or_else(|| node.clone().upcast()).get_path().to_string(),
            node,
            controller,
            phase: Cell::new(if needs_reset { Phase::AwaitingReset } else { Phase::Settling }),
            state: RefCell::default(),
            hooks: OnceCell::new(),
            members: Members::default(),
            spare_observation: Cell::new(Some(Vec::new())),
            halted: RefCell::new(None),
            is_holding: Cell::new(false),
            has_faulted: Cell::new(false),
            is_rewired: Cell::new(false),
            last_tick: Cell::new(None),
            trial: RefCell::new(None),
        }
    }

    pub fn is_gone(&self) -> bool {
        self.phase.get() == Phase::Gone
    }

    pub fn is_running(&self) -> bool {
        self.phase.get() == Phase::Running
    }

    fn is_mid_episode(&self) -> bool {
        matches!(self.phase.get(), Phase::Settling | Phase::Running)
    }

    /// Only for an agent that is not gone.
    pub fn wiring(&self) -> Wiring {
        self.node.bind().wiring()
    }

    pub fn spaces(&self) -> Result<Spaces> {
        self.hooks()?.spaces()
    }

    /// Known from the first observation on.
    pub fn behavior(&self) -> Result<Behavior> {
        let Wiring { behavior, decision_period, .. } = self.wiring();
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

    pub fn has_manual_action(&self) -> bool {
        self.hooks.get().is_some_and(Hooks::has_manual_action)
    }

    /// A pause of the whole tree switches no agent off.
    pub fn is_switched_on(&self) -> bool {
        let node = self.node.upcast_ref::<Node>();
        node.can_process() || crate::scene_tree().is_some_and(|tree| tree.is_paused())
    }

    /// Whether it takes part in this tick.
    pub fn is_active(&self) -> bool {
        if self.is_gone() {
            return false;
        }
        let mut halted = self.halted.borrow_mut();
        halted.take_if(|(wiring, run)| {
            *wiring != self.wiring() || *run != director::with(|d| d.runs_started())
        });
        halted.is_none() && self.node.upcast_ref::<Node>().can_process()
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
                *self.halted.borrow_mut() =
                    Some((self.wiring(), director::with(|d| d.runs_started())));
            }
            director::with(|director| director.report_fault(Some(&self.path), &error));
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

    fn is_earning(&self) -> bool {
        matches!(self.phase.get(), Phase::Running | Phase::Over { .. })
    }

    fn add_reward(&self, amount: f64, channel: GString) {
        if !self.is_overtime() {
            self.attempt(|agent| agent.pay(amount, 0.0, channel).context("add_reward"));
        }
    }

    /// Where `amount` is the change of a potential, `potential` is that now; else it is 0.
    pub fn pay(&self, amount: f64, potential: f64, channel: GString) -> Result<()> {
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

    fn request_decision(&self) {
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
    pub fn observe_if_due(&self) -> Result<bool> {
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
                self.begin_members()?;
                self.state.borrow_mut().ticks_to_decision =
                    u32::from(self.wiring().decision_period != 0);
            }
            Phase::Running => {}
            _ => return Ok(false),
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

    pub fn reset_if_closed(&self) -> Result<()> {
        if self.phase.get() != Phase::AwaitingReset || !director::with(|it| it.may_reset(self.id)) {
            return Ok(());
        }
        let hooks = self.hooks()?;
        if self.is_gone() {
            return Ok(());
        }
        self.ask_for_trial();
        if let Some(controller) = &self.controller {
            return self.restart(controller);
        }
        self.phase.set(Phase::Settling);
        self.is_holding.set(false);
        let start = director::with(|director| director.deal_start(self));
        self.state.borrow_mut().start = start.map(|start| start.seed);
        start.inspect(|StartSeeds { seed, .. }| godot::global::seed(*seed as i64));
        let awaiting = hooks.reset();
        start.inspect(|StartSeeds { reseed, .. }| godot::global::seed(*reseed as i64));
        if let Some(awaiting) = awaiting?.filter(|_| !self.is_gone()) {
            self.state.borrow_mut().resetting = Some(awaiting);
            self.phase.set(Phase::Resetting);
        }
        Ok(())
    }

    /// Whether its `_reset` is to run in this tick, or to go on.
    pub fn is_being_reset(&self) -> bool {
        matches!(self.phase.get(), Phase::AwaitingReset | Phase::Resetting)
    }

    /// Whether its game is used to an episode that is cut short from outside.
    pub fn can_restart(&self, seat: &Seat) -> bool {
        self.is_adopted()
            || (self.has_reset() && seat.max_episode_steps > 0 && seat.decision_period > 0)
    }

    fn has_reset(&self) -> bool {
        self.hooks.get().is_some_and(Hooks::has_reset)
    }
}
