//! The velocity of any node: a body's own, or else how far it has moved since it was last seen.

use super::frame::lift;
use godot::classes::Engine;
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;

/// More nodes than this have come and gone.
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone, Copy)]
struct Sighting {
    tick: u64,
    position: Vector3,
    velocity: Vector3,
}

#[derive(Default)]
pub struct Motion(RefCell<HashMap<InstanceId, Sighting>>);

impl Motion {
    pub fn forget(&self) {
        self.0.borrow_mut().clear();
    }

    pub fn velocity_of(&self, node: &Gd<Node>, position: Vector3) -> Vector3 {
        let of_body = [("CharacterBody", "velocity"), ("RigidBody", "linear_velocity")];
        for (class, property) in of_body {
            if ["2D", "3D"].iter().any(|space| node.is_class(&format!("{class}{space}"))) {
                let velocity = node.get(property);
                return velocity.try_to().unwrap_or_else(|_| lift(velocity.to()));
            }
        }
        let (engine, mut seen) = (Engine::singleton(), self.0.borrow_mut());
        if seen.len() > MAX_REMEMBERED {
            seen.retain(|id, _| id.lookup_validity());
        }
        let tick = engine.get_physics_frames();
        let first = Sighting { tick, position, velocity: Vector3::ZERO };
        let last = seen.entry(node.instance_id()).or_insert(first);
        if tick > last.tick {
            let seconds = (tick - last.tick) as f32 / engine.get_physics_ticks_per_second() as f32;
            *last = Sighting { tick, position, velocity: (position - last.position) / seconds };
        }
        last.velocity
    }
}
