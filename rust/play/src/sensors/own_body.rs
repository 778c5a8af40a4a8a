//! What a ray or a grid must not see: the body that it looks from, and all that is under that now.

use super::frame::Frame;
use crate::attached::{ancestors, body_of};
use godot::classes::{CollisionObject2D, CollisionObject3D};
use godot::prelude::*;

const MOVING_BODIES: [&str; 4] =
    ["CharacterBody2D", "CharacterBody3D", "RigidBody2D", "RigidBody3D"];

pub struct OwnBody(Option<Gd<Node>>);

impl OwnBody {
    /// A node with no collision of its own is never taken for the body, since it may hold the level.
    pub fn of(sensor: &Gd<Node>, frame: &Frame) -> Self {
        let mut line = [frame.node.clone()].into_iter().chain(ancestors(&frame.node));
        let nearest = line.find(|node| rid_of(node, frame.is_3d).is_some());
        if frame.is_agents_body && nearest.is_some() {
            return Self(nearest);
        }
        // The origin may be on a part that collides by itself, such as a turret.
        let is_whole = |body: &Gd<Node>| {
            let is_solid = match nearest {
                Some(_) => MOVING_BODIES.into_iter().any(|class| body.is_class(class)),
                None => body.is_class("CSGShape3D") && body.get("use_collision").booleanize(),
            };
            is_solid && (*body == frame.node || body.is_ancestor_of(&frame.node))
        };
        Self(body_of(sensor).filter(is_whole).or(nearest))
    }

    /// The body itself. Its parts are found as they are hit, since they may come and go.
    pub fn rid(&self, is_3d: bool) -> Option<Rid> {
        rid_of(self.0.as_ref()?, is_3d)
    }

    pub fn includes(&self, collider: impl FnOnce() -> Option<Gd<Object>>) -> bool {
        self.0.as_ref().is_some_and(|body| {
            let node = collider().and_then(|collider| collider.try_cast::<Node>().ok());
            node.is_some_and(|node| node == *body || body.is_ancestor_of(&node))
        })
    }
}

fn rid_of(node: &Gd<Node>, is_3d: bool) -> Option<Rid> {
    Some(match is_3d {
        true => node.clone().try_cast::<CollisionObject3D>().ok()?.get_rid(),
        false => node.clone().try_cast::<CollisionObject2D>().ok()?.get_rid(),
    })
}
