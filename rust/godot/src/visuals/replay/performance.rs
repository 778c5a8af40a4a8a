//! One clip's nodes, and their state at a moment.

use super::build::Builder;
use super::motion::Moment;
use super::player::Player;
use crate::visuals::format::{NodeRecord, Stage, Tracks};
use anyhow::{Context, Result};
use godot::prelude::*;
use std::collections::HashSet;

struct Actor {
    node: Gd<Node>,
    parent: Option<usize>,
    name: StringName,
    place: i32,
    life: (usize, usize),
    is_from_replay_scene: bool,
    is_attached: bool,
    is_present: bool,
}

/// Owns the nodes. One that is absent at the moment is out of the tree, as it was in the game.
#[derive(Default)]
pub struct Performance {
    actors: Vec<Actor>,
    players: Vec<Player>,
}

impl Performance {
    pub fn new(
        stage: &Stage,
        tracks: &Tracks,
        replay_scene: Option<&Gd<PackedScene>>,
        builder: &mut Builder,
    ) -> Result<Self> {
        let mut this = Self::default();
        let mut claimed = HashSet::new();
        for (record, &life) in stage.nodes.iter().chain(&tracks.nodes).zip(&tracks.lives) {
            let given = match (record.parent, replay_scene) {
                (None, Some(scene)) => {
                    Some(scene.instantiate().context("the replay scene is broken")?)
                }
                (Some(parent), Some(_)) => this.given_child(parent, record),
                (_, None) => None,
            };
            let given = given.filter(|node| claimed.insert(node.instance_id()));
            let is_given = given.is_some();
            this.actors.push(Actor {
                node: given.map_or_else(|| builder.node(&record.record), Ok)?,
                parent: record.parent,
                name: StringName::from(&record.name),
                place: record.place.min(i32::MAX as usize) as i32,
                life,
                is_from_replay_scene: is_given,
                is_attached: is_given,
                is_present: false,
            });
        }
        let mut copies = HashSet::new();
        for channel in &tracks.channels {
            let Actor { node, is_from_replay_scene, .. } = &this.actors[channel.node];
            this.players.extend(Player::new(
                channel,
                node,
                *is_from_replay_scene,
                builder,
                &mut copies,
            )?);
        }
        this.actors[0].node.set_name("Arena");
        Ok(this)
    }

    fn given_child(&self, parent: usize, record: &NodeRecord) -> Option<Gd<Node>> {
        let parent = Some(&self.actors[parent]).filter(|parent| parent.is_from_replay_scene)?;
        parent.node.get_children().iter_shared().find(|child| child.get_name() == &*record.name)
    }

    /// A replay scene's script may have freed it.
    pub fn node(&self, number: usize) -> Option<Gd<Node>> {
        self.actors
            .get(number)
            .map(|actor| &actor.node)
            .filter(|it| it.is_instance_valid())
            .cloned()
    }

    pub fn play(&mut self, moment: Moment) {
        self.cast(moment.frame);
        let mut disturbed = None;
        for player in &mut self.players {
            let actor = &self.actors[player.node];
            if actor.is_present
                && actor.node.is_instance_valid()
                && player.play(moment, disturbed == Some(player.node))
            {
                disturbed = Some(player.node);
            }
        }
    }

    /// Leavers go first, which frees their names for those that come.
    fn cast(&mut self, frame: usize) {
        let is_alive = |actor: &Actor| (actor.life.0..actor.life.1).contains(&frame);
        for actor in self.actors.iter_mut().skip(1) {
            if actor.is_attached && !is_alive(actor) && actor.node.is_instance_valid() {
                actor.is_attached = false;
                if let Some(mut parent) = actor.node.get_parent() {
                    parent.remove_child(&actor.node);
                }
            }
        }
        self.actors[0].is_present = true;
        for number in 1..self.actors.len() {
            let (earlier, rest) = self.actors.split_at_mut(number);
            let actor = &mut rest[0];
            let parent = &mut earlier[actor.parent.unwrap_or_default()];
            actor.is_present = parent.is_present && is_alive(actor);
            if actor.is_present && !actor.is_attached {
                actor.attach(&mut parent.node);
            }
        }
    }
}

impl Actor {
    fn attach(&mut self, parent: &mut Gd<Node>) {
        if !parent.is_instance_valid() || !self.node.is_instance_valid() {
            return;
        }
        self.is_attached = true;
        if !self.name.is_empty() {
            self.node.set_name(&self.name);
        }
        parent.add_child(&self.node);
        if self.place < parent.get_child_count() - 1 {
            parent.move_child(&self.node, self.place);
        }
    }
}

impl Drop for Performance {
    fn drop(&mut self) {
        for actor in self.actors.drain(..) {
            if actor.node.is_instance_valid() {
                actor.node.free();
            }
        }
    }
}
