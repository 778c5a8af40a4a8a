//! `KnackTargetSensor`.

use super::frame::Frame;
use super::motion::Motion;
use super::{Reader, Sensor};
use crate::attached::Link;
use anyhow::{Context, Result};
use godot::prelude::*;

const OTHER_SPACE: &str = "target and origin must both be a Node2D, or both a Node3D.";

/// Lets its agent know where one node is, and how it moves, relative to itself, in 2D or 3D.
///
/// Put it under an `RLAgent`, and pick a `target`. The agent gets the offset to it, and then the
/// difference of their velocities. While the target is empty or gone, all of that is 0.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackTargetSensor {
    /// The `Node2D` or `Node3D` to sense. A script may change it at any time.
    #[export]
    target: Link,

    /// The node that it is sensed from. If empty, the agent's body.
    #[export]
    origin: Link,

    /// Whether the offset is along the axes of `origin`, as suits a character that steers, rather
    /// than along the world's.
    #[export]
    turns_with_origin: bool,

    /// Whether the agent gets the velocity too: a body's own, or how far any other node has moved.
    #[export]
    #[init(val = true)]
    senses_velocity: bool,

    motion: Motion,
    base: Base<Node>,
}

sensor_node!(KnackTargetSensor, |this, what| this.motion.notice(what));

impl KnackTargetSensor {
    fn frame(&self) -> Result<Frame> {
        Frame::of(&self.base(), self.origin, self.turns_with_origin)
    }

    fn problems(&self) -> Vec<String> {
        Vec::from_iter(match (self.frame(), self.target.in_tree()) {
            (Err(error), _) => Some(error.to_string()),
            // In play, a script may pick the target later.
            (_, None) => godot::init::is_editor_hint()
                .then(|| "target is empty, or its node is missing; pick the node to sense.".into()),
            (Ok(frame), Some(target)) => {
                frame.position_of(&target).is_none().then(|| OTHER_SPACE.into())
            }
        })
    }
}

impl Sensor for Gd<KnackTargetSensor> {
    fn sense_for(&self, reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        let settings = self.bind();
        let frame = settings.frame()?;
        let target = settings.target.in_tree().unwrap_or_else(|| frame.node.clone());
        let position = frame.position_of(&target).context(OTHER_SPACE)?;
        frame.push_seen(position - frame.origin, out);
        if settings.senses_velocity {
            let places =
                [(frame.node.instance_id(), frame.origin), (target.instance_id(), position)];
            settings.motion.look(reader, places);
            let velocity = |node| settings.motion.velocity_of(reader, node);
            frame.push_seen(velocity(&target) - velocity(&frame.node), out);
        }
        Ok(())
    }

    fn forget(&self) {
        self.bind().motion.forget();
    }

    fn outline(&self) -> Vec<[Vector3; 2]> {
        let settings = self.bind();
        let line =
            |frame: Frame| Some([frame.origin, frame.position_of(&settings.target.in_tree()?)?]);
        Vec::from_iter(settings.frame().ok().and_then(line))
    }
}
