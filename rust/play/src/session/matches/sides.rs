//! Finds out which agents are on which team, and which teams play each other.

use crate::agent::Agent;
use crate::attached::{Link, ancestors};
use crate::team::{KnackTeam, TeamConfig, TeamState, no_node_at};
use anyhow::{Result, bail};
use godot::prelude::*;
use std::collections::HashMap;
use std::rc::Rc;

/// One team of a match.
#[derive(Clone)]
pub struct Side {
    /// Of its `KnackTeam`, as is the path.
    pub name: String,
    pub path: String,
    pub agents: Vec<Rc<Agent>>,
    pub(super) node: Link,
    pub(super) state: Rc<TeamState>,
}

impl Side {
    /// `None` once its node is freed.
    pub fn config(&self) -> Option<TeamConfig> {
        Some(self.node.node()?.cast::<KnackTeam>().bind().config())
    }
}

/// The teams that have one parent.
pub(super) struct Rivals {
    pub parent: InstanceId,
    pub sides: Vec<Side>,
}

/// `checks_members` says whether a team must still have all its members, which a game may free.
pub(super) fn arrange(
    teams: &[Gd<KnackTeam>],
    agents: &[Rc<Agent>],
    checks_members: impl Fn(&Gd<KnackTeam>) -> bool,
) -> Result<Vec<Rivals>> {
    let (mut arenas, mut places) = (Vec::<Rivals>::new(), HashMap::new());
    for team in teams {
        let Some(parent) = team.get_parent().map(|it| it.instance_id()) else { continue };
        let at = arenas.iter().position(|it| it.parent == parent).unwrap_or_else(|| {
            arenas.push(Rivals { parent, sides: Vec::new() });
            arenas.len() - 1
        });
        let (path, (nodes, missing)) = (team.get_path().to_string(), team.bind().member_nodes());
        if let Some(missing) = missing.first().filter(|_| checks_members(team)) {
            bail!("{path}: {}", no_node_at(missing));
        }
        let place = (at, arenas[at].sides.len());
        for node in nodes {
            if let Some((at, side)) =
                places.insert(node.instance_id(), place).filter(|it| *it != place)
            {
                let other = &arenas[at].sides[side].path;
                bail!("{} is a member of both {other} and {path}; keep it in one", node.get_path());
            }
        }
        arenas[at].sides.push(Side {
            name: team.get_name().to_string(),
            path,
            agents: Vec::new(),
            node: Link(Some(team.instance_id())),
            state: team.bind().state.clone(),
        });
    }
    for agent in agents {
        let above = ancestors(&agent.node).map(|node| node.instance_id());
        let mut holders =
            agent.adopted_node().into_iter().chain([agent.node.instance_id()]).chain(above);
        let place = holders.find_map(|id| places.get(&id));
        agent.set_on_team(place.is_some());
        if let Some(&(at, side)) = place {
            arenas[at].sides[side].agents.push(agent.clone());
        }
    }
    Ok(arenas)
}
