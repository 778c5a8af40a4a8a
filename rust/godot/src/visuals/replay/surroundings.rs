//! What stands around the replayed arena: the light, the background and the camera.

use super::build::Builder;
use crate::visuals::format::{Shot, Stage, Surroundings};
use crate::visuals::value::flatten_pose;
use anyhow::Result;
use godot::classes::control::{LayoutPreset, MouseFilter};
use godot::classes::environment::{AmbientSource, BgMode};
use godot::classes::viewport::DefaultCanvasItemTextureFilter;
use godot::classes::{Camera3D, CanvasLayer, ColorRect, DirectionalLight3D, Environment, Viewport};
use godot::prelude::*;

pub struct SurroundingNodes {
    pub root: Gd<Node>,
    camera: Option<Gd<Camera3D>>,
    texture_filter: Option<DefaultCanvasItemTextureFilter>,
}

impl SurroundingNodes {
    pub fn new(stage: &Stage, builder: &mut Builder) -> Result<Self> {
        let surroundings = &stage.surroundings;
        let texture_filter =
            DefaultCanvasItemTextureFilter::values().get(surroundings.texture_filter);
        let mut this =
            Self { root: Node::new_alloc(), camera: None, texture_filter: texture_filter.copied() };
        this.root.set_name("Studio");
        for light in &surroundings.lights {
            this.root.add_child(&builder.node(light)?);
        }
        if !surroundings.is_3d {
            this.root.add_child(&backdrop(surroundings.background));
            return Ok(this);
        }
        let is_lit = !surroundings.lights.is_empty()
            || stage.nodes.iter().any(|node| node.record.class.ends_with("Light3D"));
        let environment = surroundings.environment.to_variant(&builder.resources.objects)?;
        let environment = environment.try_to::<Gd<Environment>>().ok();
        if !is_lit && environment.is_none() {
            let mut sun = DirectionalLight3D::new_alloc();
            sun.set_rotation(Vector3::new(-0.95, -0.6, 0.0));
            sun.set_shadow(true);
            sun.set_param(godot::classes::light_3d::Param::ENERGY, 0.7);
            this.root.add_child(&sun);
        }
        let mut camera = Camera3D::new_alloc();
        camera.set_environment(&with_own_background(environment, surroundings));
        this.root.add_child(&camera);
        this.camera = Some(camera);
        Ok(this)
    }

    pub fn aim(&mut self, shot: Shot, viewport: &mut Gd<Viewport>, size: Vector2) {
        if !shot.pose.is_finite() || !shot.span.is_finite() {
            return;
        }
        if let Some(filter) = self.texture_filter {
            viewport.set_default_canvas_item_texture_filter(filter);
        }
        let Some(camera) = &mut self.camera else {
            let eye = flatten_pose(shot.pose);
            let scale = Vector2::splat(size.y / shot.span.y);
            let view = Transform2D::IDENTITY.translated(-eye.origin).rotated(-eye.rotation());
            viewport.set_canvas_transform(view.scaled(scale).translated(size / 2.0));
            return;
        };
        let near = shot.near.max(1e-3);
        let far = shot.far.clamp(near * 2.0, near * 1e6);
        if shot.has_perspective {
            let degrees = (2.0 * (shot.span.y / 2.0).atan()).to_degrees();
            camera.set_perspective(degrees.clamp(1.0, 170.0), near, far);
        } else {
            camera.set_orthogonal(shot.span.y.max(0.01), near, far);
        }
        camera.set_transform(shot.pose);
        if !camera.is_current() {
            camera.make_current();
        }
    }
}

impl Drop for SurroundingNodes {
    fn drop(&mut self) {
        if self.root.is_instance_valid() {
            self.root.clone().free();
        }
    }
}

/// The editor clears to its theme's colour, not to the game's.
fn backdrop(color: Color) -> Gd<CanvasLayer> {
    let mut fill = ColorRect::new_alloc();
    fill.set_color(color);
    fill.set_mouse_filter(MouseFilter::IGNORE);
    fill.set_anchors_preset(LayoutPreset::FULL_RECT);
    let mut layer = CanvasLayer::new_alloc();
    layer.set_layer(-1024);
    layer.add_child(&fill);
    layer
}

fn with_own_background(
    given: Option<Gd<Environment>>,
    surroundings: &Surroundings,
) -> Gd<Environment> {
    let mut environment = match given {
        Some(given) if given.get_background() != BgMode::CLEAR_COLOR => return given,
        Some(given) => given.duplicate_resource(),
        None => {
            let mut environment = Environment::new_gd();
            environment.set_ambient_source(AmbientSource::COLOR);
            environment.set_ambient_light_color(Color::from_rgb(0.8, 0.85, 1.0));
            environment.set_ambient_light_energy(0.35);
            environment
        }
    };
    environment.set_background(BgMode::COLOR);
    environment.set_bg_color(surroundings.background);
    environment
}
