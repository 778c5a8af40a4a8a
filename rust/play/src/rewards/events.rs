//! The three nodes that pay when something happens in the game.

use super::listener::{Listener, Payout, WatchConfig, Watching};
use super::node::channel_named;
use crate::attached::{Link, Payer};
use godot::prelude::*;
use godot::register::info::PropertyInfo;
use knack_data::channels::Kind;

/// Pays its agent each time a signal is emitted.
///
/// Put it under an `RLAgent`, and pick a `source` and one of its signals. Its channel is of the
/// kind Outcome. For something that can be repeated at will, use `KnackSubgoalReward`, or the
/// agent will do nothing else.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackSignalReward {
    /// The node whose signal or state is watched. If empty, the agent's body.
    #[export]
    source: Link,

    /// If set, every instance of this scene is a source, such as each one of `coin.tscn`.
    #[export]
    source_scene: Option<Gd<PackedScene>>,

    /// If set, the autoload of this name is the source.
    #[export]
    source_autoload: GString,

    /// The signal of `source` that earns the reward.
    #[export]
    signal_name: GString,

    /// If set, the signal counts only when this node is among its arguments, as a body is for
    /// `body_entered`.
    #[export]
    only_for: Link,

    /// An expression on `source`, in which `body` is the agent's body, such as
    /// `overlaps_body(body)`. With a signal it must hold as well. With none, every decision after
    /// which it holds is paid.
    #[export]
    condition: GString,

    /// What is paid each time.
    #[export]
    #[init(val = 1.0)]
    amount: f64,

    /// The channel to pay into. If empty, this node's name in snake case.
    #[export]
    channel: GString,

    /// Whether it also ends the episode, and how.
    #[export(enum = (No = 0, Success = 1, Failure = 2))]
    ends_episode: i64,

    base: Base<Node>,
}

/// Pays its agent once in each episode, for a step on the way.
///
/// Put it under an `RLAgent`, and pick a `source` and one of its signals, or a `condition`. Since
/// it pays only once, it cannot be farmed. Its channel is of the kind Progress. Let the agent
/// observe whether the step is done.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackSubgoalReward {
    /// The node whose signal or state is watched. If empty, the agent's body.
    #[export]
    source: Link,

    /// If set, every instance of this scene is a source, such as each one of `coin.tscn`.
    #[export]
    source_scene: Option<Gd<PackedScene>>,

    /// If set, the autoload of this name is the source.
    #[export]
    source_autoload: GString,

    /// The signal of `source` that marks the subgoal.
    #[export]
    signal_name: GString,

    /// If set, the signal counts only when this node is among its arguments, as a body is for
    /// `body_entered`.
    #[export]
    only_for: Link,

    /// An expression on `source`, in which `body` is the agent's body, such as `has_key`. With a
    /// signal it must hold as well. With none, it is checked after every decision.
    #[export]
    condition: GString,

    /// What is paid, the first time.
    #[export]
    #[init(val = 0.25)]
    amount: f64,

    /// The channel to pay into. If empty, this node's name in snake case.
    #[export]
    channel: GString,

    base: Base<Node>,
}

/// Charges its agent for something forbidden, and counts the violations.
///
/// Put it under an `RLAgent`, and pick a `source` and one of its signals, or a `condition`. Its
/// channel is of the kind Path, so Knack scales it to the outcome; the setting `path_weight` says
/// how much rules count. Violations are reported apart from the reward.
///
/// With rules alone, doing nothing wins. Pay for an outcome too, and leave a lawful way to it.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackRule {
    /// The node whose signal or state is watched. If empty, the agent's body.
    #[export]
    source: Link,

    /// If set, every instance of this scene is a source, such as each one of `coin.tscn`.
    #[export]
    source_scene: Option<Gd<PackedScene>>,

    /// If set, the autoload of this name is the source.
    #[export]
    source_autoload: GString,

    /// The signal of `source` that marks a violation.
    #[export]
    signal_name: GString,

    /// If set, the signal counts only when this node is among its arguments, as a body is for
    /// `body_entered`.
    #[export]
    only_for: Link,

    /// What is forbidden: an expression on `source`, in which `body` is the agent's body, such as
    /// `overlaps_body(body)`. With a signal it must hold as well. With none, every decision after
    /// which it holds is charged, and each unbroken stretch of them is one violation.
    #[export]
    condition: GString,

    /// What is taken away each time. With 0 the rule only counts.
    #[export(range = (0.0, 10.0, 0.001, or_greater))]
    #[init(val = 1.0)]
    penalty: f64,

    /// The channel to charge. If empty, this node's name in snake case.
    #[export]
    channel: GString,

    /// Whether a violation ends the episode as a failure, whatever a verifier says.
    #[export]
    fails_episode: bool,

    base: Base<Node>,
}

macro_rules! watching {
    ($class:ident, $kind:expr, |$node:ident| $amount:expr, $payout:expr) => {
        impl Watching for $class {
            fn config(&self) -> WatchConfig {
                let $node = self;
                WatchConfig {
                    source: self.source,
                    scene: self.source_scene.clone(),
                    autoload: self.source_autoload.clone(),
                    signal: self.signal_name.clone(),
                    only_for: self.only_for,
                    condition: self.condition.clone(),
                    amount: $amount,
                    payout: $payout,
                }
            }

            fn channel(&self) -> knack_data::channels::Channel {
                channel_named(&self.channel, &self.base(), $kind)
            }
        }

        impl $class {
            fn term(node: Gd<Self>) -> Listener<Self> {
                Listener::new(node)
            }

            fn problems(&self) -> Vec<String> {
                self.config().problems(&self.base(), &self.channel())
            }
        }

        reward_node!(
            $class,
            fn on_validate_property(&self, property: &mut PropertyInfo) {
                self.config().suggest_signals(&self.base(), property);
            }
        );
    };
}

watching!(
    KnackSignalReward,
    Kind::Outcome,
    |node| node.amount,
    Payout::EachTime {
        ends_as_success: (node.ends_episode != 0).then_some(node.ends_episode == 1)
    }
);
watching!(KnackSubgoalReward, Kind::Progress, |node| node.amount, Payout::Once);
watching!(KnackRule, Kind::Path, |node| node.penalty, Payout::Rule { fails: node.fails_episode });

#[godot_dyn]
impl Payer for KnackSignalReward {}

#[godot_dyn]
impl Payer for KnackSubgoalReward {}
