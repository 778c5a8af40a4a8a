//! The session owns the agents of a running game, and steps them once per physics tick.
//!
//! Its [`Mode`] says who drives each agent. Its [`Callback`]s do everything else that happens in a tick.

mod callback;
mod matches;
mod mode;
mod resets;
mod rigid_bodies;
mod roster;
mod step;
mod stepper;
mod stopwatch;

pub use callback::{Callback, Step};
pub use matches::{Side, Verdict};
pub use mode::{Intervention, Manual, Mode, Playing};
pub use roster::Roster;
pub use stopwatch::Timed;

use crate::agent::{Agent, Clock, Event};
use crate::attached::Link;
use crate::parameters::GameParameters;
use crate::scripts::Scripts;
use crate::{controls, diagnostics, engine};
use godot::prelude::*;
use knack_infer::policy::Batch;
use knack_infer::random::Rng;
use matches::Matches;
use resets::Restarts;
use rigid_bodies::RigidBodies;
use std::any::Any;
use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use stopwatch::Stopwatch;

thread_local! {
    /// The engine makes and calls the nodes, so they have no other way to their session.
    static CURRENT: RefCell<Option<Rc<Session>>> = const { RefCell::new(None) };
}

/// Scripts may call back into it from any hook, so all that changes is in cells.
#[derive(Default)]
pub struct Session {
    /// Whether the process was started with one of Knack's commands.
    pub is_commanded: bool,
    pub roster: Roster,
    pub clock: Rc<Clock>,
    pub scripts: Scripts,
    pub parameters: GameParameters,
    pub stopwatch: Stopwatch,
    mode: RefCell<Box<dyn Mode>>,
    mode_changes: Cell<u64>,
    callbacks: Vec<Rc<dyn Callback>>,
    decisions: Cell<u64>,
    restarts: Restarts,
    matches: Matches,
    rigid_bodies: RigidBodies,
    batch: RefCell<Batch>,
    /// For trained policies that draw their actions; the game's own seed decides it.
    sampler: RefCell<Option<Rng>>,
    /// Whether a key or a button has moved since the last tick.
    has_input_event: Cell<bool>,
    /// The nodes whose `_physics_process` is left out for the rest of the tick.
    skipped: RefCell<Vec<Link>>,
    /// See [`Self::defer_tick`].
    is_tick_deferred: Cell<bool>,
    is_stopped: Cell<bool>,
    is_shut_down: Cell<bool>,
}

impl Session {
    /// Call before the tree starts. The callbacks are always called in this order.
    pub fn start(is_commanded: bool, callbacks: Vec<Rc<dyn Callback>>) -> Rc<Self> {
        let session = Rc::new(Self { is_commanded, callbacks, ..Self::default() });
        CURRENT.set(Some(session.clone()));
        stepper::install();
        session
    }

    /// `None` in the editor, and on any thread but the main one.
    pub fn current() -> Option<Rc<Self>> {
        CURRENT.with_borrow(Option::clone)
    }

    /// Drops the session and its callbacks. Call once the tree is gone.
    pub fn end() {
        drop(CURRENT.take());
    }

    /// Hold the guard across nothing that may run a script.
    pub fn mode(&self) -> RefMut<'_, dyn Mode> {
        let mut mode = RefMut::map(self.mode.borrow_mut(), Box::as_mut);
        if diagnostics::take_new_fault() {
            mode.stop_after_fault();
        }
        mode
    }

    /// The mode, if it is an `M`.
    pub fn mode_as<M: Mode>(&self) -> Option<RefMut<'_, M>> {
        RefMut::filter_map(self.mode(), |mode| (mode as &mut dyn Any).downcast_mut()).ok()
    }

    /// Gives the mode that it replaces.
    pub fn set_mode(&self, mode: impl Mode) -> Box<dyn Mode> {
        // A fault that came before is the old mode's.
        drop(self.mode());
        self.mode_changes.set(self.mode_changes.get() + 1);
        self.mode.replace(Box::new(mode))
    }

    /// Goes back to [`Playing`], if the mode is an `M`.
    pub fn take_mode<M: Mode>(&self) -> Option<Box<M>> {
        drop(self.mode_as::<M>()?);
        (self.set_mode(Playing) as Box<dyn Any>).downcast().ok()
    }

    /// Of all agents, since the game started.
    pub fn decisions(&self) -> u64 {
        self.decisions.get()
    }

    /// For a Godot RL Agents game, which is stepped where its `Sync` is in the tree. The caller will
    /// call [`Self::tick`] itself, later in this physics tick.
    pub(crate) fn defer_tick(&self) {
        self.is_tick_deferred.set(true);
    }

    /// No agent is stepped from now on.
    pub fn stop(&self) {
        self.is_stopped.set(true);
    }

    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down.get()
    }

    /// `new` makes the agent from its id and the session's clock.
    pub(crate) fn add_agent(
        &self,
        node: &Gd<Node>,
        new: impl FnOnce((u64, Rc<Clock>)) -> Agent,
    ) -> Rc<Agent> {
        let id =
            self.restarts.take_predecessor(node).map_or_else(|| self.roster.next_id(), |it| it.id);
        let agent = Rc::new(new((id, self.clock.clone())));
        if !self.is_shut_down() {
            self.roster.add(agent.clone());
            self.matches.note_change();
        }
        agent
    }

    pub(crate) fn remove_agent(&self, agent: &Agent) {
        let (is_replaced, is_between_episodes) =
            (self.restarts.is_replacing(agent), agent.awaits_reset());
        if !is_replaced && !self.is_shut_down() {
            self.note_desertion(agent);
        }
        self.call(|callback| callback.on_departure(self, agent));
        let end = agent.depart();
        if self.is_shut_down() {
            return;
        }
        self.matches.note_change();
        if let Some(seat) = agent.seat() {
            agent.announce(&end.episode);
            self.matches.hold(agent, end, engine::now());
            // Its successor takes its id at once.
            if is_replaced {
                self.conclude_match(seat.match_id, engine::now());
            }
            return;
        }
        // The mode may have planned the next episode, which an empty one must not end.
        if !(is_replaced && is_between_episodes) {
            self.report_end(agent, end);
        }
        if !is_replaced {
            self.report_departure(agent);
        }
    }

    fn report_departure(&self, agent: &Agent) {
        self.mode().handle(agent, &Event::Left);
    }

    fn call(&self, call: impl Fn(&dyn Callback)) {
        self.callbacks.iter().for_each(|callback| call(&**callback));
    }

    fn note_added(&self, node: &Gd<Node>) {
        engine::count_added_node();
        self.rigid_bodies.note(node);
        self.matches.note(node);
        crate::instances::note(node);
        self.note_return(node);
        node.clone().try_cast().into_iter().for_each(|parameter| self.add_parameter(parameter));
        self.call(|callback| callback.on_node_added(self, node));
    }

    fn shut_down(&self) {
        self.is_shut_down.set(true);
        self.call(|callback| callback.on_shut_down(self));
        controls::shut_down();
        self.restarts.shut_down();
        self.matches.shut_down();
        self.roster.clear();
    }
}
