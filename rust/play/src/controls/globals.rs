//! Keeps the variables that autoloads start with, and puts them back.

use super::reset::copy;
use crate::autoloads;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;

thread_local! {
    static FIRST: RefCell<HashMap<String, Vec<(StringName, Variant)>>> = RefCell::default();
}

/// After the autoload's own `_ready`, and if possible before that of any node of the scene.
pub fn remember(name: String) {
    let Some(mut node) = autoloads::node(&name).node() else { return };
    if !node.is_node_ready() {
        let later = Callable::from_fn("remember", move |_| remember(name.clone()));
        node.connect_flags("ready", &later, ConnectFlags::ONE_SHOT);
    } else if !FIRST.with_borrow(|first| first.contains_key(&name)) {
        let values =
            autoloads::variables(&node).into_iter().map(|(key, it)| (key, copy(&it))).collect();
        FIRST.with_borrow_mut(|first| first.insert(name, values));
    }
}

pub fn put_back(name: &str) {
    let Some(mut node) = autoloads::node(name).node() else { return };
    for (key, value) in FIRST.with_borrow(|first| first.get(name).cloned().unwrap_or_default()) {
        // A setter may tell the game of every change.
        if node.get(&key) != value {
            node.set(&key, &copy(&value));
        }
    }
}

pub fn shut_down() {
    FIRST.take();
}
