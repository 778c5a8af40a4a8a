//! Where a sensor looks from. A 2D scene is taken as the plane z = 0 of a 3D one.

use crate::attached::{Link, picked_or_body};
use anyhow::{Context, Result};
use godot::prelude::*;
use godot::register::info::{PropertyHint, PropertyInfo};

pub struct Frame {
    pub node: Gd<Node>,
    pub origin: Vector3,
    pub basis: Basis,
    pub is_3d: bool,
    /// Whether `origin` was left empty.
    pub is_agents_body: bool,
}

pub fn lift(point: Vector2) -> Vector3 {
    Vector3::new(point.x, point.y, 0.0)
}

pub fn flat(point: Vector3) -> Vector2 {
    Vector2::new(point.x, point.y)
}

impl Frame {
    /// That of `sensor`, whose property `origin` is `picked`. Unless it `turns`, its axes are the world's.
    pub fn of(sensor: &Gd<Node>, picked: Link, turns: bool) -> Result<Self> {
        let node = picked_or_body(picked, sensor).filter(|node| node.is_inside_tree());
        let node = node.context("There is no 2D or 3D node to look from; set origin.")?;
        let (origin, basis, is_3d) = if let Ok(node) = node.clone().try_cast::<Node3D>() {
            let Transform3D { basis, origin } = node.get_global_transform();
            (origin, basis.to_cols(), true)
        } else {
            let node = node.clone().try_cast::<Node2D>().ok();
            let Transform2D { a, b, origin } =
                node.context("origin must be a Node2D or a Node3D.")?.get_global_transform();
            (lift(origin), [lift(a), lift(b), Vector3::BACK], false)
        };
        let [x, y, z] = basis.map(Vector3::normalized_or_zero);
        let basis = if turns { Basis::from_cols(x, y, z) } else { Basis::IDENTITY };
        Ok(Self { node, origin, basis, is_3d, is_agents_body: picked.0.is_none() })
    }

    pub fn axes(&self) -> usize {
        if self.is_3d { 3 } else { 2 }
    }

    /// `None` for a node of the other kind of space.
    pub fn position_of(&self, node: &Gd<Node>) -> Option<Vector3> {
        Some(match self.is_3d {
            true => node.clone().try_cast::<Node3D>().ok()?.get_global_position(),
            false => lift(node.clone().try_cast::<Node2D>().ok()?.get_global_position()),
        })
    }

    /// Adds a global vector as it is seen from here.
    pub fn push_seen(&self, vector: Vector3, out: &mut Vec<f32>) {
        out.extend(&(self.basis.transposed() * vector).to_array()[..self.axes()]);
    }

    /// The global direction that is `yaw` to the right of ahead, and `pitch` up from it.
    pub fn direction(&self, yaw: f32, pitch: f32) -> Vector3 {
        let ((right, ahead), (up, level)) = (yaw.sin_cos(), pitch.sin_cos());
        self.basis
            * match self.is_3d {
                true => Vector3::new(right * level, up, -ahead * level),
                false => Vector3::new(ahead, right, 0.0),
            }
    }

    /// The global point at `offset` along the ground: x and y in 2D, x and z in 3D.
    pub fn on_ground(&self, offset: Vector2) -> Vector3 {
        let local = if self.is_3d { Vector3::new(offset.x, 0.0, offset.y) } else { lift(offset) };
        self.origin + self.basis * local
    }

    /// A length that was left at 0, as suits pixels or metres.
    pub fn length_or(&self, given: f64, pixels: f32, metres: f32) -> f32 {
        match self.is_3d {
            _ if given > 0.0 => given as f32,
            true => metres,
            false => pixels,
        }
    }
}

/// Makes the inspector name the layers of the space that a sensor is in.
pub fn name_layers(frame: Option<Frame>, property: &mut PropertyInfo) {
    if property.hint_info.hint == PropertyHint::LAYERS_2D_PHYSICS
        && frame.is_some_and(|it| it.is_3d)
    {
        property.hint_info.hint = PropertyHint::LAYERS_3D_PHYSICS;
    }
}
