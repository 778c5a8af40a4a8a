//! What a stage and a clip's tracks hold. docs/replay.md has the layout.

use super::value::Value;
use super::wire::{Envelope, Reader, Wire, Writer, wire_fields};
use anyhow::{Context, Result, ensure};
use godot::prelude::*;

const STAGE: Envelope = Envelope { mark: *b"KNST", version: 1 };
const TRACKS: Envelope = Envelope { mark: *b"KNTR", version: 1 };

pub const MAX_NODES: usize = 100_000;
pub const MAX_NODE_DEPTH: usize = 128;
pub const MAX_RESOURCE_DEPTH: usize = 16;

/// The channel of a node's own transform. A bone's is `BONE_POSE` and its index.
pub const POSE: &str = "@pose";
pub const BONE_POSE: &str = "@bone/";

/// An object to build: its class, and the properties to set, in order.
#[derive(Clone, Default)]
pub struct Record {
    pub class: String,
    pub properties: Vec<(String, Value)>,
}
wire_fields!(Record: class, properties);

#[derive(Clone)]
pub enum ResourceRecord {
    /// The path of one of the project's imported files.
    Asset(String),
    Embedded(Record),
}

impl Wire for ResourceRecord {
    fn put(&self, writer: &mut Writer) {
        matches!(self, Self::Embedded(_)).put(writer);
        match self {
            Self::Asset(path) => path.put(writer),
            Self::Embedded(record) => record.put(writer),
        }
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok(match bool::take(reader)? {
            false => Self::Asset(Wire::take(reader)?),
            true => Self::Embedded(Wire::take(reader)?),
        })
    }
}

pub struct NodeRecord {
    /// An earlier node. Only the first node, the arena, has none.
    pub parent: Option<usize>,
    /// Empty if the engine made it up.
    pub name: String,
    pub sibling_index: usize,
    pub record: Record,
}
wire_fields!(NodeRecord: parent, name, sibling_index, record);

/// What the scene had around the arena.
pub struct Surroundings {
    pub is_3d: bool,
    /// The size of the game's window, which cameras and overlays were laid out for.
    pub screen: Vector2,
    pub background: Color,
    pub texture_filter: usize,
    pub environment: Value,
    pub lights: Vec<Record>,
}
wire_fields!(Surroundings: is_3d, screen, background, texture_filter, environment, lights);

/// What all clips of an arena share.
pub struct Stage {
    pub resources: Vec<ResourceRecord>,
    pub nodes: Vec<NodeRecord>,
    pub surroundings: Surroundings,
    pub replay_scene: Option<String>,
}
wire_fields!(Stage: resources, nodes, surroundings, replay_scene);

/// What the scene's camera saw in one frame.
#[derive(Clone, Copy)]
pub struct Shot {
    pub pose: Transform3D,
    /// The width and height in view; with perspective, at a distance of one.
    pub span: Vector2,
    pub has_perspective: bool,
    pub near: f32,
    pub far: f32,
}
wire_fields!(Shot: pose, span, has_perspective, near, far);

/// One property of one node over time.
pub struct Channel {
    pub node: usize,
    /// Colons lead through resources, as in `material_override:albedo_color`.
    pub property: String,
    /// The frames in which it changed, rising.
    pub keys: Vec<(usize, Value)>,
}
wire_fields!(Channel: node, property, keys);

/// One clip. Its resources and nodes are numbered on from the stage's.
#[derive(Default)]
pub struct Tracks {
    pub resources: Vec<ResourceRecord>,
    pub nodes: Vec<NodeRecord>,
    pub times: Vec<f32>,
    /// For each node, its first frame and the frame after its last.
    pub lifetimes: Vec<(usize, usize)>,
    pub body: Option<usize>,
    /// The body's place in the world, for each frame or for none.
    pub path: Vec<Vector3>,
    /// For each frame or for none.
    pub shots: Vec<Shot>,
    pub channels: Vec<Channel>,
}
wire_fields!(Tracks: resources, nodes, times, lifetimes, body, path, shots, channels);

impl Stage {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        STAGE.seal(self).context("cannot store the arena's stage")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        STAGE.open(bytes).context("cannot read the clip's stage")
    }
}

impl Tracks {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        TRACKS.seal(self).context("cannot store the clip's tracks")
    }

    pub fn from_bytes(bytes: &[u8], stage: &Stage) -> Result<Self> {
        let checked = |tracks: Self| tracks.check(stage).map(|()| tracks);
        TRACKS.open(bytes).and_then(checked).context("cannot read the clip's tracks")
    }

    /// Checks every index, so that playback need not.
    fn check(&self, stage: &Stage) -> Result<()> {
        let frames = self.times.len();
        ensure!(
            self.times.first() == Some(&0.0) && self.times.is_sorted(),
            "its times do not rise from 0"
        );
        let nodes = stage.nodes.len() + self.nodes.len();
        ensure!(nodes <= MAX_NODES, "it has more than {MAX_NODES} nodes");
        ensure!(
            !stage.nodes.is_empty()
                && self.lifetimes.len() == nodes
                && self.body.is_none_or(|body| body < nodes),
            "they were recorded on another stage"
        );
        ensure!(
            [self.path.len(), self.shots.len()].iter().all(|&count| count == 0 || count == frames),
            "some of its frames are missing"
        );
        for channel in &self.channels {
            let rises = channel.keys.is_sorted_by(|before, after| before.0 < after.0);
            let ends_in_time = channel.keys.last().is_some_and(|key| key.0 < frames);
            ensure!(
                channel.node < nodes && rises && ends_in_time,
                "the track of {} is out of order",
                channel.property
            );
        }
        let mut depths = Vec::with_capacity(nodes);
        for node in stage.nodes.iter().chain(&self.nodes) {
            let depth = match node.parent {
                None => depths.is_empty().then_some(0),
                Some(parent) => depths.get(parent).map(|depth| depth + 1),
            };
            let depth = depth.filter(|&depth: &usize| depth <= MAX_NODE_DEPTH);
            depths.push(depth.context("its nodes do not form a tree of a sensible depth")?);
        }
        Ok(())
    }
}
