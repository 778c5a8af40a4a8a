//! Names what a replay will lack, once for each cause and kind of node.

use godot::prelude::*;
use std::collections::{BTreeMap, HashSet};

const NAMES_SHOWN: usize = 5;

/// Classes that draw something which a stage cannot hold, and how a warning calls it.
const UNCAPTURED: [(&str, &str); 11] = [
    ("GPUParticles2D", "particles are not captured"),
    ("GPUParticles3D", "particles are not captured"),
    ("CPUParticles2D", "particles are not captured"),
    ("CPUParticles3D", "particles are not captured"),
    ("Viewport", "what another viewport or window shows is not captured"),
    ("VideoStreamPlayer", "video is not captured"),
    ("RichTextLabel", "rich text is not captured"),
    ("BaseButton", "buttons are not captured"),
    ("SoftBody3D", "a soft body is captured without its bending"),
    ("FogVolume", "fog volumes are not captured"),
    ("SkeletonModifier3D", "bones are captured as they are before their modifiers"),
];

#[derive(Default)]
pub struct Warnings {
    pub arena: Option<Gd<Node>>,
    pending: BTreeMap<String, Vec<String>>,
    given: HashSet<(String, String)>,
}

impl Warnings {
    pub fn inspect(&mut self, node: &Gd<Node>) {
        if node.get_script().is_some() && node.has_method("_draw") {
            self.add("what _draw() paints is not captured", node);
        }
        // Every skeleton has a simulator of its own.
        if let Some((_, cause)) = UNCAPTURED.iter().find(|(class, _)| node.is_class(*class))
            && !node.is_class("PhysicalBoneSimulator3D")
        {
            self.add(cause, node);
        }
    }

    pub fn add(&mut self, cause: &str, node: &Gd<Node>) {
        let Some(arena) = &self.arena else { return };
        let path = match node == arena {
            true => node.get_name().to_string(),
            false => arena.get_path_to(node).to_string(),
        };
        // Nodes that keep spawning differ only in their numbers.
        let kind = path.replace(|letter: char| letter.is_ascii_digit(), "");
        if self.given.len() < 1000 && self.given.insert((cause.to_owned(), kind)) {
            self.pending.entry(cause.to_owned()).or_default().push(path);
        }
    }

    pub fn take(&mut self) -> Vec<String> {
        let describe = |(cause, paths): (String, Vec<String>)| {
            let mut names = paths[..paths.len().min(NAMES_SHOWN)].join(", ");
            if paths.len() > NAMES_SHOWN {
                names += &format!(" and {} more", paths.len() - NAMES_SHOWN);
            }
            format!("clips will not show all of {names}: {cause}. A replay scene can stand in")
        };
        std::mem::take(&mut self.pending).into_iter().map(describe).collect()
    }
}
