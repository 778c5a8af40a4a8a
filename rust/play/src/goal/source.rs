//! Reads the goals and the rule from an agent's `HerGoalEnv`.

use super::HerGoalEnv;
use super::frame::KnackGoalFrame;
use super::node::NAMES;
use crate::attached::{ancestors, is_spatial, nearest, nodes_of};
use crate::codec::numbers;
use crate::script_errors::call_hook;
use anyhow::{Context, Result, anyhow, bail, ensure};
use godot::prelude::*;
use knack_infer::goal::{GoalRule, Norm};

/// `None` for an empty property, and `Some(None)` for one whose node is gone.
type Picked = Option<Option<Gd<Node>>>;

fn gone(property: &str) -> String {
    format!("{property} was freed or has left the tree; assign another first")
}

pub struct GoalSource {
    node: Gd<HerGoalEnv>,
    /// Kept, because messages may come after the node is freed.
    label: String,
    /// For the achieved goal and the desired one.
    hooks: [Option<StringName>; 2],
    is_reached: Option<StringName>,
    frame: Option<Gd<KnackGoalFrame>>,
}

impl GoalSource {
    pub fn of(agent: &Gd<Node>) -> Result<Option<Self>> {
        let children = agent.get_children();
        let mut nodes =
            children.iter_shared().filter_map(|child| child.try_cast::<HerGoalEnv>().ok());
        let Some(node) = nodes.next() else { return Ok(None) };
        ensure!(nodes.next().is_none(), "it has two HerGoalEnv nodes; join their goals in one");
        let hook = |name: &str| node.has_method(name).then(|| StringName::from(name));
        Ok(Some(Self {
            label: format!("its HerGoalEnv \"{}\"", node.get_name()),
            hooks: NAMES.map(|(name, _)| hook(name)),
            is_reached: hook("_is_goal_reached"),
            frame: nodes_of(agent).into_iter().find_map(|it| it.try_cast().ok()),
            node,
        }))
    }

    /// Names the node in any error.
    fn using<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        ensure!(
            self.node.is_instance_valid(),
            "{} was freed; keep it for as long as its agent",
            self.label
        );
        read().with_context(|| self.label.clone())
    }

    /// The achieved goal and the desired one, each of `size` values if that is known.
    pub fn goals(&self, size: Option<usize>) -> Result<[Vec<f32>; 2]> {
        let goals = [self.using(|| self.goal(0))?, self.using(|| self.goal(1))?];
        let [achieved, desired] = [goals[0].len(), goals[1].len()];
        self.using(|| {
            ensure!(
                achieved == desired && achieved > 0,
                "the achieved goal has {achieved} values and the desired goal {desired}; give both the same ones"
            );
            let first = size.unwrap_or(achieved);
            ensure!(first == achieved, "the goals have {achieved} values, but had {first} at first; keep their size");
            Ok(goals)
        })
    }

    fn goal(&self, side: usize) -> Result<Vec<f32>> {
        if let Some(hook) = &self.hooks[side] {
            return call_hook(&self.node.clone().upcast(), hook, &[], |goal| numbers(goal, "goal"));
        }
        let (hook, property) = NAMES[side];
        let [node, other, arena] = self.nodes(side);
        let node =
            node.with_context(|| format!("{property} is empty; pick a node, or write {hook}()"))?;
        let node = node.with_context(|| gone(property))?;
        let position = position_in(&node, self.arena(&node, other, arena)?).with_context(|| {
            format!(
                "{property} is a {}, which has no position; pick a Node2D or a Node3D",
                node.get_class()
            )
        })?;
        numbers(&position, property)
    }

    /// The node of one side of the goal, that of the other, and `goal_arena`.
    fn nodes(&self, side: usize) -> [Picked; 3] {
        let own = self.node.bind();
        let nodes = [own.achieved_goal_node, own.desired_goal_node];
        [nodes[side], nodes[1 - side], own.goal_arena].map(|link| link.0.map(|_| link.in_tree()))
    }

    fn arena(&self, node: &Gd<Node>, other: Picked, arena: Picked) -> Result<Option<Gd<Node>>> {
        let arena = arena.map(|arena| arena.with_context(|| gone("goal_arena"))).transpose()?;
        let other = other.flatten().unwrap_or_else(|| self.node.clone().upcast());
        Ok(arena.or_else(|| ancestors(node).find(|above| above.is_ancestor_of(&other))))
    }

    /// The agent's axes in the arena. Empty without a `KnackGoalFrame`.
    pub fn rotation(&self, size: usize) -> Result<Vec<f32>> {
        let Some(frame) = &self.frame else { return Ok(Vec::new()) };
        self.using(|| {
            ensure!(frame.is_instance_valid(), "its KnackGoalFrame was freed");
            let [node, other, arena] = self.nodes(0);
            let arena = match node.flatten().filter(|_| self.hooks[0].is_none()) {
                Some(node) => self.arena(&node, other, arena)?,
                None => arena.flatten(),
            };
            let spatial = std::iter::successors(arena, |it| it.get_parent()).find(is_spatial);
            frame.bind().rotation(spatial, size)
        })
    }

    /// The rule as the node has it now, for goals of `size` values.
    pub fn rule(&self, size: usize) -> Result<GoalRule> {
        self.using(|| {
            let node = self.node.bind();
            let rule = GoalRule {
                tolerance: node.tolerance as f32,
                norm: match node.goal_norm {
                    HerGoalEnv::GOAL_NORM_EUCLIDEAN => Norm::Euclidean,
                    HerGoalEnv::GOAL_NORM_MANHATTAN => Norm::Manhattan,
                    HerGoalEnv::GOAL_NORM_LARGEST => Norm::LargestAxis,
                    other => bail!("goal_norm is {other}, which is no norm"),
                },
                weights: node.goal_weights.to_vec(),
                angles: node.goal_angles.as_slice().iter().map(|&axis| axis as usize).collect(),
                ends_on_success: node.end_on_success,
                is_scripted: self.is_reached.is_some(),
            };
            rule.check(size).map(|()| rule)
        })
    }

    pub fn is_reached(&self, rule: &GoalRule, achieved: &[f32], desired: &[f32]) -> Result<bool> {
        let Some(hook) = &self.is_reached else {
            return Ok(rule.is_within_tolerance(achieved, desired));
        };
        let goals = [achieved, desired].map(|goal| PackedFloat32Array::from(goal).to_variant());
        let read =
            |answer: &Variant| answer.try_to().map_err(|_| anyhow!("it must return true or false"));
        self.using(|| call_hook(&self.node.clone().upcast(), hook, &goals, read))
    }
}

/// An arena with no transform of its own has that of the nearest ancestor with one.
fn position_in(node: &Gd<Node>, arena: Option<Gd<Node>>) -> Option<Variant> {
    if let Ok(node) = node.clone().try_cast::<Node3D>() {
        let (frame, place) = (arena.and_then(nearest::<Node3D>), node.get_global_position());
        return Some(frame.map_or(place, |frame| frame.to_local(place)).to_variant());
    }
    let place = node.clone().try_cast::<Node2D>().ok()?.get_global_position();
    let frame = arena.and_then(nearest::<Node2D>);
    Some(frame.map_or(place, |frame| frame.to_local(place)).to_variant())
}
