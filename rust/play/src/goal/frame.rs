//! `KnackGoalFrame`.

use crate::attached::Link;
use crate::sensors::Frame;
use anyhow::{Result, ensure};
use godot::prelude::*;

/// Shows its agent the goal as seen from its own body, so that the policy works anywhere on a map.
///
/// Put it under a `HerGoalEnv`. The policy then sees only the way to the goal, along the axes of
/// `origin`, and neither position. The goal must start with a position. Give the agent's sensors
/// that frame too, with `turns_with_origin` and `turns_with_body`.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackGoalFrame {
    /// The node whose axes are used. If empty, the agent's body.
    #[export]
    origin: Link,

    /// Whether the axes turn with `origin`. Turn it off for a character that moves along the world's
    /// axes, or for a ball that rolls.
    #[export]
    #[init(val = true)]
    turns_with_origin: bool,

    base: Base<Node>,
}

attached_node!(KnackGoalFrame);

impl KnackGoalFrame {
    fn frame(&self) -> Result<Frame> {
        Frame::of(&self.base(), self.origin, self.turns_with_origin)
    }

    fn problems(&self) -> Vec<String> {
        let is_placed = self.base().get_parent().is_some_and(|it| it.is_class("HerGoalEnv"));
        let misplaced =
            (!is_placed).then(|| "It does nothing here; put it under a HerGoalEnv.".into());
        misplaced.into_iter().chain(self.frame().err().map(|error| error.to_string())).collect()
    }

    /// Its axes one after another, in the coordinates of `arena`, for a goal of `size` values.
    pub(super) fn rotation(&self, arena: Option<Gd<Node>>, size: usize) -> Result<Vec<f32>> {
        ensure!(size >= 2, "a KnackGoalFrame needs a goal that starts with a position");
        let frame = self.frame()?;
        let of_arena = |arena| Frame::of(&self.base(), Link::to(Some(arena)), true).ok();
        let arena = arena.filter(|_| self.turns_with_origin).and_then(of_arena);
        let basis = arena.map_or(frame.basis, |arena| arena.basis.transposed() * frame.basis);
        let [x, y, z] = basis.to_cols();
        Ok(match (frame.is_3d, size) {
            (false, _) => vec![x.x, x.y, y.x, y.y],
            // Two values in 3D are a place on the ground.
            (true, 2) => vec![x.x, x.z, z.x, z.z],
            (true, _) => [x, y, z].map(|axis| axis.to_array()).concat(),
        })
    }
}
