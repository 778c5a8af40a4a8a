//! Follows one node through a clip, and notes each change.

use super::bake::Baker;
use super::keyframes::Keyframes;
use super::tracked_property::{TrackedProperty, is_state};
use crate::visuals::allowed;
use crate::visuals::format::{BONE_POSE, Channel, NodeRecord, POSE};
use crate::visuals::value::{Value, lift_pose};
use crate::visuals::wire;
use godot::classes::{ClassDb, Skeleton3D};
use godot::prelude::*;

/// A tracked value up to this size is in each clip, so that it cannot make stages differ.
const MAX_UNSTAGED_VALUE_BYTES: usize = 4096;
/// Frames from one reading of a larger value to the next: a big tile map is slow to copy.
const LARGE_VALUE_PERIOD: usize = 6;

enum Spatial {
    Node2D(Gd<Node2D>),
    Node3D(Gd<Node3D>),
    Neither,
}

struct PropertySampler {
    tracked: TrackedProperty,
    /// Set for a listed property, which may lie in a resource, or be changed in sibling_index by a script.
    path: Option<NodePath>,
    /// What a replay shows if the clip says nothing.
    baked: Option<Value>,
    seen: Option<(Variant, Value)>,
    is_large: bool,
    read_at: usize,
    keys: Vec<(usize, Value)>,
}

pub struct NodeTracker {
    pub node: Gd<Node>,
    pub parent: Option<usize>,
    /// Its first frame in this clip, and the frame after its last.
    pub lifetime: (usize, usize),
    class: String,
    spatial: Spatial,
    skeleton: Option<Gd<Skeleton3D>>,
    pose: Keyframes<Transform3D>,
    visible: Keyframes<bool>,
    top_level: Keyframes<bool>,
    bones: Vec<Keyframes<Transform3D>>,
    samplers: Vec<PropertySampler>,
    has_animated_properties: bool,
}

impl NodeTracker {
    /// `listed` are the node's own listed properties, which are state and so not baked.
    pub fn bake(
        node: &Gd<Node>,
        parent: Option<usize>,
        class: String,
        tracked: Vec<TrackedProperty>,
        listed: &[&str],
        baker: &mut Baker,
    ) -> (Self, NodeRecord) {
        baker.current_node = Some(node.clone());
        let is_left_out = |name: &str| is_state(name) || listed.contains(&name);
        let mut record = baker.record(&node.clone().upcast(), &class, is_left_out);
        record.properties.retain(|(name, value)| {
            !tracked.iter().any(|tracked| *tracked.name == **name)
                || value.has_resources()
                || is_large(value)
        });
        let samplers: Vec<_> = tracked
            .into_iter()
            .map(|tracked| {
                let baked = record.properties.iter().find(|(name, _)| **name == *tracked.name);
                let baked = baked.map(|(_, value)| value.clone()).unwrap_or_else(|| {
                    let classes = ClassDb::singleton();
                    baker.value(&classes.class_get_property_default_value(&class, &tracked.key))
                });
                PropertySampler::new(tracked, None, Some(baked))
            })
            .collect();
        let spatial = match (node.clone().try_cast(), node.clone().try_cast()) {
            (Ok(node), _) => Spatial::Node2D(node),
            (_, Ok(node)) => Spatial::Node3D(node),
            _ => Spatial::Neither,
        };
        let name = Some(node.get_name().to_string()).filter(|name| !name.starts_with('@'));
        let (name, sibling_index) = match parent {
            Some(_) => (name.unwrap_or_default(), node.get_index().max(0) as usize),
            None => ("Arena".to_owned(), 0),
        };
        let tracker = Self {
            node: node.clone(),
            parent,
            lifetime: (0, 0),
            class,
            spatial,
            skeleton: node.clone().try_cast().ok(),
            pose: Keyframes::default(),
            visible: Keyframes::default(),
            top_level: Keyframes::default(),
            bones: Vec::new(),
            has_animated_properties: samplers.iter().any(|sampler| sampler.tracked.is_animated),
            samplers,
        };
        (tracker, NodeRecord { parent, name, sibling_index, record })
    }

    pub fn add_listed(&mut self, property: &str) {
        match self.samplers.iter_mut().find(|sampler| *sampler.tracked.name == *property) {
            Some(sampler) if sampler.path.is_some() => {}
            Some(sampler) => sampler.tracked.is_animated = true,
            None => {
                let path = NodePath::from(property);
                self.samplers.push(PropertySampler::new(
                    TrackedProperty::new(property, true),
                    Some(path),
                    None,
                ));
            }
        }
        self.has_animated_properties = true;
    }

    pub fn property_count(&self) -> usize {
        self.samplers.len()
    }

    pub fn restart(&mut self) {
        self.lifetime = (0, 0);
        self.pose.clear();
        self.visible.clear();
        self.top_level.clear();
        self.bones.clear();
        for sampler in &mut self.samplers {
            sampler.keys.clear();
            // Resources that are not the stage's are numbered anew for each clip.
            sampler.seen.take_if(|(_, value)| value.has_resources());
        }
    }

