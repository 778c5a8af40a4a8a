//! Plays one channel on the object that it belongs to.

use super::build::Builder;
use super::motion::{self, FrameTime};
use crate::visuals::format::{BONE_POSE, Channel, POSE};
use crate::visuals::value::{Value, flatten_pose};
use crate::visuals::{allowed, limits};
use anyhow::{Context, Result, bail, ensure};
use godot::classes::{ClassDb, Skeleton3D};
use godot::prelude::*;
use std::collections::HashSet;

enum PosedObject {
    Node2D(Gd<Node2D>),
    Node3D(Gd<Node3D>),
    Bone(Gd<Skeleton3D>, i32),
}

enum Target {
    Pose {
        posed: PosedObject,
        keys: Vec<(usize, Transform3D)>,
        shown: Option<Transform3D>,
    },
    Property {
        owner: Gd<Object>,
        name: StringName,
        keys: Vec<(usize, Variant)>,
        shown: Option<usize>,
    },
}

pub struct ChannelPlayer {
    pub node: usize,
    target: Target,
}

/// The last key at or before `frame`, or else the first.
fn key_at<T>(keys: &[(usize, T)], frame: usize) -> usize {
    keys.partition_point(|key| key.0 <= frame).saturating_sub(1)
}

impl ChannelPlayer {
    /// Nothing, if the node has no use for the channel. `copies` are resources that this clip owns.
    pub fn new(
        channel: &Channel,
        node: &Gd<Node>,
        is_from_replay_scene: bool,
        builder: &Builder,
        copies: &mut HashSet<InstanceId>,
    ) -> Result<Option<Self>> {
        builder.check_time()?;
        let target = match channel.property.starts_with('@') {
            true => pose_target(channel, node)?,
            false => property_target(channel, node, is_from_replay_scene, builder, copies)?,
        };
        Ok(target.map(|target| Self { node: channel.node, target }))
    }

    /// Returns whether it set a property, which may have reset others of the same node.
    pub fn play(&mut self, time: FrameTime, is_forced: bool) -> bool {
        match &mut self.target {
            Target::Pose { posed, keys, shown } => {
                let pose = match keys[..] {
                    [(_, only)] => only,
                    _ => motion::pose_at(time, |frame| keys[key_at(keys, frame)].1),
                };
                if shown.replace(pose) != Some(pose) || is_forced {
                    match posed {
                        PosedObject::Node2D(node) => node.set_transform(flatten_pose(pose)),
                        PosedObject::Node3D(node) => node.set_transform(pose),
                        PosedObject::Bone(skeleton, bone) => skeleton.set_bone_pose(*bone, pose),
                    }
                }
                false
            }
            Target::Property { owner, name, keys, shown } => {
                let key = key_at(keys, time.frame);
                let has_changed = shown.replace(key) != Some(key);
                if has_changed || is_forced {
                    owner.set(&*name, &keys[key].1);
                }
                has_changed
            }
        }
    }
}

fn pose_target(channel: &Channel, node: &Gd<Node>) -> Result<Option<Target>> {
    let bone = channel.property.strip_prefix(BONE_POSE).and_then(|bone| bone.parse().ok());
    let posed = match bone {
        Some(bone) => (node.clone().try_cast::<Skeleton3D>().ok())
            .filter(|skeleton| (0..skeleton.get_bone_count()).contains(&bone))
            .map(|skeleton| PosedObject::Bone(skeleton, bone)),
        None if channel.property == POSE => (node.clone().try_cast().map(PosedObject::Node2D))
            .or_else(|node| node.try_cast().map(PosedObject::Node3D))
            .ok(),
        None => bail!("{} is not a kind of track", channel.property),
    };
    let keys = channel.keys.iter().map(|(frame, value)| match value {
        Value::Pose(pose) => Some((*frame, *pose)),
        _ => None,
    });
    let keys = keys.collect::<Option<_>>().context("a track of poses holds something else")?;
    Ok(posed.map(|posed| Target::Pose { posed, keys, shown: None }))
}

fn property_target(
    channel: &Channel,
    node: &Gd<Node>,
    is_from_replay_scene: bool,
    builder: &Builder,
    copies: &mut HashSet<InstanceId>,
) -> Result<Option<Target>> {
    let mut names: Vec<_> = channel.property.split(':').collect();
    let first = names[0];
    let is_scripted = is_from_replay_scene && is_script_variable(node, first);
    ensure!(first != "script", "a clip may not set script");
    if !is_scripted && (!allowed::is_property(first) || !is_drawn_property(node, first)) {
        return Ok(None);
    }
    let name = names.pop().unwrap_or_default();
    let mut owner = node.clone().upcast::<Object>();
    for step in &names {
        ensure!(allowed::is_property(step), "a clip may not set {step}");
        let Some(resource) = own_copy(&mut owner, step, copies) else { return Ok(None) };
        owner = resource.upcast();
    }
    let class = owner.get_class().to_string();
    let mut keys = Vec::with_capacity(channel.keys.len());
    for (frame, value) in &channel.keys {
        // A resource could be made to hold itself.
        let is_asset = |index: usize| {
            builder.resources.objects.get(index).is_some_and(|it| !it.get_path().is_empty())
        };
        let mut is_harmless = true;
        value.resources(&mut |index| is_harmless &= names.is_empty() || is_asset(index));
        if !is_harmless {
            return Ok(None);
        }
        let value = value.to_variant(&builder.resources.objects)?;
        if !(is_scripted && names.is_empty()) {
            limits::check_property(&class, name, &value)?;
            limits::check_tracked(&class, name)?;
        }
        keys.push((*frame, value));
    }
    Ok(Some(Target::Property { owner, name: name.into(), keys, shown: None }))
}

fn is_script_variable(node: &Gd<Node>, name: &str) -> bool {
    node.get_script().is_some_and(|script| {
        let variables = script.clone().get_script_property_list();
        variables.iter_shared().any(|variable| variable.get_or_nil("name").to_string() == name)
    })
}

/// A replay scene may hold nodes of any class, but a clip reaches only what draws.
fn is_drawn_property(node: &Gd<Node>, name: &str) -> bool {
    let class = node.get_class().to_string();
    allowed::is_node_class(&class)
        || (class.contains("Particles") && matches!(name, "emitting" | "amount_ratio" | "color"))
        || !ClassDb::singleton()
            .class_get_property_setter(&allowed::nearest_class(&class), name)
            .is_empty()
}

/// Resources are shared with other clips and with the project, so a track changes a copy.
fn own_copy(
    owner: &mut Gd<Object>,
    name: &str,
    copies: &mut HashSet<InstanceId>,
) -> Option<Gd<Resource>> {
    let resource = owner.get(name).try_to::<Gd<Resource>>().ok()?;
    if copies.contains(&resource.instance_id()) {
        return Some(resource);
    }
    if !allowed::is_resource_class(&resource.get_class().to_string()) {
        return None;
    }
    let copy = resource.duplicate_resource();
    copies.insert(copy.instance_id());
    owner.set(name, &copy.to_variant());
    Some(copy)
}
