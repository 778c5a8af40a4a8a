//! The arena's nodes: which are the stage's, and which come and go during a clip.

use super::bake::Baker;
use super::listed_property::ListedProperty;
use super::node_tracker::NodeTracker;
use super::signal_flag::SignalFlag;
use super::tracked_property::DefaultProperties;
use crate::visuals::allowed;
use crate::visuals::format::{MAX_NODE_DEPTH, MAX_NODES, NodeRecord};
use anyhow::{Result, ensure};
use godot::prelude::*;
use std::collections::{HashMap, HashSet};

/// Properties that have never changed take turns: about this many are read in a frame.
const READS_PER_FRAME: usize = 48;
const MAX_FRAMES_PER_TURN: usize = 15;

pub struct ArenaTracker {
    pub baker: Baker,
    /// By node number: the stage's, then this clip's.
    pub nodes: Vec<NodeTracker>,
    /// The records that no stage or clip has taken yet.
    pub records: Vec<NodeRecord>,
    arena: Gd<Node>,
    listed: Vec<ListedProperty>,
    has_replay_scene: bool,
    default_properties: DefaultProperties,
    staged: usize,
    numbers: HashMap<InstanceId, usize>,
    present: Vec<usize>,
    frames_per_turn: usize,
    children_changed: SignalFlag,
    visibility_changed: SignalFlag,
}

impl ArenaTracker {
    pub fn new(arena: Gd<Node>, listed: Vec<ListedProperty>, has_replay_scene: bool) -> Self {
        let mut baker = Baker::default();
        baker.warnings.arena = Some(arena.clone());
        Self {
            baker,
            nodes: Vec::new(),
            records: Vec::new(),
            arena,
            listed,
            has_replay_scene,
            default_properties: DefaultProperties::default(),
            staged: 0,
            numbers: HashMap::new(),
            present: Vec::new(),
            frames_per_turn: 1,
            children_changed: SignalFlag::new("child_order_changed"),
            visibility_changed: SignalFlag::new("visibility_changed"),
        }
    }

    /// Bakes the nodes that came from scene files, or all. Later ones are each clip's own.
    pub fn add_to_stage(&mut self, includes_unowned: bool) -> Result<()> {
        self.scan(0, |node| includes_unowned || node.get_owner().is_some())
    }

    pub fn close_stage(&mut self) {
        self.staged = self.nodes.len();
    }

    /// Forgets all but the stage.
    pub fn restart(&mut self) {
        self.release_from(self.staged);
        self.records.clear();
        self.present.clear();
        self.nodes.iter_mut().for_each(NodeTracker::restart);
        let ids = self.nodes.iter().map(|tracker| tracker.node.instance_id_unchecked());
        self.numbers = ids.zip(0..).collect();
    }

    pub fn number_of(&self, node: &Gd<Node>) -> Option<usize> {
        self.numbers.get(&node.instance_id_unchecked()).copied()
    }

    pub fn sample(&mut self, frame: usize) -> Result<()> {
        if self.children_changed.take() || frame == 0 {
            self.scan(frame, |_| true)?;
        }
        let may_have_hidden = self.visibility_changed.take();
        let mut turn = frame % self.frames_per_turn;
        for &number in &self.present {
            turn = if turn == 0 { self.frames_per_turn - 1 } else { turn - 1 };
            let tracker = &mut self.nodes[number];
            // A parent that blocks its signals loses children unannounced.
            if tracker.node.is_instance_valid() {
                tracker.sample(frame, turn == 0, may_have_hidden, &mut self.baker);
            }
        }
        Ok(())
    }

    fn scan(&mut self, frame: usize, is_wanted: impl Fn(&Gd<Node>) -> bool) -> Result<()> {
        let listed: Vec<_> = (self.listed.iter())
            .filter_map(|it| {
                Some((self.arena.get_node_or_null(&it.node_path)?, it.property.clone()))
            })
            .collect();
        self.present.clear();
        let mut waiting = vec![(self.arena.clone(), None, 0)];
        while let Some((node, parent, depth)) = waiting.pop() {
            // One that was away or has moved is a new node to the clip.
            let known = self.number_of(&node).filter(|&number| {
                let tracker = &self.nodes[number];
                tracker.parent == parent && tracker.lifetime.1 == frame
            });
            let number = match known {
                Some(number) => number,
                None => self.add_node(&node, parent, frame, &listed)?,
            };
            self.present.push(number);
            let count = node.get_child_count();
            if count > 0 && depth < MAX_NODE_DEPTH && !node.is_class("Viewport") {
                let children = (0..count).rev().filter_map(|index| node.get_child(index));
                let wanted = children.filter(|it| !it.is_queued_for_deletion() && is_wanted(it));
                waiting.extend(wanted.map(|child| (child, Some(number), depth + 1)));
            }
        }
        for (node, property) in &listed {
            if let Some(number) = self.number_of(node) {
                self.nodes[number].add_listed(property);
            }
        }
        let reads: usize = self.present.iter().map(|&it| self.nodes[it].property_count()).sum();
        self.frames_per_turn = reads.div_ceil(READS_PER_FRAME).clamp(1, MAX_FRAMES_PER_TURN);
        Ok(())
    }

    fn add_node(
        &mut self,
        node: &Gd<Node>,
        parent: Option<usize>,
        frame: usize,
        listed: &[(Gd<Node>, String)],
    ) -> Result<usize> {
        let number = self.nodes.len();
        ensure!(number < MAX_NODES, "a clip cannot hold more than {MAX_NODES} nodes");
        if !self.has_replay_scene {
            self.baker.warnings.inspect(node);
        }
        let class = allowed::nearest_class(&node.get_class().to_string());
        let tracked = self.default_properties.of(node, &class);
        let listed: Vec<_> =
            listed.iter().filter(|it| it.0 == *node).map(|it| it.1.as_str()).collect();
        let (mut tracker, record) =
            NodeTracker::bake(node, parent, class, tracked, &listed, &mut self.baker);
        tracker.lifetime = (frame, frame);
        self.children_changed.connect(&mut tracker.node);
        if node.is_class("Node3D") {
            self.visibility_changed.connect(&mut tracker.node);
        }
        self.numbers.insert(node.instance_id(), number);
        self.nodes.push(tracker);
        self.records.push(record);
        Ok(number)
    }

    fn release_from(&mut self, first: usize) {
        let id = |tracker: &NodeTracker| tracker.node.instance_id_unchecked();
        let released = self.nodes.split_off(first);
        if released.is_empty() {
            return;
        }
        let kept: HashSet<_> = self.nodes.iter().map(id).collect();
        for mut tracker in released.into_iter().filter(|tracker| !kept.contains(&id(tracker))) {
            if tracker.node.is_instance_valid() {
                self.children_changed.disconnect(&mut tracker.node);
                self.visibility_changed.disconnect(&mut tracker.node);
            }
        }
    }
}

impl Drop for ArenaTracker {
    fn drop(&mut self) {
        self.release_from(0);
    }
}
