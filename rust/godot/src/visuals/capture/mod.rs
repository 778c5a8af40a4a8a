//! Records an arena as a stage, which is baked once, and the tracks of each clip on it.

mod arena_tracker;
mod bake;
mod keyframes;
mod listed_property;
mod node_tracker;
mod signal_flag;
mod surroundings;
mod tracked_property;
mod warnings;

use super::format::{Stage, Tracks};
use super::{allowed, wire};
use anyhow::{Context, Result, ensure};
use arena_tracker::ArenaTracker;
use bake::ResourceTable;
use godot::prelude::*;
use knack_play::attached::{ancestors, is_spatial};
use listed_property::ListedProperty;
use std::sync::Arc;
use surroundings::SceneCamera;

/// Nodes made by scripts are stored with each clip, which keeps stages alike, unless they weigh
/// more than this: then they are a generated level, and go on the stage.
const MAX_UNSTAGED_NODE_BYTES: usize = 48 << 10;

pub struct CaptureOptions {
    pub arena: Gd<Node>,
    /// Its nearest `Node2D` or `Node3D` ancestor is the body to frame.
    pub agent: Gd<Node>,
    /// Each is `Path/From/Arena:property`.
    pub properties: Vec<String>,
    pub replay_scene: Option<Gd<PackedScene>>,
}

pub struct Footage {
    /// The same `Arc` for as long as the stage is unchanged.
    pub stage: Arc<Vec<u8>>,
    pub tracks: Vec<u8>,
}

struct BakedStage {
    bytes: Arc<Vec<u8>>,
    resources: ResourceTable,
    camera: SceneCamera,
}

pub struct Capture {
    arena: Gd<Node>,
    body: Option<Gd<Node>>,
    replay_scene: Option<String>,
    tracker: ArenaTracker,
    baked: Option<BakedStage>,
    clip: Option<Tracks>,
    warnings: Vec<String>,
}

impl Capture {
    pub fn new(options: CaptureOptions) -> Result<Self> {
        let CaptureOptions { arena, agent, properties, replay_scene } = options;
        let replay_scene = replay_scene.map(|scene| scene.get_path().to_string());
        replay_scene.as_deref().map(allowed::check_replay_scene).transpose()?;
        let listed = properties.iter().map(|text| ListedProperty::parse(text, &arena));
        let listed = listed.collect::<Result<Vec<_>>>()?;
        let unseen = (properties.iter().zip(&listed))
            .filter(|(_, listed)| listed.is_script_variable && replay_scene.is_none());
        let warnings = unseen
            .map(|(text, _)| {
                format!("{text} is a script's variable, so only a replay scene shows it")
            })
            .collect();
        let body = ancestors(&agent).find(is_spatial);
        let tracker = ArenaTracker::new(arena.clone(), listed, replay_scene.is_some());
        Ok(Self { arena, body, replay_scene, tracker, baked: None, clip: None, warnings })
    }

    /// Drops any unfinished clip.
    pub fn begin_clip(&mut self) -> Result<()> {
        self.clip = None;
        self.check_arena()?;
        let baked = match self.baked.take() {
            Some(baked) => baked,
            None => self.bake_stage()?,
        };
        self.tracker.restart();
        self.tracker.baker.table = baked.resources.clone();
        self.baked = Some(baked);
        self.clip = Some(Tracks::default());
        Ok(())
    }

    /// Samples the arena now. `seconds` rise from 0.
    pub fn frame(&mut self, seconds: f32) -> Result<()> {
        self.check_arena()?;
        let (clip, baked) =
            self.clip.as_mut().zip(self.baked.as_ref()).context("no clip was begun")?;
        let frame = clip.times.len();
        let is_in_order = clip.times.last().map_or(seconds == 0.0, |&last| seconds >= last);
        ensure!(is_in_order, "a clip's times must rise from 0, and {seconds} does not");
        self.tracker.sample(frame)?;
        clip.times.push(seconds);
        if frame == 0 {
            clip.body = self.body.as_ref().and_then(|body| self.tracker.number_of(body));
        }
        extend_samples(
            &mut clip.path,
            frame,
            self.body.as_ref().and_then(surroundings::world_position),
        );
        extend_samples(&mut clip.shots, frame, baked.camera.shot(&self.arena));
        Ok(())
    }

    pub fn finish_clip(&mut self) -> Result<Footage> {
        let (mut clip, baked) =
            self.clip.take().zip(self.baked.as_ref()).context("no clip was begun")?;
        ensure!(!clip.times.is_empty(), "the clip has no frames");
        for (number, node) in self.tracker.nodes.iter_mut().enumerate() {
            clip.lifetimes.push(node.lifetime);
            node.take_channels(number, self.replay_scene.is_none(), &mut clip.channels);
        }
        clip.nodes = std::mem::take(&mut self.tracker.records);
        clip.resources = std::mem::take(&mut self.tracker.baker.table.records);
        Ok(Footage { stage: baked.bytes.clone(), tracks: clip.to_bytes()? })
    }

    /// What cannot be captured, each thing once.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.drain(..).chain(self.tracker.baker.warnings.take()).collect()
    }

    fn check_arena(&self) -> Result<()> {
        ensure!(
            self.arena.is_instance_valid() && self.arena.is_inside_tree(),
            "the arena has left the scene"
        );
        Ok(())
    }

    fn bake_stage(&mut self) -> Result<BakedStage> {
        let body = self.body.as_ref().filter(|body| body.is_instance_valid());
        let camera = SceneCamera::new(&self.arena, surroundings::is_3d(&self.arena, body));
        let tracker = &mut self.tracker;
        tracker.restart();
        tracker.baker.table = ResourceTable::default();
        let surroundings = surroundings::bake(&self.arena, &camera, &mut tracker.baker);
        tracker.add_to_stage(false)?;
        tracker.close_stage();
        let mut nodes = std::mem::take(&mut tracker.records);
        let mut resources = tracker.baker.table.clone();

        tracker.baker.table.records.clear();
        tracker.add_to_stage(true)?;
        let weight = wire::bytes_of(&tracker.records).len()
            + wire::bytes_of(&tracker.baker.table.records).len();
        if weight > MAX_UNSTAGED_NODE_BYTES {
            tracker.close_stage();
            nodes.append(&mut tracker.records);
            tracker.baker.table.records.splice(0..0, resources.records);
            resources = tracker.baker.table.clone();
        }
        let stage = Stage {
            resources: std::mem::take(&mut resources.records),
            nodes,
            surroundings,
            replay_scene: self.replay_scene.clone(),
        };
        Ok(BakedStage { bytes: Arc::new(stage.to_bytes()?), resources, camera })
    }
}

/// Keeps `samples` either empty or one for each frame, by filling gaps with a neighbour.
fn extend_samples<T: Copy>(samples: &mut Vec<T>, frame: usize, sample: Option<T>) {
    if let Some(sample) = sample.or(samples.last().copied()) {
        samples.resize(frame + 1, sample);
    }
}
