//! What the scene has around the arena: its light, its environment and its camera.

use super::bake::Baker;
use super::tracked_property::is_state;
use crate::visuals::format::{Record, Shot, Surroundings};
use crate::visuals::value::{Value, lift, lift_pose};
use godot::builtin::Side;
use godot::classes::camera_2d::AnchorMode;
use godot::classes::camera_3d::{KeepAspect, ProjectionType};
use godot::classes::{Camera2D, Camera3D, ProjectSettings, RenderingServer};
use godot::prelude::*;

fn find(under: &Gd<Node>, class: &str) -> Vec<Gd<Node>> {
    let found = under.find_children_ex("*").type_(class).owned(false).done();
    let viewport = under.get_viewport();
    found.iter_shared().filter(|node| node.get_viewport() == viewport).collect()
}

fn find_in_scene(arena: &Gd<Node>, class: &str) -> Vec<Gd<Node>> {
    arena.get_viewport().map(|viewport| find(&viewport.upcast(), class)).unwrap_or_default()
}

/// A headless game's window has no size to speak of, so this is the project's.
fn screen() -> Vector2 {
    let size = |side: &str| {
        let name = format!("display/window/size/viewport_{side}");
        ProjectSettings::singleton().get_setting(&name).try_to::<i32>().unwrap_or(1).max(1) as f32
    };
    Vector2::new(size("width"), size("height"))
}

pub fn is_3d(arena: &Gd<Node>, body: Option<&Gd<Node>>) -> bool {
    match body {
        Some(body) => body.is_class("Node3D"),
        None => arena.is_class("Node3D") || !find(arena, "Node3D").is_empty(),
    }
}

pub fn bake(arena: &Gd<Node>, camera: &SceneCamera, baker: &mut Baker) -> Surroundings {
    let viewport = arena.get_viewport();
    let world = viewport.as_ref().and_then(|viewport| viewport.find_world_3d());
    let own = camera.choose(arena).and_then(|camera| camera.try_cast::<Camera3D>().ok());
    let environment = (own.and_then(|camera| camera.get_environment()))
        .or_else(|| world.as_ref()?.get_environment())
        .or_else(|| world.as_ref()?.get_fallback_environment())
        .filter(|_| camera.is_3d);
    baker.current_node = Some(arena.clone());
    let environment = baker.value(&environment.to_variant());
    let classes: &[&str] = match camera.is_3d {
        true => &["DirectionalLight3D"],
        false => &["DirectionalLight2D", "CanvasModulate"],
    };
    let mut lights = Vec::new();
    // If the arena has its own, the others are those of its copies.
    for class in classes.iter().filter(|class| find(arena, class).is_empty()) {
        let found = find_in_scene(arena, class);
        lights.extend(found.iter().filter_map(|light| bake_light(light, class, baker)));
    }
    let filter = viewport.map(|viewport| viewport.get_default_canvas_item_texture_filter().ord());
    Surroundings {
        is_3d: camera.is_3d,
        screen: screen(),
        background: RenderingServer::singleton().get_default_clear_color(),
        texture_filter: filter.unwrap_or(1) as usize,
        environment,
        lights,
    }
}

fn bake_light(light: &Gd<Node>, class: &str, baker: &mut Baker) -> Option<Record> {
    if !light.clone().call("is_visible_in_tree", &[]).booleanize() {
        return None;
    }
    baker.current_node = Some(light.clone());
    let mut record = baker.record(&light.clone().upcast(), class, is_state);
    record.properties.push(("transform".to_owned(), Value::plain(&light.get("global_transform"))?));
    Some(record)
}

/// Finds the camera that shows this arena, and not a field of its copies.
pub struct SceneCamera {
    is_3d: bool,
    screen: Vector2,
    is_only_arena: bool,
    own: Option<Gd<Node>>,
}

impl SceneCamera {
    pub fn new(arena: &Gd<Node>, is_3d: bool) -> Self {
        let agents = find_in_scene(arena, "RLAgent");
        let is_only_arena =
            agents.iter().all(|agent| agent == arena || arena.is_ancestor_of(agent));
        let cameras = find(arena, if is_3d { "Camera3D" } else { "Camera2D" });
        let own = cameras.into_iter().find(|camera| is_3d || camera.get("enabled").booleanize());
        Self { is_3d, screen: screen(), is_only_arena, own }
    }

    fn choose(&self, arena: &Gd<Node>) -> Option<Gd<Node>> {
        let viewport = arena.get_viewport()?;
        let current: Option<Gd<Node>> = match self.is_3d {
            true => viewport.get_camera_3d().map(Gd::upcast),
            false => viewport.get_camera_2d().map(Gd::upcast),
        };
        current.filter(|camera| self.is_only_arena || arena.is_ancestor_of(camera)).or_else(|| {
            self.own.clone().filter(|camera| camera.is_instance_valid() && camera.is_inside_tree())
        })
    }

    pub fn shot(&self, arena: &Gd<Node>) -> Option<Shot> {
        match self.choose(arena)?.try_cast::<Camera3D>() {
            Ok(camera) => Some(self.shot_3d(&camera)),
            Err(camera) => Some(self.shot_2d(&camera.try_cast().ok()?)),
        }
    }

    fn shot_3d(&self, camera: &Gd<Camera3D>) -> Shot {
        let has_perspective = camera.get_projection() != ProjectionType::ORTHOGONAL;
        let side = match has_perspective {
            true => 2.0 * (camera.get_fov().to_radians() / 2.0).tan(),
            false => camera.get_size(),
        };
        let keeps_width = camera.get_keep_aspect_mode() == KeepAspect::WIDTH;
        Shot {
            pose: camera.get_camera_transform(),
            span: self.screen * side / if keeps_width { self.screen.x } else { self.screen.y },
            has_perspective,
            near: camera.get_near(),
            far: camera.get_far(),
        }
    }

    /// Worked out here, since the engine's own answer depends on the window, and on being current.
    fn shot_2d(&self, camera: &Gd<Camera2D>) -> Shot {
        let span = self.screen / camera.get_zoom().abs();
        let half = span / 2.0;
        let mut centre = camera.get_global_position();
        if camera.get_anchor_mode() == AnchorMode::FIXED_TOP_LEFT {
            centre += half;
        }
        if camera.is_limit_enabled() {
            let limit = |x, y| Vector2i::new(camera.get_limit(x), camera.get_limit(y)).to_vector2();
            centre = centre.coord_min(limit(Side::RIGHT, Side::BOTTOM) - half);
            centre = centre.coord_max(limit(Side::LEFT, Side::TOP) + half);
        }
        let angle = if camera.is_ignoring_rotation() { 0.0 } else { camera.get_global_rotation() };
        let pose = Transform2D::from_angle_origin(angle, centre + camera.get_offset());
        Shot { pose: lift_pose(pose), span, has_perspective: false, near: 0.0, far: 0.0 }
    }
}

pub fn world_position(body: &Gd<Node>) -> Option<Vector3> {
    if !body.is_instance_valid() || !body.is_inside_tree() {
        return None;
    }
    match body.clone().try_cast::<Node3D>() {
        Ok(body) => Some(body.get_global_position()),
        Err(body) => Some(lift(body.try_cast::<Node2D>().ok()?.get_global_position())),
    }
}
