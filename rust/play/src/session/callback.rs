//! How the rest of Knack takes part in a session's ticks.

use super::Session;
use crate::agent::{Agent, Boundary};
use anyhow::Result;
use godot::prelude::*;
use std::rc::Rc;

/// Unlike a mode, a callback may run scripts, and they may call it again.
pub trait Callback {
    /// A node has entered the tree, and its `_ready` is still to come.
    fn on_node_added(&self, _session: &Session, _node: &Gd<Node>) {}

    /// A physics tick starts. It may add agents, which take part in this tick.
    fn before_tick(&self, _session: &Session) {}

    fn before_step(&self, _session: &Session) {}

    /// The agents have observed, and none has been reset or has acted.
    fn after_observing(&self, _session: &Session, _step: &Step) {}

    /// An agent whose episode ended in this tick is about to make the first decision of the next.
    fn on_restart(&self, _session: &Session, _agent: &Agent) {}

    /// A `KnackRestart` has put the branch `new` in the place of `old`.
    fn on_arena_replaced(&self, _session: &Session, _old: &Gd<Node>, _new: &Gd<Node>) {}

    /// An agent whose `control_mode` is Train is about to be assigned.
    fn on_training_wanted(&self, _session: &Session) -> Result<()> {
        Ok(())
    }

    /// The agents have acted, and those that died in doing so are not freed yet.
    fn after_step(&self, _session: &Session) {}

    /// Last in the session's part of a tick, even once it has stopped stepping.
    fn after_tick(&self, _session: &Session) {}

    /// After every script's `_process`.
    fn after_frame(&self, _session: &Session) {}

    /// An agent is leaving the tree, at any time.
    fn on_departure(&self, _session: &Session, _agent: &Agent) {}

    /// The tree is closing, and the scene is still whole.
    fn on_shut_down(&self, _session: &Session) {}
}

/// The agents' step in one tick.
pub struct Step<'a> {
    pub active: &'a [Rc<Agent>],
    /// Those of them that are to decide, in the order of their ids.
    pub(super) due: &'a [&'a Rc<Agent>],
    pub(super) now: u64,
}

impl Step<'_> {
    pub(super) fn is_due(&self, agent: &Agent) -> bool {
        self.due.binary_search_by_key(&agent.id, |due| due.id).is_ok()
    }

    pub fn boundary(&self, agent: &Agent) -> Option<Boundary> {
        agent.boundary(self.is_due(agent), self.now)
    }
}
