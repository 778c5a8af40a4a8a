//! What Knack must know of the game's scene, kept up as nodes enter the tree.

mod rigid_bodies;
pub mod scripts;

pub use rigid_bodies::let_rigid_bodies_move;

use godot::prelude::*;
use std::cell::{Cell, RefCell};

thread_local! {
    static GREETING: RefCell<Option<Callable>> = const { RefCell::new(None) };
    static ARRIVALS: Cell<u64> = const { Cell::new(0) };
    static IS_SHUT_DOWN: Cell<bool> = const { Cell::new(false) };
    static NEWCOMERS: RefCell<Vec<InstanceId>> = const { RefCell::new(Vec::new()) };
}

/// Starts to watch the tree. With `is_afresh`, every node that is in it counts as new once more.
pub fn watch(is_afresh: bool) {
    let is_watching = GREETING.with_borrow(Option::is_some);
    let is_wanted = (is_afresh || !is_watching) && !IS_SHUT_DOWN.get();
    let Some(mut tree) = is_wanted.then(crate::scene_tree).flatten() else { return };
    if !is_watching {
        let greet = Callable::from_sync_fn("Knack's watch on the tree", |arguments| {
            ARRIVALS.set(ARRIVALS.get() + 1);
            NEWCOMERS
                .with_borrow_mut(|ids| ids.extend(arguments.iter().filter_map(|it| it.object_id())))
        });
        tree.connect("node_added", &greet);
        GREETING.set(Some(greet));
    }
    let nodes = tree.get_root().map(|root| root.find_children_ex("*").owned(false).done());
    NEWCOMERS.set(nodes.iter().flat_map(Array::iter_shared).map(|it| it.instance_id()).collect());
}

/// A number that changes whenever a node may have entered the tree.
pub fn arrivals() -> u64 {
    if crate::is_main_thread() && !godot::init::is_editor_hint() {
        watch(false);
    }
    ARRIVALS.set(ARRIVALS.get() + u64::from(GREETING.with_borrow(Option::is_none)));
    ARRIVALS.get()
}

/// The nodes that have entered the tree since the last call, and are still there.
pub fn take_newcomers() -> Vec<Gd<Node>> {
    let alive = NEWCOMERS.take().into_iter().filter_map(|id| Gd::try_from_instance_id(id).ok());
    let nodes: Vec<_> = alive.filter(|node: &Gd<Node>| node.is_inside_tree()).collect();
    nodes.iter().for_each(rigid_bodies::note);
    nodes
}

pub fn shut_down() {
    IS_SHUT_DOWN.set(true);
    if let Some((mut tree, greet)) = crate::scene_tree().zip(GREETING.take()) {
        tree.disconnect("node_added", &greet);
    }
}
