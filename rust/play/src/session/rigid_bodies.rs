//! Lets a script's `_reset` move a `RigidBody2D`.
//!
//! A body that physics has moved tells the server of a new place only if its global transform has
//! been read since. Otherwise it snaps back at the next tick.

use godot::classes::RigidBody2D;
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashSet;

#[derive(Default)]
pub struct RigidBodies(RefCell<HashSet<InstanceId>>);

impl RigidBodies {
    pub fn note(&self, node: &Gd<Node>) {
        if node.clone().try_cast::<RigidBody2D>().is_ok() {
            let mut bodies = self.0.borrow_mut();
            if bodies.len() == bodies.capacity() {
                bodies.retain(|id| id.lookup_validity());
            }
            bodies.insert(node.instance_id());
        }
    }

    /// It holds until the next physics tick.
    pub fn allow_teleports(&self) {
        let read_place = |id: &InstanceId| {
            let body = Gd::<RigidBody2D>::try_from_instance_id(*id).ok();
            body.filter(|body| body.is_inside_tree()).map(|it| it.get_global_transform()).is_some()
        };
        self.0.borrow_mut().retain(read_place);
    }
}
