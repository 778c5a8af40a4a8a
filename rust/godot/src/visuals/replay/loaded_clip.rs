//! A clip that is built and on view.

use super::build::{self, Builder, Resources};
use super::clip_nodes::ClipNodes;
use super::framing::{Framing, View};
use super::motion::{self, FrameTime};
use super::surroundings::SurroundingNodes;
use super::trail::Trail;
use crate::visuals::format::{ResourceRecord, Shot, Stage, Tracks};
use anyhow::Result;
use godot::classes::{CanvasLayer, Viewport};
use godot::prelude::*;

/// A stage with its resources built, which is the slow part, for all clips on it to share.
pub struct LoadedStage {
    pub bytes: Vec<u8>,
    stage: Stage,
    resources: Resources,
}

impl LoadedStage {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let stage = Stage::from_bytes(bytes)?;
        let mut builder = Builder::new(Resources::default());
        builder.add_resources(&stage.resources)?;
        Ok(Self { bytes: bytes.to_vec(), stage, resources: builder.resources })
    }

    /// A file may have gone since the stage was built.
    fn check_assets(&self) -> Result<()> {
        self.stage.resources.iter().try_for_each(|record| match record {
            ResourceRecord::Asset(path) => build::check_asset(path),
            ResourceRecord::Embedded(_) => Ok(()),
        })
    }
}

const TRAIL_PIXELS: f32 = 2.5;

pub struct LoadedClip {
    pub is_3d: bool,
    tracks: Tracks,
    nodes: ClipNodes,
    surroundings: SurroundingNodes,
    trail: Trail,
    /// Measured once the nodes are in the tree.
    framing: Option<Framing>,
    /// Canvas layers that are laid out for the game's screen, with their own transforms.
    overlays: Vec<(Gd<CanvasLayer>, Transform2D)>,
    screen: Vector2,
    time: FrameTime,
}

impl LoadedClip {
    pub fn new(loaded: &LoadedStage, tracks: &[u8]) -> Result<Self> {
        let stage = &loaded.stage;
        loaded.check_assets()?;
        let mut tracks = Tracks::from_bytes(tracks, stage)?;
        let mut builder = Builder::new(loaded.resources.clone());
        builder.add_resources(&tracks.resources)?;
        let replay_scene =
            stage.replay_scene.as_deref().map(build::load_replay_scene).transpose()?;
        let mut surroundings = SurroundingNodes::new(stage, &mut builder)?;
        let mut nodes = ClipNodes::new(stage, &tracks, replay_scene.as_ref(), &mut builder)?;
        builder.check_time()?;
        nodes.play(FrameTime::default());
        let overlays = (stage.nodes.iter().chain(&tracks.nodes).enumerate())
            .filter(|(_, node)| node.record.class == "CanvasLayer")
            .filter_map(|(number, _)| nodes.node(number)?.try_cast::<CanvasLayer>().ok())
            .filter(|layer| !layer.is_following_viewport())
            .map(|layer| (layer.clone(), layer.get_transform()))
            .collect();
        tracks.channels = Vec::new();
        let is_3d = stage.surroundings.is_3d;
        Ok(Self {
            is_3d,
            tracks,
            nodes,
            trail: Trail::new(&mut surroundings.root, is_3d),
            surroundings,
            framing: None,
            overlays,
            screen: stage.surroundings.screen.coord_max(Vector2::ONE),
            time: FrameTime::default(),
        })
    }

    pub fn arena(&self) -> Option<Gd<Node>> {
        self.nodes.node(0)
    }

    /// The nodes to add to the tree.
    pub fn roots(&self) -> Vec<Gd<Node>> {
        self.arena().into_iter().chain([self.surroundings.root.clone()]).collect()
    }

    pub fn duration(&self) -> f32 {
        self.tracks.times.last().copied().unwrap_or_default()
    }

    pub fn has_scene_camera(&self) -> bool {
        !self.tracks.shots.is_empty()
    }

    pub fn seek(&mut self, seconds: f32) {
        self.time = FrameTime::at(seconds, &self.tracks.times);
        self.nodes.play(self.time);
    }

    /// Places the camera and the trail.
    pub fn update_view(&mut self, viewport: &mut Gd<Viewport>, view: View, has_trail: bool) {
        if self.framing.is_none() {
            self.framing = self.measure();
        }
        let Some(framing) =
            self.framing.as_ref().filter(|_| self.surroundings.root.is_instance_valid())
        else {
            return;
        };
        let path = &self.tracks.path;
        let body = match path.is_empty() {
            true => Vector3::ZERO,
            false => motion::pose_at(self.time, motion::along(path)).origin,
        };
        let size = viewport.get_visible_rect().size.coord_max(Vector2::ONE);
        let shot = framing.shot(self.scene_shot(), body, view, size.x / size.y);
        self.surroundings.aim(shot, viewport, size);
        if has_trail && !path.is_empty() {
            let distance =
                if shot.has_perspective { shot.pose.origin.distance_to(body) } else { 1.0 };
            let width = TRAIL_PIXELS * distance * shot.span.y / size.y;
            self.trail.draw(path, self.time, width);
        } else {
            self.trail.hide();
        }
        let scale = (size.x / self.screen.x).min(size.y / self.screen.y);
        let corner = (size - self.screen * scale) / 2.0;
        for (layer, own) in self.overlays.iter_mut().filter(|it| it.0.is_instance_valid()) {
            layer.set_transform(own.scaled(Vector2::splat(scale)).translated(corner));
        }
    }

    fn scene_shot(&self) -> Option<Shot> {
        let shots = &self.tracks.shots;
        let shot = *shots.get(self.time.frame)?;
        let pose = motion::pose_at(self.time, |frame| shots[frame.min(shots.len() - 1)].pose);
        Some(Shot { pose, ..shot })
    }

    fn measure(&mut self) -> Option<Framing> {
        let arena = self.arena().filter(|arena| arena.is_inside_tree())?;
        self.nodes.play(FrameTime::default());
        let body = self.tracks.body.and_then(|body| self.nodes.node(body));
        let body = body.filter(|body| body.is_inside_tree());
        let framing = Framing::new(&arena, body.as_ref(), &self.tracks.path, self.is_3d);
        self.nodes.play(self.time);
        Some(framing)
    }
}
