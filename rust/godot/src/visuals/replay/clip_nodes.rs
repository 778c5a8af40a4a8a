//! One clip's nodes, and their state at a moment.

use super::build::Builder;
use super::channel_player::ChannelPlayer;
use super::motion::FrameTime;
use crate::visuals::format::{NodeRecord, Stage, Tracks};
use anyhow::{Context, Result};
use godot::prelude::*;
use std::collections::HashSet;

struct ClipNode {
    node: Gd<Node>,
    parent: Option<usize>,
    name: StringName,
    sibling_index: i32,
    lifetime: (usize, usize),
    is_from_replay_scene: bool,
    is_attached: bool,
    is_present: bool,
}

/// Owns the nodes. One that is absent at the moment is out of the tree, as it was in the game.
#[derive(Default)]
pub struct ClipNodes {
    entries: Vec<ClipNode>,
    players: Vec<ChannelPlayer>,
}

impl ClipNodes {
    pub fn new(
        stage: &Stage,
        tracks: &Tracks,
        replay_scene: Option<&Gd<PackedScene>>,
        builder: &mut Builder,
    ) -> Result<Self> {
        let mut this = Self::default();
        let mut claimed = HashSet::new();
        for (record, &lifetime) in stage.nodes.iter().chain(&tracks.nodes).zip(&tracks.lifetimes) {
            let given = match (record.parent, replay_scene) {
                (None, Some(scene)) => {
                    Some(scene.instantiate().context("the replay scene is broken")?)
                }
                (Some(parent), Some(_)) => this.given_child(parent, record),
                (_, None) => None,
            };
            let given = given.filter(|node| claimed.insert(node.instance_id()));
            let is_given = given.is_some();
            this.entries.push(ClipNode {
                node: given.map_or_else(|| builder.node(&record.record), Ok)?,
                parent: record.parent,
                name: StringName::from(&record.name),
                sibling_index: record.sibling_index.min(i32::MAX as usize) as i32,
                lifetime,
                is_from_replay_scene: is_given,
                is_attached: is_given,
                is_present: false,
            });
        }
        let mut copies = HashSet::new();
        for channel in &tracks.channels {
            let ClipNode { node, is_from_replay_scene, .. } = &this.entries[channel.node];
            this.players.extend(ChannelPlayer::new(
                channel,
                node,
                *is_from_replay_scene,
                builder,
                &mut copies,
            )?);
        }
        this.entries[0].node.set_name("Arena");
        Ok(this)
    }

    fn given_child(&self, parent: usize, record: &NodeRecord) -> Option<Gd<Node>> {
        let parent = Some(&self.entries[parent]).filter(|parent| parent.is_from_replay_scene)?;
        parent.node.get_children().iter_shared().find(|child| child.get_name() == &*record.name)
    }

    /// A replay scene's script may have freed it.
    pub fn node(&self, number: usize) -> Option<Gd<Node>> {
        self.entries
            .get(number)
            .map(|entry| &entry.node)
            .filter(|it| it.is_instance_valid())
            .cloned()
    }

    pub fn play(&mut self, time: FrameTime) {
        self.update_tree(time.frame);
        let mut changed_node = None;
        for player in &mut self.players {
            let entry = &self.entries[player.node];
            if entry.is_present
                && entry.node.is_instance_valid()
                && player.play(time, changed_node == Some(player.node))
            {
                changed_node = Some(player.node);
            }
        }
    }

    /// Nodes are removed first, which frees their names for those that are added.
    fn update_tree(&mut self, frame: usize) {
        let is_alive = |entry: &ClipNode| (entry.lifetime.0..entry.lifetime.1).contains(&frame);
        for entry in self.entries.iter_mut().skip(1) {
            if entry.is_attached && !is_alive(entry) && entry.node.is_instance_valid() {
                entry.is_attached = false;
                if let Some(mut parent) = entry.node.get_parent() {
                    parent.remove_child(&entry.node);
                }
            }
        }
        self.entries[0].is_present = true;
        for number in 1..self.entries.len() {
            let (earlier, rest) = self.entries.split_at_mut(number);
            let entry = &mut rest[0];
            let parent = &mut earlier[entry.parent.unwrap_or_default()];
            entry.is_present = parent.is_present && is_alive(entry);
            if entry.is_present && !entry.is_attached {
                entry.attach(&mut parent.node);
            }
        }
    }
}

impl ClipNode {
    fn attach(&mut self, parent: &mut Gd<Node>) {
        if !parent.is_instance_valid() || !self.node.is_instance_valid() {
            return;
        }
        self.is_attached = true;
        if !self.name.is_empty() {
            self.node.set_name(&self.name);
        }
        parent.add_child(&self.node);
        if self.sibling_index < parent.get_child_count() - 1 {
            parent.move_child(&self.node, self.sibling_index);
        }
    }
}

impl Drop for ClipNodes {
    fn drop(&mut self) {
        for entry in self.entries.drain(..) {
            if entry.node.is_instance_valid() {
                entry.node.free();
            }
        }
    }
}
