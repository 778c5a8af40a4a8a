//! The node that a reward node watches.

use crate::attached::{Link, body_of};
use godot::prelude::*;
use std::cell::Cell;

/// Parts of the names of the signals and methods that tell of overlaps and contacts.
const PHYSICS_WORDS: [&str; 8] = [
    "overlap",
    "contact",
    "collid",
    "body_entered",
    "body_exited",
    "area_entered",
    "area_exited",
    "_shape_e",
];

pub struct Source {
    pub body: Link,
    was_picked: Cell<bool>,
}

impl Source {
    pub fn of(reward_node: &Gd<Node>) -> Self {
        Self { body: Link::to(body_of(reward_node)), was_picked: Cell::new(false) }
    }

    /// The node that was picked, or with none the agent's body. A script that empties the property
    /// in play means that there is nothing left to watch.
    pub fn resolve(&self, picked: Link) -> Link {
        self.was_picked.set(self.was_picked.get() || picked.0.is_some());
        if self.was_picked.get() { picked } else { self.body }
    }
}

/// Whether `source`, or a signal or condition among `texts`, may depend on what physics reports.
pub fn involves_physics(source: Link, texts: &[&GString]) -> bool {
    let names_physics = |text: String| PHYSICS_WORDS.iter().any(|word| text.contains(word));
    texts.iter().map(|text| text.to_string()).any(names_physics)
        || source.node().is_some_and(|source| reports_touches(&source))
}

fn reports_touches(node: &Gd<Node>) -> bool {
    let is_any = |classes: [&str; 2]| classes.into_iter().any(|class| node.is_class(class));
    is_any(["Area2D", "Area3D"])
        || (is_any(["RigidBody2D", "RigidBody3D"]) && node.get("contact_monitor").booleanize())
        || node.get_children().iter_shared().any(|child| reports_touches(&child))
}
