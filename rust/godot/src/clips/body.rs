//! Reads the poses of an agent's body and its parts; see [`knack_data::motion`].

use godot::prelude::*;
use knack_data::motion::{BODY, POSE_SIZE};
use knack_play::agent::Agent;
use knack_play::attached::{body_of, is_spatial};
use std::f32::consts::FRAC_PI_2;

const MOST_PARTS: usize = 12;
/// Nobody sees these move.
const UNSEEN: [&str; 16] = [
    "CollisionShape",
    "CollisionPolygon",
    "Joint",
    "RayCast",
    "ShapeCast",
    "StaticBody",
    "Area",
    "Camera",
    "SpringArm",
    "Light",
    "AudioStreamPlayer",
    "AudioListener",
    "GPUParticles",
    "CPUParticles",
    "NavigationRegion",
    "VisibleOnScreenNotifier",
];

#[derive(Clone)]
enum Part {
    Spatial(Gd<Node3D>),
    /// With whether it has `flip_h`.
    Flat(Gd<Node2D>, bool),
}

/// Empty for an agent with no 2D or 3D node above it.
#[derive(Clone, Default)]
pub struct Body {
    pub parts: Vec<String>,
    agent: Option<InstanceId>,
    root: Option<Part>,
    nodes: Vec<Option<Part>>,
    poses: Vec<f32>,
}

impl Part {
    fn of(node: Gd<Node>) -> Option<Self> {
        let flips = node.is_class("Sprite2D") || node.is_class("AnimatedSprite2D");
        let flat = |node: Gd<Node>| node.try_cast().map(|it| Self::Flat(it, flips));
        node.try_cast().map(Self::Spatial).or_else(flat).ok()
    }

    fn is_in_tree(&self) -> bool {
        match self {
            Self::Spatial(node) => node.is_instance_valid() && node.is_inside_tree(),
            Self::Flat(node, _) => node.is_instance_valid() && node.is_inside_tree(),
        }
    }
}

impl Body {
    /// With the parts that are likeliest to move.
    pub fn of(agent: &Agent) -> Self {
        let Some(body) = body_of(&agent.node) else { return Self::default() };
        let mut found = Vec::new();
        gather(&body, 0, &mut found);
        found.sort_by_key(|(order, _)| *order);
        let paths = found.iter().map(|(_, node)| body.get_path_to(node).to_string());
        Self::with_parts(agent, [BODY.into()].into_iter().chain(paths).take(MOST_PARTS).collect())
    }

    pub fn with_parts(agent: &Agent, parts: Vec<String>) -> Self {
        let body = body_of(&agent.node);
        let find = |path: &String| Part::of(body.as_ref()?.get_node_or_null(path.as_str())?);
        Self {
            agent: Some(agent.node.instance_id()),
            nodes: parts.iter().map(find).collect(),
            root: body.and_then(Part::of),
            poses: vec![0.0; POSE_SIZE * parts.len()],
            parts,
        }
    }

    /// A restarted arena has new nodes.
    pub fn is_of(&self, agent: &Agent) -> bool {
        self.agent == Some(agent.node.instance_id_unchecked())
    }

    /// A part that is gone stays where it was.
    pub fn poses(&mut self) -> &[f32] {
        let (spatial_frame, flat_frame) = match self.root.as_ref().filter(|root| root.is_in_tree())
        {
            Some(Part::Spatial(root)) => (Some(root.get_global_transform().affine_inverse()), None),
            Some(Part::Flat(root, _)) => (None, Some(root.get_global_transform().affine_inverse())),
            None => return &self.poses,
        };
        let parts = self.nodes.iter().zip(&self.parts).zip(self.poses.chunks_exact_mut(POSE_SIZE));
        for ((node, name), out) in parts {
            let pose = match (node.as_ref().filter(|node| node.is_in_tree()), name == BODY) {
                (Some(Part::Spatial(node)), true) => Some(spatial_pose(node.get_transform())),
                (Some(Part::Spatial(node)), false) => {
                    spatial_frame.map(|it| spatial_pose(it * node.get_global_transform()))
                }
                (Some(Part::Flat(node, flips)), is_body) => {
                    let transform = if is_body {
                        Some(node.get_transform())
                    } else {
                        flat_frame.map(|it| it * node.get_global_transform())
                    };
                    transform.map(|it| flat_pose(it, *flips && node.get("flip_h").booleanize()))
                }
                (None, _) => None,
            };
            if let Some(pose) = pose.filter(|pose| pose.iter().all(|it| it.is_finite())) {
                out.copy_from_slice(&pose);
            }
        }
        &self.poses
    }
}

/// Gives each part a place in the order: bodies and markers, then joints of a figure, then the rest.
fn gather(node: &Gd<Node>, depth: usize, found: &mut Vec<((u8, usize), Gd<Node>)>) {
    for child in node.get_children().iter_shared() {
        let is = |kind: &str| {
            ["2D", "3D"].iter().any(|ending| child.is_class(&format!("{kind}{ending}")))
        };
        // A name that the engine made up is another in the next run.
        if child.is_class("RLAgent")
            || child.get_name().to_string().starts_with('@')
            || UNSEEN.into_iter().any(is)
        {
            continue;
        }
        if is_spatial(&child) && !child.get_class().to_string().starts_with("Knack") {
            let is_leaf = child.get_child_count() == 0;
            let rank = if is("PhysicsBody") || is("Marker") || is("BoneAttachment") {
                0
            } else {
                1 + u8::from(is_leaf)
            };
            found.push(((rank, depth), child.clone()));
        }
        gather(&child, depth + 1, found);
    }
}

fn spatial_pose(Transform3D { basis, origin }: Transform3D) -> [f32; POSE_SIZE] {
    let (right, up, back) = (basis.col_a(), basis.col_b(), basis.col_c());
    let (yaw, pitch) = (back.x.atan2(back.z), (-back.y).atan2(back.x.hypot(back.z)));
    [origin.x, origin.y, origin.z, yaw, pitch, right.y.atan2(up.y)]
}

fn flat_pose(Transform2D { a, b, origin }: Transform2D, is_flipped: bool) -> [f32; POSE_SIZE] {
    let side = if a.cross(b) < 0.0 { -1.0 } else { 1.0 };
    let yaw = if is_flipped { side } else { -side } * FRAC_PI_2;
    [origin.x, -origin.y, 0.0, yaw, (-a.y).atan2(side * a.x), 0.0]
}
