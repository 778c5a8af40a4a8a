//! Tells what kind of thing a ray or a cell has met, by its groups and its physics layers.

use godot::classes::{PhysicsServer2D, PhysicsServer3D};
use godot::prelude::*;

pub struct Classes {
    groups: Vec<StringName>,
    layers: u32,
}

impl Classes {
    pub fn new(groups: &PackedStringArray, layers: u32) -> Self {
        Self { groups: groups.as_slice().iter().map(StringName::from).collect(), layers }
    }

    pub fn count(&self) -> usize {
        self.groups.len() + self.layers.count_ones() as usize
    }

    /// The names of `first` and of the flags after it.
    pub fn channels(&self, first: &str) -> Vec<String> {
        let groups = self.groups.iter().map(|group| format!("group {group}"));
        let layers = (0..u32::BITS).filter(|bit| self.layers >> bit & 1 == 1);
        let layers = layers.map(|bit| format!("layer {}", bit + 1));
        [first.into()].into_iter().chain(groups).chain(layers).collect()
    }

    /// Sets the flag of each class that the collider has: first the groups, then the layers.
    pub fn mark(&self, collider: Option<Gd<Object>>, rid: Rid, is_3d: bool, flags: &mut [f32]) {
        let node = collider.and_then(|collider| collider.try_cast::<Node>().ok());
        let has_group = |group| node.as_ref().is_some_and(|node| node.is_in_group(group));
        let layers = if self.layers == 0 { 0 } else { layers_of(node.as_ref(), rid, is_3d) };
        let bits = (0..u32::BITS).map(|bit| 1 << bit).filter(|bit| self.layers & bit != 0);
        let has = self.groups.iter().map(has_group).chain(bits.map(|bit| layers & bit != 0));
        flags.iter_mut().zip(has).filter(|(_, has)| *has).for_each(|(flag, _)| *flag = 1.0);
    }
}

/// From the server, since the body of a tile map or a grid map has no node of its own.
fn layers_of(node: Option<&Gd<Node>>, rid: Rid, is_3d: bool) -> u32 {
    let is_area = node.is_some_and(|node| node.is_class(if is_3d { "Area3D" } else { "Area2D" }));
    match (is_3d, is_area) {
        (true, true) => PhysicsServer3D::singleton().area_get_collision_layer(rid),
        (true, false) => PhysicsServer3D::singleton().body_get_collision_layer(rid),
        (false, true) => PhysicsServer2D::singleton().area_get_collision_layer(rid),
        (false, false) => PhysicsServer2D::singleton().body_get_collision_layer(rid),
    }
}
