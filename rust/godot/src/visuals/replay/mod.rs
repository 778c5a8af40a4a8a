//! `KnackReplay`, which shows a clip.

mod bounds;
mod build;
mod channel_player;
mod clip_nodes;
mod framing;
mod loaded_clip;
mod motion;
mod surroundings;
mod trail;

use crate::library::problem_of;
use anyhow::{Context, Result};
use framing::View;
use godot::classes::node::PhysicsInterpolationMode;
use godot::prelude::*;
use knack_play::training_nodes::KnackClip;
use loaded_clip::{LoadedClip, LoadedStage};

const STAGES_KEPT: usize = 4;

/// Shows a recorded clip, without simulating it again.
///
/// Put it alone in a `SubViewport` that has its own world, whose camera it then controls. It has
/// no clock: call `seek()` in every frame to play. It works in the editor too.
///
/// A clip holds only data. No script runs, except those of a `.replay.tscn` scene of this project.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct KnackReplay {
    /// Draws the way that the agent has come since the start of the clip.
    #[export]
    #[var(set)]
    trail_visible: bool,

    /// Follows the agent closely. Otherwise the view is that of the scene's camera, or one that
    /// frames the arena if `has_scene_camera()` is false.
    #[export]
    #[var(set)]
    follow_agent: bool,

    orbit: Vector2,
    #[init(val = 1.0)]
    zoom: f32,
    clip: Option<LoadedClip>,
    /// The most recently shown is last.
    stages: Vec<LoadedStage>,
    /// The size of the viewport that the camera was placed for.
    framed_size: Option<Vector2>,
    base: Base<Node>,
}

#[godot_api]
impl INode for KnackReplay {
    fn process(&mut self, _delta: f64) {
        let size = self.base().get_viewport().map(|viewport| viewport.get_visible_rect().size);
        if self.clip.is_some() && size != self.framed_size {
            self.update_view();
        }
    }

    fn exit_tree(&mut self) {
        self.framed_size = None;
    }
}

#[godot_api]
impl KnackReplay {
    /// Shows the clip's first frame, and returns an empty string. If the clip cannot be shown, as
    /// when a texture or mesh that it needs is gone, it shows nothing and returns the cause.
    #[func]
    fn load_clip(&mut self, clip: Option<Gd<KnackClip>>) -> GString {
        self.clear();
        let footage = clip.context("there is no clip").and_then(|clip| clip.bind().footage());
        problem_of(footage.and_then(|(stage, tracks)| self.show(&stage, &tracks)))
    }

    /// Like `load_clip()`, for a stage and tracks that do not come from a library.
    #[func]
    fn load_footage(&mut self, stage: PackedByteArray, tracks: PackedByteArray) -> GString {
        problem_of(self.show(stage.as_slice(), tracks.as_slice()))
    }

    /// Shows the clip as it was that many seconds from its start, or at its nearer end. Movement
    /// between two recorded frames is smoothed, but a teleport is not.
    #[func]
    fn seek(&mut self, seconds: f64) {
        if let Some(clip) = &mut self.clip {
            let seconds = if seconds.is_nan() { 0.0 } else { seconds as f32 };
            clip.seek(seconds.clamp(0.0, clip.duration()));
            self.update_view();
        }
    }

    /// Shows nothing.
    #[func]
    fn clear(&mut self) {
        let clip = self.clip.take();
        // Freeing a child notifies this node.
        let _reentrant = self.base_mut();
        drop(clip);
    }

    /// The clip's length in seconds, or 0 without a clip.
    #[func]
    fn get_duration(&self) -> f64 {
        self.clip.as_ref().map_or(0.0, |clip| clip.duration().into())
    }

    /// Whether the clip is of a 3D arena.
    #[func]
    fn is_3d(&self) -> bool {
        self.clip.as_ref().is_some_and(|clip| clip.is_3d)
    }

    /// The rebuilt arena, or null. Its nodes have the same paths from it as in the game, and are
    /// in the tree only for the time that they were then. They are freed with the clip.
    #[func]
    fn get_stage(&self) -> Option<Gd<Node>> {
        self.clip.as_ref()?.arena()
    }

    /// Whether a camera of the arena, or of a scene with just that arena, was recorded.
    #[func]
    fn has_scene_camera(&self) -> bool {
        self.clip.as_ref().is_some_and(LoadedClip::has_scene_camera)
    }

    /// Offsets the view, for this clip and later ones. In 3D, `orbit` is radians of yaw and pitch,
    /// which move the camera to the right and up. In 2D it moves the camera right and down, by a
    /// share of the view. A `zoom` above 1 magnifies.
    #[func]
    fn set_view(&mut self, orbit: Vector2, zoom: f32) {
        self.orbit = if orbit.is_finite() { orbit } else { Vector2::ZERO };
        self.zoom = if zoom.is_nan() { 1.0 } else { zoom.clamp(0.01, 100.0) };
        self.update_view();
    }

    /// Sets `trail_visible`.
    #[func]
    fn set_trail_visible(&mut self, visible: bool) {
        self.trail_visible = visible;
        self.update_view();
    }

    /// Sets `follow_agent`.
    #[func]
    fn set_follow_agent(&mut self, follow: bool) {
        self.follow_agent = follow;
        self.update_view();
    }
}

impl KnackReplay {
    /// After an error it shows nothing.
    fn show(&mut self, stage: &[u8], tracks: &[u8]) -> Result<()> {
        self.clear();
        let loaded = match self.stages.iter().position(|loaded| loaded.bytes == stage) {
            Some(index) => self.stages.remove(index),
            None => LoadedStage::new(stage)?,
        };
        let clip = LoadedClip::new(&loaded, tracks);
        self.stages.push(loaded);
        if self.stages.len() > STAGES_KEPT {
            self.stages.remove(0);
        }
        let roots = self.clip.insert(clip?).roots();
        for mut root in roots {
            root.set_physics_interpolation_mode(PhysicsInterpolationMode::OFF);
            self.base_mut().add_child(&root);
        }
        self.update_view();
        Ok(())
    }

    fn update_view(&mut self) {
        let viewport = self.base().get_viewport();
        if let Some((clip, mut viewport)) = self.clip.as_mut().zip(viewport) {
            let view =
                View { orbit: self.orbit, zoom: self.zoom, follows_agent: self.follow_agent };
            clip.update_view(&mut viewport, view, self.trail_visible);
            self.framed_size = Some(viewport.get_visible_rect().size);
        }
    }
}
