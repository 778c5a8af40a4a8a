//! Draws what cameras see, in the middle of a physics tick.

use crate::engine;
use anyhow::{Context, Result, ensure};
use godot::classes::rendering_server::ViewportUpdateMode;
use godot::classes::{Image, RenderingServer, SubViewport};
use godot::prelude::*;
use std::cell::Cell;

thread_local! {
    static DRAWINGS: Cell<u64> = const { Cell::new(0) };
}

pub fn check() -> Result<()> {
    ensure!(
        engine::has_renderer(),
        "a camera needs a renderer, and Godot has none with --headless. Start a game without that option, or give a Knack command --render"
    );
    Ok(())
}

/// How often [`draw`] has been called.
pub fn drawings() -> u64 {
    DRAWINGS.get()
}

/// A window that someone watches is drawn too, or its notifiers would think that all had left the screen.
pub fn draw() {
    let mut server = RenderingServer::singleton();
    if let Some(root) =
        engine::scene_tree().filter(|_| engine::is_unseen()).and_then(|it| it.get_root())
    {
        server.viewport_set_update_mode(root.get_viewport_rid(), ViewportUpdateMode::DISABLED);
    }
    server.force_draw_ex().swap_buffers(false).done();
    DRAWINGS.set(drawings() + 1);
}

/// What a viewport of the game's own shows now, whatever its update mode.
pub fn picture_of(viewport: &Gd<SubViewport>) -> Result<Gd<Image>> {
    check()?;
    ensure!(viewport.is_inside_tree(), "it is not in the tree");
    let (mut server, rid) = (RenderingServer::singleton(), viewport.get_viewport_rid());
    let mode = server.viewport_get_update_mode(rid);
    server.viewport_set_update_mode(rid, ViewportUpdateMode::ONCE);
    draw();
    server.viewport_set_update_mode(rid, mode);
    server.texture_2d_get(server.viewport_get_texture(rid)).context("the renderer gave no picture")
}
