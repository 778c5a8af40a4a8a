//! `KnackReset`.

use crate::attached::{Link, has_property, is_spatial, picked_or_body};
use anyhow::{Context, Result};
use godot::classes::{PhysicsServer2D, RigidBody2D, physics_server_2d::BodyState};
use godot::global::{randf_range, randi_range};
use godot::prelude::*;
use std::cell::RefCell;

const VELOCITIES: [&str; 3] = ["velocity", "linear_velocity", "angular_velocity"];

/// Puts a node back before each of its agent's episodes, with no code.
///
/// Put it under an `RLAgent`, one for each node that moves. The node gets the place and velocity that
/// it had when the game started, or a random start around that. The agent's `_reset()` runs afterwards.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackReset {
    /// The node to put back. If empty, the agent's body.
    #[export]
    target: Link,

    /// It starts up to this far to either side of its place, along each axis. In 2D, Z is not used.
    #[export]
    scatter: Vector3,

    /// It starts turned by up to this much either way; in 3D, round the vertical.
    #[export(range = (0.0, 180.0, 0.1))]
    turn_degrees: f64,

    /// If set, its place is that of a random child of this node, such as one of several markers.
    #[export]
    spots: Link,

    /// More properties of `target` to put back, such as `health` or `visible`.
    #[export]
    properties: PackedStringArray,

    /// The node that was first put back, and its values then.
    saved: RefCell<(Link, Vec<(NodePath, Variant)>)>,
    base: Base<Node>,
}

attached_node!(KnackReset);

const NO_TARGET: &str = "target is missing; pick the node to put back.";

impl KnackReset {
    pub fn problems(&self) -> Vec<String> {
        let Some(target) = picked_or_body(self.target, &self.base()) else {
            return vec![NO_TARGET.into()];
        };
        let lacking = self.properties.as_slice().iter().filter(|name| !has_property(&target, name));
        let has_no_spot = (self.spots.0.is_some() && self.spots().is_empty())
            .then(|| "spots has no 2D or 3D child; add markers under it.".to_owned());
        let name = target.get_name();
        lacking.map(|it| format!("{name} has no property \"{it}\".")).chain(has_no_spot).collect()
    }

    fn spots(&self) -> Vec<Gd<Node>> {
        let children = self.spots.in_tree().map(|spots| spots.get_children()).unwrap_or_default();
        children.iter_shared().filter(is_spatial).collect()
    }

    fn saved_values(&self, target: &Gd<Node>) -> Vec<(NodePath, Variant)> {
        let link = Link::to(Some(target.clone()));
        if self.saved.borrow().0 != link {
            let own = ["transform"].into_iter().chain(VELOCITIES).map(NodePath::from);
            let paths = own.chain(self.properties.as_slice().iter().map(NodePath::from));
            let values = paths.map(|path| (copy(&target.get_indexed(&path)), path));
            let values =
                values.filter(|(value, _)| !value.is_nil()).map(|(value, path)| (path, value));
            self.saved.replace((link, values.collect()));
        }
        self.saved.borrow().1.clone()
    }

    pub fn put_back(this: &Gd<Self>) -> Result<()> {
        // A setter is a script, so the node is not bound while one runs.
        let settings = this.bind();
        let mut target = picked_or_body(settings.target, &settings.base()).context(NO_TARGET)?;
        let (values, spots) = (settings.saved_values(&target), settings.spots());
        let [x, y, z] = settings.scatter.to_array().map(|most| either_way(most.into()));
        let turn = either_way(settings.turn_degrees.to_radians());
        drop(settings);

        for (path, value) in values {
            target.set_indexed(&path, &copy(&value));
        }
        if !spots.is_empty() {
            let spot = &spots[randi_range(0, spots.len() as i64 - 1) as usize];
            target.set("global_position", &spot.get("global_position"));
        }
        if let Ok(mut node) = target.clone().try_cast::<Node3D>() {
            let position = node.get_position() + Vector3::new(x, y, z);
            node.set_position(position);
            node.rotate_y(turn);
        } else if let Ok(mut node) = target.clone().try_cast::<Node2D>() {
            let position = node.get_position() + Vector2::new(x, y);
            node.set_position(position);
            node.rotate(turn);
            // A moving 2D body does not tell the server by itself, and would snap back.
            if let Ok(body) = node.try_cast::<RigidBody2D>() {
                let place = body.get_global_transform().to_variant();
                PhysicsServer2D::singleton().body_set_state(
                    body.get_rid(),
                    BodyState::TRANSFORM,
                    &place,
                );
            }
        }
        target.reset_physics_interpolation();
        Ok(())
    }
}

/// From Godot's generator, so that a seed, GRPO and the audit can repeat a start.
fn either_way(most: f64) -> f32 {
    randf_range(-most, most) as f32
}

/// The game would change an array or a dictionary in place.
pub(super) fn copy(value: &Variant) -> Variant {
    match value.get_type() {
        VariantType::ARRAY | VariantType::DICTIONARY => {
            value.call("duplicate", &[true.to_variant()])
        }
        kind if kind.ord() >= VariantType::PACKED_BYTE_ARRAY.ord() => value.call("duplicate", &[]),
        _ => value.clone(),
    }
}
