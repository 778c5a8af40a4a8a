//! `KnackApproachReward`.

use super::node::{channel_named, not_finite};
use crate::agent::{Agent, RewardTerm};
use crate::attached::{Link, Payer, body_of};
use anyhow::Result;
use godot::prelude::*;
use knack_data::channels::{Channel, Kind};
use std::cell::{Cell, RefCell};

/// A start this near, in the scene's units, leaves no way to go.
const NO_WAY: f64 = 1e-4;

/// Pays its agent for getting nearer to a node, in 2D or 3D.
///
/// Put it under an `RLAgent`, and pick a `target`. Moving away costs what coming nearer paid, and
/// the learner gets it as the change of a potential, so pacing to and fro earns nothing. It
/// measures in a straight line. Its channel is of the kind Progress.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackApproachReward {
    /// The `Node2D` or `Node3D` to get to. A script may change it at any time, which neither pays
    /// nor costs. While it is empty or gone, nothing is paid.
    #[export]
    target: Link,

    /// What has to get there, such as a ball. If empty, the agent's body.
    #[export]
    mover: Link,

    /// What is paid for coming `distance` nearer.
    #[export]
    #[init(val = 0.5)]
    amount: f64,

    /// The distance that earns `amount`, in the scene's units. With 0 it is the whole way, as
    /// measured when the episode starts or the target changes.
    #[export(range = (0.0, 1000.0, 0.01, or_greater, hide_slider))]
    distance: f64,

    /// The channel to pay into. If empty, this node's name in snake case.
    #[export]
    channel: GString,

    /// Once this leg has been measured.
    leg: Cell<Option<Leg>>,
    base: Base<Node>,
}

#[derive(Clone, Copy)]
struct Leg {
    ends: (Link, Link),
    whole_way: f64,
    left: f64,
}

#[godot_api]
impl KnackApproachReward {
    /// Call this after moving the target, or the mover, in one jump, so that the jump neither pays
    /// nor costs. Episodes need no call.
    #[func]
    fn measure_anew(&self) {
        self.leg.set(self.new_leg());
    }
}

reward_node!(KnackApproachReward);

#[godot_dyn]
impl Payer for KnackApproachReward {}

impl KnackApproachReward {
    fn term(node: Gd<Self>) -> Approach {
        Approach { node, channel: RefCell::default() }
    }

    fn channel(&self) -> Channel {
        channel_named(&self.channel, &self.base(), Kind::Progress)
    }

    fn ends(&self) -> (Link, Link) {
        let mover =
            if self.mover.0.is_some() { self.mover } else { Link::to(body_of(&self.base())) };
        (mover, self.target)
    }

    fn new_leg(&self) -> Option<Leg> {
        let ends = self.ends();
        let left = distance_between(ends)?;
        Some(Leg { ends, whole_way: if self.distance > 0.0 { self.distance } else { left }, left })
    }

    /// What was earned since the last call, and the potential now.
    fn advance(&self) -> Option<(f64, f64)> {
        let is_current = |leg: &Leg| {
            leg.ends.1 == self.target && (self.mover.0.is_none() || leg.ends.0 == self.mover)
        };
        let Some(leg) = self.leg.take().filter(is_current) else {
            self.measure_anew();
            return None;
        };
        let left = distance_between(leg.ends)?;
        self.leg.set(Some(Leg { left, ..leg }));
        let rate = if leg.whole_way < NO_WAY { 0.0 } else { self.amount / leg.whole_way };
        Some((rate * (leg.left - left), -rate * left))
    }

    fn problems(&self) -> Vec<String> {
        let placed = match self.ends() {
            // In play, a script may pick the target later.
            (_, target) if target.in_tree().is_none() => godot::init::is_editor_hint()
                .then_some("target is empty, or its node is missing; pick the node to get to."),
            (mover, _) if mover.in_tree().is_none() => {
                Some("The agent has no 2D or 3D body above it; set mover.")
            }
            ends => distance_between(ends)
                .is_none()
                .then_some("target and mover must both be a Node2D, or both a Node3D."),
        };
        let amount = not_finite("amount", self.amount, &self.channel());
        placed.map(String::from).into_iter().chain(amount).collect()
    }
}

fn distance_between((mover, target): (Link, Link)) -> Option<f64> {
    let (mover, target) = (mover.in_tree()?, target.in_tree()?);
    Some(f64::from(match mover.try_cast::<Node2D>() {
        Ok(mover) => {
            let target = target.try_cast::<Node2D>().ok()?;
            mover.get_global_position().distance_to(target.get_global_position())
        }
        Err(mover) => {
            let (mover, target) =
                (mover.try_cast::<Node3D>().ok()?, target.try_cast::<Node3D>().ok()?);
            mover.get_global_position().distance_to(target.get_global_position())
        }
    }))
}

struct Approach {
    node: Gd<KnackApproachReward>,
    channel: RefCell<GString>,
}

impl RewardTerm for Approach {
    fn channel(&self) -> Channel {
        self.node.bind().channel()
    }

    fn problems(&self) -> Vec<String> {
        self.node.bind().problems()
    }

    fn begin_episode(&self, _agent: &Agent) -> Result<()> {
        self.channel.replace(GString::from(&self.channel().name));
        self.node.bind().measure_anew();
        Ok(())
    }

    fn review_decision(&self, agent: &Agent) -> Result<()> {
        let Some((earned, potential)) = self.node.bind().advance() else { return Ok(()) };
        agent.pay_alone(earned, potential, self.channel.borrow().clone())
    }
}