    /// Properties that have never changed are read only on the node's turn, and a 3D node's
    /// visibility only if some node has announced a change of it.
    pub fn sample(
        &mut self,
        frame: usize,
        has_turn: bool,
        may_have_hidden: bool,
        baker: &mut Baker,
    ) {
        self.lifetime.1 = frame + 1;
        let is_first = frame == self.lifetime.0;
        self.sample_pose(frame, is_first || may_have_hidden);
        if let Some(skeleton) = &self.skeleton {
            self.bones.resize_with(skeleton.get_bone_count().max(0) as usize, Keyframes::default);
            for (bone, keys) in self.bones.iter_mut().enumerate() {
                keys.note(frame, skeleton.get_bone_pose(bone as i32));
            }
        }
        if !(is_first || has_turn || self.has_animated_properties) {
            return;
        }
        for sampler in &mut self.samplers {
            let is_due = match sampler.is_large {
                true => has_turn && frame >= sampler.read_at + LARGE_VALUE_PERIOD,
                false => has_turn || sampler.tracked.is_animated,
            };
            if is_first || is_due {
                sampler.sample(&self.node, &self.class, frame, baker);
                self.has_animated_properties |= sampler.tracked.is_animated;
            }
        }
    }

    fn sample_pose(&mut self, frame: usize, may_have_hidden: bool) {
        // The arena is replayed without its ancestors.
        let is_arena = self.parent.is_none();
        match &self.spatial {
            Spatial::Node2D(node) => {
                let pose =
                    if is_arena { node.get_global_transform() } else { node.get_transform() };
                if self.pose.note(frame, lift_pose(pose)) {
                    self.top_level.note(frame, node.is_set_as_top_level());
                }
                self.visible.note(frame, node.is_visible());
            }
            Spatial::Node3D(node) => {
                let pose =
                    if is_arena { node.get_global_transform() } else { node.get_transform() };
                if self.pose.note(frame, pose) {
                    self.top_level.note(frame, node.is_set_as_top_level());
                }
                if may_have_hidden {
                    self.visible.note(frame, node.is_visible());
                }
            }
            Spatial::Neither => {}
        }
    }

    /// With `is_sparse`, what a node built from its record shows anyway is left out.
    pub fn take_channels(&mut self, node: usize, is_sparse: bool, channels: &mut Vec<Channel>) {
        let mut add = |property: &str, keys: Vec<(usize, Value)>| {
            if !keys.is_empty() {
                channels.push(Channel { node, property: property.to_owned(), keys });
            }
        };
        let flag = |flag: bool| Value::plain(&flag.to_variant()).unwrap_or(Value::Nil);
        // First, since setting it moves the node.
        let top_level = self.top_level.values(Some(false), flag);
        let moves_with_parent = top_level.is_empty();
        add("top_level", top_level);
        let usual_pose = (is_sparse && moves_with_parent).then_some(Transform3D::IDENTITY);
        add(POSE, self.pose.values(usual_pose, Value::Pose));
        add("visible", self.visible.values(is_sparse.then_some(true), flag));
        for (bone, keys) in self.bones.iter().enumerate() {
            add(&format!("{BONE_POSE}{bone}"), keys.values(None, Value::Pose));
        }
        for sampler in &mut self.samplers {
            let keys = std::mem::take(&mut sampler.keys);
            let is_baked = matches!(&keys[..], [(_, only)] if Some(only) == sampler.baked.as_ref());
            if !(is_baked && (is_sparse || keys[0].1.has_resources() || sampler.is_large)) {
                add(&sampler.tracked.name, keys);
            }
        }
    }
}

impl PropertySampler {
    fn new(tracked: TrackedProperty, path: Option<NodePath>, baked: Option<Value>) -> Self {
        Self { tracked, path, baked, seen: None, is_large: false, read_at: 0, keys: Vec::new() }
    }

    fn sample(&mut self, node: &Gd<Node>, class: &str, frame: usize, baker: &mut Baker) {
        self.read_at = frame;
        let variant = match &self.path {
            Some(path) => node.get_indexed(path),
            None => node.get(&self.tracked.key),
        };
        let is_known =
            self.seen.as_ref().is_some_and(|seen| self.path.is_none() && seen.0 == variant);
        if is_known && !self.keys.is_empty() {
            return;
        }
        if !is_known {
            baker.current_node = Some(node.clone());
            let name = self.tracked.name.rsplit(':').next().unwrap_or_default();
            let value = match allowed::is_property(name) {
                true => baker.checked_value(class, name, &variant),
                false => Some(baker.value(&variant)),
            };
            let Some(value) = value else { return };
            self.is_large = self.path.is_none() && is_large(&value);
            self.tracked.is_animated |= self.seen.as_ref().is_some_and(|seen| seen.1 != value);
            self.seen = Some((variant, value));
        }
        if let Some((_, value)) = &self.seen
            && self.keys.last().is_none_or(|last| last.1 != *value)
        {
            self.keys.push((frame, value.clone()));
        }
    }
}

fn is_large(value: &Value) -> bool {
    match value {
        Value::Plain(bytes) => bytes.len() > MAX_UNSTAGED_VALUE_BYTES,
        Value::List(_) | Value::Map(_) => wire::bytes_of(value).len() > MAX_UNSTAGED_VALUE_BYTES,
        _ => false,
    }
}
