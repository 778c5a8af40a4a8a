//! The agents that are in the tree.

use crate::agent::Agent;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// In the order of their ids, which is that in which they entered the tree. An agent in a fresh copy
/// of an arena takes the id of the one that it replaces.
#[derive(Default)]
pub struct Roster {
    agents: RefCell<Vec<Rc<Agent>>>,
    next_id: Cell<u64>,
}

impl Roster {
    /// A copy, since hooks add and remove agents.
    pub fn agents(&self) -> Vec<Rc<Agent>> {
        let mut agents = self.agents.borrow_mut();
        agents.retain(|agent| !agent.is_gone());
        agents.clone()
    }

    /// Those whose `control_mode` leaves them to the command.
    pub fn commanded_agents(&self) -> Vec<Rc<Agent>> {
        let mut agents = self.agents();
        agents.retain(|agent| agent.config().follows_command());
        agents
    }

    pub(super) fn next_id(&self) -> u64 {
        self.next_id.replace(self.next_id.get() + 1)
    }

    pub(super) fn add(&self, agent: Rc<Agent>) {
        let mut agents = self.agents.borrow_mut();
        let at = agents.partition_point(|other| other.id < agent.id);
        agents.insert(at, agent);
    }

    pub(super) fn clear(&self) {
        drop(self.agents.take());
    }
}
