//! Lets a script's `_reset` move a `RigidBody2D`.
//!
//! A body that physics has moved tells the server of a new place only if its global transform has
//! been read since. Otherwise it snaps back at the next tick.

use godot::classes::RigidBody2D;
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashSet;

thread_local! {
    static BODIES: RefCell<HashSet<InstanceId>> = RefCell::default();
}

pub(super) fn note(node: &Gd<Node>) {
    if node.clone().try_cast::<RigidBody2D>().is_ok() {
        BODIES.with_borrow_mut(|bodies| {
            if bodies.len() == bodies.capacity() {
                bodies.retain(|id| id.lookup_validity());
            }
            bodies.insert(node.instance_id());
        });
    }
}

/// It holds until the next physics tick.
pub fn let_rigid_bodies_move() {
    let read_place = |id: &InstanceId| {
        let body = Gd::<RigidBody2D>::try_from_instance_id(*id).ok();
        body.filter(|body| body.is_inside_tree()).map(|body| body.get_global_transform()).is_some()
    };
    BODIES.with_borrow_mut(|bodies| bodies.retain(read_place));
}
