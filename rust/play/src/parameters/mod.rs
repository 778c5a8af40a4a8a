//! Game parameters: the values that a command gives, and the nodes that take them.

mod node;

pub use node::KnackParameter;

use crate::attached::{nodes_of, part_name};
use anyhow::Result;
use godot::prelude::*;
use knack_data::parameters::{Parameters, Schedule};
use knack_infer::names;
use std::cell::RefCell;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct GameParameters {
    /// By a command or a run. They win over the scene's own.
    given: RefCell<Parameters>,
    /// The names among them that have not been looked for in the scene yet.
    unchecked: RefCell<Vec<String>>,
    /// As the scene has each that has entered the tree.
    declared: RefCell<Parameters>,
}

impl GameParameters {
    /// Those that a user asks for now, and that the scene must have.
    pub fn ask_for(&self, asked: Parameters) {
        self.unchecked.borrow_mut().extend(asked.keys().cloned());
        self.given.borrow_mut().extend(asked);
    }

    /// Those that are stored with a run. They lose to any that were asked for.
    pub fn restore(&self, stored: &Parameters) {
        let mut given = self.given.borrow_mut();
        stored.iter().for_each(|(name, it)| _ = given.entry(name.clone()).or_insert(*it));
    }

    pub fn forget_given(&self) {
        self.given.take();
    }

    pub fn given(&self) -> Parameters {
        self.given.borrow().clone()
    }

    /// Every parameter of the scene, as it is used.
    pub fn in_use(&self) -> Parameters {
        let (mut all, given) = (self.declared.borrow().clone(), self.given.borrow());
        all.iter_mut()
            .for_each(|(name, schedule)| *schedule = *given.get(name).unwrap_or(schedule));
        all
    }

    /// Refuses a name that the scene does not have. Call it once the scene has agents.
    pub fn check(&self) -> Result<()> {
        let declared = self.declared.borrow();
        match self.unchecked.take().iter().find(|name| !declared.contains_key(*name)) {
            Some(name) => {
                Err(names::unknown("parameter", name, declared.keys().map(String::as_str)))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn declare(&self, node: &Gd<KnackParameter>) {
        self.declared.borrow_mut().insert(name_of(node), node.bind().schedule());
    }

    /// Those under an agent.
    pub(crate) fn nodes(&self, agent: &Gd<Node>) -> Vec<Gd<KnackParameter>> {
        let nodes = if self.declared.borrow().is_empty() { Vec::new() } else { nodes_of(agent) };
        nodes.into_iter().filter_map(|node| node.try_cast().ok()).collect()
    }

    pub(crate) fn schedule_of(&self, node: &Gd<KnackParameter>) -> Schedule {
        self.given.borrow().get(&name_of(node)).copied().unwrap_or_else(|| node.bind().schedule())
    }

    /// Of an agent's present episode.
    pub fn values(&self, agent: &Gd<Node>) -> BTreeMap<String, f64> {
        self.nodes(agent).iter().map(|node| (name_of(node), node.bind().value)).collect()
    }

    pub fn follow_curriculum(&self) -> bool {
        self.in_use().values().any(|schedule| matches!(schedule, Schedule::Curriculum(..)))
    }
}

fn name_of(node: &Gd<KnackParameter>) -> String {
    part_name(&node.clone().upcast()).to_string()
}
