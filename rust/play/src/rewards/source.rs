//! The node that a reward node watches.

use crate::attached::{Link, body_of};
use godot::prelude::*;
use std::cell::Cell;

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

/// Whether a condition asks if something is touched. One that asks if it is not would come true as
/// soon as the game has put the body back.
pub fn asks_for_touch(condition: &GString) -> bool {
    let (text, words) = (condition.to_string(), ["overlap", "get_colliding", "get_contact"]);
    words.iter().any(|word| text.contains(word))
        && !["not ", "!"].iter().any(|it| text.contains(it))
}

/// Whether a signal of `source` may follow from what physics reports.
pub fn may_report_touches(source: Link) -> bool {
    source.node().is_some_and(|source| reports_touches(&source))
}

fn reports_touches(node: &Gd<Node>) -> bool {
    let is_any = |classes: [&str; 2]| classes.into_iter().any(|class| node.is_class(class));
    is_any(["Area2D", "Area3D"])
        || (is_any(["RigidBody2D", "RigidBody3D"]) && node.get("contact_monitor").booleanize())
        || node.get_children().iter_shared().any(|child| reports_touches(&child))
}
