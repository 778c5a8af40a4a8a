//! `HerGoalEnv` as scripts and the inspector see it.

use crate::attached::{Link, Payer, is_spatial};
use godot::prelude::*;

/// Teaches an agent to reach any goal, with no reward to write.
///
/// Add it as a child of an `RLAgent`, and pick the node that is to arrive and the node that marks
/// the goal. Or extend it with a script:
///
/// ```gdscript
/// extends HerGoalEnv
///
/// func _achieved_goal() -> Vector3:
///     return crate.position
///
/// func _desired_goal() -> Vector3:
///     return marker.position
/// ```
///
/// Draw a new goal in the agent's `_reset()`, and keep it out of `_observe()`: Knack adds both goals
/// to the observation. Each decision earns 0 if it reaches the goal and -1 if not, and training
/// replays a miss as a success for the goal that it did reach. The agent's `end_episode(false)` is
/// a failure. The goal may change at any time.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct HerGoalEnv {
    /// The Node2D or Node3D that is to get to the goal. `_achieved_goal()` wins over it.
    #[export]
    pub(super) achieved_goal_node: Link,

    /// The Node2D or Node3D that marks the goal. `_desired_goal()` wins over it.
    #[export]
    pub(super) desired_goal_node: Link,

    /// The node in whose frame their positions are taken, so that every copy of an arena has the
    /// same goals. If empty, it is their nearest common ancestor.
    #[export]
    pub(super) goal_arena: Link,

    /// The goal is reached at this distance or less, in the goal's own units.
    #[export(range = (0.0, 100.0, 0.001, or_greater, exp))]
    #[init(val = 0.05)]
    pub(super) tolerance: f64,

    /// Whether reaching the goal ends the episode. If not, success is judged on the last step.
    #[export]
    #[init(val = true)]
    pub(super) end_on_success: bool,

    /// How the gaps on the goal's axes make a distance.
    #[export_group(name = "Distance")]
    #[export(enum = (Euclidean = 0, Manhattan = 1, Largest = 2))]
    pub(super) goal_norm: i64,

    /// A factor for the gap on each axis; 0 ignores that axis. If empty, all count alike.
    #[export]
    pub(super) goal_weights: PackedFloat32Array,

    /// The axes, counted from 0, that are angles in radians. Their gap is the short way round.
    #[export]
    pub(super) goal_angles: PackedInt32Array,

    base: Base<Node>,
}

// The hooks are declared for the editor's help and completion, and called by name.
#[allow(dead_code)]
#[godot_api]
impl HerGoalEnv {
    /// The straight-line distance.
    #[constant]
    pub const GOAL_NORM_EUCLIDEAN: i64 = 0;
    /// The sum of the gaps on all axes.
    #[constant]
    pub const GOAL_NORM_MANHATTAN: i64 = 1;
    /// The largest gap on any axis.
    #[constant]
    pub const GOAL_NORM_LARGEST: i64 = 2;

    /// Returns what has been achieved now: a number, a vector or an array of these, in game units
    /// and relative to the arena.
    #[func(virtual, gd_self)]
    fn achieved_goal(_this: Gd<Self>) -> Variant {
        Variant::nil()
    }

    /// Returns what is wanted now, with as many values as `_achieved_goal()`.
    #[func(virtual, gd_self)]
    fn desired_goal(_this: Gd<Self>) -> Variant {
        Variant::nil()
    }

    /// Optional. Decides in place of `tolerance`. It is also asked about goals that were never set,
    /// long after the step, so it must look at its arguments alone.
    #[func(virtual, gd_self)]
    fn is_goal_reached(
        _this: Gd<Self>,
        achieved: PackedFloat32Array,
        desired: PackedFloat32Array,
    ) -> bool {
        drop((achieved, desired));
        false
    }
}

attached_node!(HerGoalEnv);

#[godot_dyn]
impl Payer for HerGoalEnv {}

/// The hook and the property, for the achieved goal and the desired one.
pub(super) const NAMES: [(&str, &str); 2] =
    [("_achieved_goal", "achieved_goal_node"), ("_desired_goal", "desired_goal_node")];

impl HerGoalEnv {
    fn problems(&self) -> Vec<String> {
        let sides = NAMES.into_iter().zip([self.achieved_goal_node, self.desired_goal_node]);
        let unknown = sides.filter(|((hook, _), node)| {
            !self.base().has_method(*hook) && !node.in_tree().is_some_and(|node| is_spatial(&node))
        });
        let unknown = unknown.map(|((hook, property), _)| {
            format!("Pick a Node2D or a Node3D as {property}, or write {hook}().")
        });
        let is_exact = (self.tolerance <= 0.0 && !self.base().has_method("_is_goal_reached"))
            .then(|| "A tolerance of 0 is never met; raise it.".to_owned());
        unknown.chain(is_exact).collect()
    }
}
