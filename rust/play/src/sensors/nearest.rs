//! `KnackNearestSensor`.

use super::frame::Frame;
use super::motion::Motion;
use super::{Reader, Sensor};
use crate::attached::Link;
use crate::instances;
use anyhow::{Result, ensure};
use godot::prelude::*;
use knack_infer::part::{DEFAULT_LIST_LIMIT, ListShape, PartKind};
use knack_infer::policy::Arrangement;

const MAX_COUNT: i64 = 1024;
const CIRCLE_SEGMENTS: u16 = 48;

type Placed = (Gd<Node>, Vector3);

/// Lets its agent know where the nearest nodes of a kind are, in 2D or 3D.
///
/// Put it under an `RLAgent`, and name a `group` or pick a `scene`. For each of `count` places, nearest
/// first, the agent gets 1 and the offset to the node, or only zeros if there are too few. With a `count`
/// of 0 it gets a list of them all, which suits a crowd. Hidden nodes do not count, nor do its own body
/// and nodes in another copy that a `KnackArenaTiler` made.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackNearestSensor {
    /// The group whose nodes are sensed.
    #[export]
    group: GString,

    /// If `group` is empty, the instances of this scene are sensed, such as those of `coin.tscn`.
    #[export]
    scene: Option<Gd<PackedScene>>,

    /// How many of them. 0 is all, up to the nearest 64, as a list in which the order does not matter.
    #[export(range = (0.0, 16.0, or_greater))]
    #[init(val = 3)]
    count: i64,

    /// Nodes further off than this do not count; 0 is unlimited.
    #[export(range = (0.0, 1000.0, 0.01, or_greater, hide_slider))]
    max_distance: f64,

    /// If set, only nodes under this one count: for arenas that lie side by side in one scene.
    #[export]
    within: Link,

    /// The node that they are sensed from. If empty, the agent's body.
    #[export]
    origin: Link,

    /// Whether the offsets are along the axes of `origin`, rather than along the world's.
    #[export]
    turns_with_origin: bool,

    /// Whether each offset is followed by the difference of the velocities.
    #[export]
    senses_velocity: bool,

    motion: Motion,
    base: Base<Node>,
}

sensor_node!(KnackNearestSensor, |this, what| this.motion.notice(what));

impl KnackNearestSensor {
    fn frame(&self) -> Result<Frame> {
        ensure!(
            !self.group.is_empty() || self.scene.is_some(),
            "group is empty; name the group to sense, or pick a scene."
        );
        ensure!(
            (0..=MAX_COUNT).contains(&self.count),
            "count must be from 1 to {MAX_COUNT}, or 0 for all."
        );
        Frame::of(&self.base(), self.origin, self.turns_with_origin)
    }

    fn problems(&self) -> Vec<String> {
        Vec::from_iter(self.frame().err().map(|error| error.to_string()))
    }

    fn shape(&self, frame: &Frame) -> ListShape {
        let limit = if self.count == 0 { DEFAULT_LIST_LIMIT } else { self.count as usize };
        let axes = frame.axes();
        ListShape { limit, width: axes * (1 + usize::from(self.senses_velocity)), axes }
    }

    fn limit(&self) -> f32 {
        if self.max_distance > 0.0 { self.max_distance as f32 } else { f32::INFINITY }
    }

    /// The nodes that count, up to `limit` away.
    fn candidates(&self, frame: &Frame, limit: f32) -> Vec<Placed> {
        let (viewport, within) = (frame.node.get_viewport(), self.within.in_tree());
        let nodes = match self.scene.as_ref().filter(|_| self.group.is_empty()) {
            Some(scene) => instances::of(scene, &frame.node),
            None => {
                let group =
                    frame.node.get_tree().get_nodes_in_group(&StringName::from(&self.group));
                group.iter_shared().collect()
            }
        };
        let seen = |mut node: Gd<Node>| {
            let position =
                (node.get_viewport() == viewport).then(|| frame.position_of(&node))??;
            let counts = position.distance_to(frame.origin) <= limit
                && node != frame.node
                && !node.is_ancestor_of(&frame.node)
                && !node.is_queued_for_deletion()
                && within.as_ref().is_none_or(|arena| arena.is_ancestor_of(&node))
                && node.call("is_visible_in_tree", &[]).booleanize();
            counts.then_some((node, position))
        };
        nodes.into_iter().filter_map(seen).collect()
    }

    fn nearest(&self, frame: &Frame, mut nodes: Vec<Placed>) -> Vec<Placed> {
        nodes.retain(|(_, position)| position.distance_to(frame.origin) <= self.limit());
        let distance = |position: &Vector3| position.distance_squared_to(frame.origin);
        nodes.sort_by(|(_, a), (_, b)| distance(a).total_cmp(&distance(b)));
        nodes.truncate(self.shape(frame).limit);
        nodes
    }
}

impl Sensor for Gd<KnackNearestSensor> {
    fn sense_for(&self, reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        let settings = self.bind();
        let frame = settings.frame()?;
        let end = out.len() + settings.shape(&frame).size();
        // A node that is not among the nearest is followed too, since it may be next time.
        let limit = if settings.senses_velocity { f32::INFINITY } else { settings.limit() };
        let candidates = settings.candidates(&frame, limit);
        if settings.senses_velocity {
            let places = candidates.iter().map(|(node, position)| (node.instance_id(), *position));
            settings.motion.look(reader, places.chain([(frame.node.instance_id(), frame.origin)]));
        }
        for (node, position) in settings.nearest(&frame, candidates) {
            out.push(1.0);
            frame.push_seen(position - frame.origin, out);
            if settings.senses_velocity {
                let own = settings.motion.velocity_of(reader, &frame.node);
                frame.push_seen(settings.motion.velocity_of(reader, &node) - own, out);
            }
        }
        out.resize(end, 0.0);
        Ok(())
    }

    fn kind(&self) -> Option<PartKind> {
        let settings = Some(self.bind()).filter(|it| it.count == 0)?;
        Some(PartKind::List(settings.shape(&settings.frame().ok()?)))
    }

    fn forget(&self) {
        self.bind().motion.forget();
    }

    fn arrangement(&self) -> Option<Arrangement> {
        let settings = Some(self.bind()).filter(|it| it.count > 0)?;
        let axes = &["x", "y", "z"][..settings.frame().ok()?.axes()];
        let vectors = &["offset", "velocity"][..1 + usize::from(settings.senses_velocity)];
        let values =
            vectors.iter().flat_map(|it| axes.iter().map(move |axis| format!("{it} {axis}")));
        Some(Arrangement {
            places: (0..settings.count).map(|rank| [rank as f32, 0.0, 0.0]).collect(),
            channels: ["present".into()].into_iter().chain(values).collect(),
        })
    }

    fn outline(&self) -> Vec<[Vector3; 2]> {
        let settings = self.bind();
        let Ok(frame) = settings.frame() else { return Vec::new() };
        let on_circle = |index: u16| {
            let angle = std::f32::consts::TAU * f32::from(index) / f32::from(CIRCLE_SEGMENTS);
            frame.on_ground(Vector2::from_angle(angle) * settings.max_distance as f32)
        };
        let circle = (0..CIRCLE_SEGMENTS).map(|index| [on_circle(index), on_circle(index + 1)]);
        let nearest = settings.nearest(&frame, settings.candidates(&frame, settings.limit()));
        let to_nodes = nearest.into_iter().map(|(_, position)| [frame.origin, position]);
        to_nodes.chain(circle.filter(|_| settings.max_distance > 0.0)).collect()
    }
}
