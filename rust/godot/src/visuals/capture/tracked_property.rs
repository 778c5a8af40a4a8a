//! A property that is tracked, and those that are without being listed.

use godot::classes::{ClassDb, MeshInstance3D};
use godot::prelude::*;
use std::collections::HashMap;
use std::rc::Rc;

/// By class: those that games animate, then those that they seldom change. Within a node they are
/// played in this order, so an animation comes before its frame, and a text before its size.
const TRACKED: [(&str, &str, &str); 24] = [
    ("CanvasItem", "modulate", "self_modulate z_index material"),
    ("CanvasLayer", "visible", ""),
    ("CanvasModulate", "color", ""),
    ("Sprite2D", "frame flip_h", "texture flip_v offset region_rect"),
    ("AnimatedSprite2D", "animation frame flip_h", "sprite_frames flip_v offset"),
    ("Polygon2D", "", "color polygon"),
    ("Line2D", "points", "default_color width"),
    ("TileMapLayer", "", "tile_map_data enabled"),
    ("TileMap", "", "layer_0/tile_data"),
    ("Light2D", "", "enabled color energy"),
    ("ColorRect", "", "color"),
    ("TextureRect", "", "texture"),
    ("Label", "text", ""),
    ("Range", "value", ""),
    ("Control", "visible position size", "rotation scale pivot_offset"),
    ("MeshInstance3D", "", "mesh material_override"),
    ("CSGShape3D", "", "material_override"),
    ("SpriteBase3D", "modulate flip_h", "flip_v"),
    ("Sprite3D", "frame", "texture region_rect"),
    ("AnimatedSprite3D", "animation frame", "sprite_frames"),
    ("Label3D", "text", "modulate"),
    ("Light3D", "", "light_color light_energy"),
    ("Decal", "", "modulate"),
    ("GridMap", "", "data"),
];

#[derive(Clone)]
pub struct TrackedProperty {
    pub name: Rc<str>,
    pub key: StringName,
    pub is_animated: bool,
}

impl TrackedProperty {
    pub fn new(name: &str, is_animated: bool) -> Self {
        Self { name: name.into(), key: name.into(), is_animated }
    }
}

#[derive(Default)]
pub struct DefaultProperties(HashMap<String, Vec<TrackedProperty>>);

impl DefaultProperties {
    /// `class` is the one that the node is stored as.
    pub fn of(&mut self, node: &Gd<Node>, class: &str) -> Vec<TrackedProperty> {
        let mut list = self.0.entry(class.to_owned()).or_insert_with(|| of_class(class)).clone();
        if let Ok(instance) = node.clone().try_cast::<MeshInstance3D>() {
            let shapes = instance.get_mesh().and_then(|mesh| {
                let mesh = mesh.try_cast::<godot::classes::ArrayMesh>().ok()?;
                Some((0..mesh.get_blend_shape_count()).map(move |i| mesh.get_blend_shape_name(i)))
            });
            let shapes = shapes.into_iter().flatten();
            list.extend(
                shapes.map(|name| TrackedProperty::new(&format!("blend_shapes/{name}"), false)),
            );
        }
        list
    }
}

fn of_class(class: &str) -> Vec<TrackedProperty> {
    let mut list = Vec::new();
    for (base, animated, seldom) in TRACKED {
        if ClassDb::singleton().is_parent_class(class, base) {
            // A new texture or set of frames comes before the frame to show of it.
            list.extend(seldom.split_whitespace().map(|name| TrackedProperty::new(name, false)));
            list.extend(animated.split_whitespace().map(|name| TrackedProperty::new(name, true)));
        }
    }
    list
}

/// What a pose or a tracked rectangle replaces, or what changes while a node plays.
pub fn is_state(name: &str) -> bool {
    let is_bone_pose = name.starts_with("bones/")
        && ["/position", "/rotation", "/scale"].iter().any(|part| name.ends_with(part));
    is_bone_pose
        || matches!(name, "transform" | "position" | "rotation" | "scale" | "skew" | "visible")
        || matches!(name, "top_level" | "frame_progress" | "layout_mode" | "anchors_preset")
        || ["anchor_", "offset_", "grow_"].iter().any(|start| name.starts_with(start))
}
