//! The node that a reward node watches.

use crate::attached::{Link, body_of};
use godot::classes::{ClassDb, Script};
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

pub fn names_in(signals: Array<VarDictionary>) -> Vec<String> {
    signals.iter_shared().map(|signal| signal.at("name").to_string()).collect()
}

/// Those of its root. It is not instantiated, since that would run its scripts.
pub fn signals_of_scene(scene: &Gd<PackedScene>) -> Vec<String> {
    let Some(state) = scene.get_state().filter(|it| it.get_node_count() > 0) else {
        return Vec::new();
    };
    let mut signals = match state.get_node_instance(0) {
        Some(inherited) => signals_of_scene(&inherited),
        None => names_in(ClassDb::singleton().class_get_signal_list(&state.get_node_type(0))),
    };
    for index in 0..state.get_node_property_count(0) {
        if state.get_node_property_name(0, index) == "script"
            && let Ok(script) = state.get_node_property_value(0, index).try_to::<Gd<Script>>()
        {
            signals.splice(..0, names_in(script.get_script_signal_list()));
        }
    }
    signals
}

/// Of a script or a scene.
pub fn signals_of_resource(resource: Gd<Resource>) -> Vec<String> {
    match resource.try_cast::<Script>() {
        Ok(script) => names_in(script.get_script_signal_list()),
        Err(other) => other.try_cast().map(|scene| signals_of_scene(&scene)).unwrap_or_default(),
    }
}
