//! A camera and its picture in the rendering server. It is no node, so the game never sees it.

use super::frame::{Frame, flat};
use crate::{engine, rendering};
use anyhow::{Context, Result};
use godot::classes::rendering_server::ViewportUpdateMode;
use godot::classes::{Image, RenderingServer};
use godot::prelude::*;

/// Nothing nearer than this share of the range is drawn.
const NEAR_SHARE: f32 = 1e-3;

#[derive(Clone, Copy)]
pub struct Lens {
    pub pixels: Vector2i,
    /// In 2D the width of what it sees, and in 3D how far it sees.
    pub range: f32,
    pub degrees_across: f32,
    pub cull_mask: u32,
}

pub struct Eye {
    viewport: Rid,
    camera: Rid,
    canvas: Rid,
    /// The tick in which it was last aimed, and the number of drawings until then.
    aimed_at: Option<(u64, u64)>,
}

impl Eye {
    pub fn new() -> Self {
        let mut server = RenderingServer::singleton();
        let (viewport, camera) = (server.viewport_create(), server.camera_create());
        server.viewport_attach_camera(viewport, camera);
        server.camera_set_use_vertical_aspect(camera, true);
        server.viewport_set_active(viewport, true);
        Self { viewport, camera, canvas: Rid::Invalid, aimed_at: None }
    }

    /// The next drawing takes its picture.
    pub fn aim(&mut self, frame: &Frame, lens: Lens) -> Option<()> {
        let (mut server, viewport) = (RenderingServer::singleton(), self.viewport);
        let world = frame.node.get_viewport()?;
        server.viewport_set_size(viewport, lens.pixels.x, lens.pixels.y);
        server.viewport_set_disable_3d(viewport, !frame.is_3d);
        server.viewport_set_disable_2d(viewport, frame.is_3d);
        if frame.is_3d {
            server.viewport_set_scenario(viewport, world.find_world_3d()?.get_scenario());
            server.camera_set_perspective(
                self.camera,
                lens.degrees_across,
                NEAR_SHARE * lens.range,
                lens.range,
            );
            server.camera_set_transform(self.camera, Transform3D::new(frame.basis, frame.origin));
            server.camera_set_cull_mask(self.camera, lens.cull_mask);
        } else {
            let canvas = frame.node.clone().try_cast::<Node2D>().ok()?.get_canvas();
            if self.canvas != canvas {
                if self.canvas.is_valid() {
                    server.viewport_remove_canvas(viewport, self.canvas);
                }
                server.viewport_attach_canvas(viewport, canvas);
                self.canvas = canvas;
            }
            let [x, y, origin] = [frame.basis.col_a(), frame.basis.col_b(), frame.origin].map(flat);
            let (pixels, seen) =
                (lens.pixels.to_vector2(), Transform2D::from_cols(x, y, origin).affine_inverse());
            let view = seen.scaled(Vector2::splat(pixels.x / lens.range)).translated(pixels / 2.0);
            server.viewport_set_canvas_transform(viewport, canvas, view);
            server.viewport_set_canvas_cull_mask(viewport, lens.cull_mask);
        }
        server.viewport_set_update_mode(viewport, ViewportUpdateMode::ONCE);
        self.aimed_at = Some((engine::now(), rendering::drawings()));
        Some(())
    }

    /// It takes one picture in a tick, unless it is aimed again.
    pub fn picture(&mut self, frame: &Frame, lens: Lens) -> Result<Gd<Image>> {
        if self.aimed_at.is_none_or(|(tick, _)| tick != engine::now()) {
            self.aim(frame, lens).context("there is no world to look at")?;
        }
        if self.aimed_at.is_some_and(|(_, drawings)| drawings == rendering::drawings()) {
            rendering::draw();
        }
        let server = RenderingServer::singleton();
        server
            .texture_2d_get(server.viewport_get_texture(self.viewport))
            .context("the renderer gave no picture")
    }
}

impl Drop for Eye {
    fn drop(&mut self) {
        let mut server = RenderingServer::singleton();
        [self.viewport, self.camera].into_iter().for_each(|it| server.free_rid(it));
    }
}
