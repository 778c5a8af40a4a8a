//! Guesses the agent and the arena that a user left unnamed.

use crate::agent::Agent;
use crate::attached::{ancestors, is_spatial};
use crate::session::Roster;
use godot::prelude::*;
use std::rc::Rc;

fn ancestry(node: Gd<Node>) -> impl Iterator<Item = Gd<Node>> {
    // A viewport, be it the root window or that of a tiler's copy, is no part of the scene in it.
    [node.clone()].into_iter().chain(ancestors(&node)).take_while(|node| !node.is_class("Viewport"))
}

pub fn nearest_agent(node: Gd<Node>, roster: &Roster) -> Option<Rc<Agent>> {
    let agents = roster.agents();
    ancestry(node).find_map(|above| {
        agents.iter().find(|it| above == it.node || above.is_ancestor_of(&it.node)).cloned()
    })
}

/// The largest branch that holds no other agent of this behaviour. If that is only the agent's
/// body, the agents share a level, and the arena is the scene that the body was placed in.
pub fn arena_of(agent: &Agent, roster: &Roster) -> Gd<Node> {
    let (node, behavior) = (agent.node.clone(), agent.config().behavior);
    let mut others = roster.agents();
    others.retain(|other| other.id != agent.id && other.config().behavior == behavior);
    let line: Vec<_> = ancestry(node.clone()).collect();
    let own = line
        .iter()
        .take_while(|above| !others.iter().any(|other| above.is_ancestor_of(&other.node)))
        .count();
    let body = line.iter().position(is_spatial).unwrap_or(0);
    let arena = match own > body + 1 {
        true => line.get(own - 1),
        false => {
            line[own..].iter().find(|above| !above.get_scene_file_path().is_empty()).or(line.last())
        }
    };
    arena.cloned().unwrap_or(node)
}
