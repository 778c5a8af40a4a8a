//! The bodies and joints that hang together with a torso.

use super::axis::Axis;
use anyhow::{Context, Result, bail, ensure};
use godot::classes::{Joint3D, PhysicsBody3D, RigidBody3D};
use godot::prelude::*;

const GRAVITY: f32 = 9.8;
const TORSO_VALUES: usize = 9;
/// The engines solve joints in a few passes, in which a light limb cannot steady a heavy body: that
/// shakes, or sinks down. So a limb gets this share of the inertia of the whole mass at its end, much
/// as a real motor's gears give it.
const ARMATURE: f32 = 0.1;

struct Joint {
    node: Gd<Joint3D>,
    /// The indices of its `node_a` and `node_b` among the bodies.
    ends: [usize; 2],
    /// The joint's own frame within each, in the rest pose.
    frames: [Quaternion; 2],
    axes: Vec<Axis>,
}

pub struct Skeleton {
    /// The torso, and then the limbs, each after any that is above it in the tree.
    bodies: Vec<Gd<PhysicsBody3D>>,
    /// Of each body within the torso, in the rest pose.
    places: Vec<Transform3D>,
    joints: Vec<Joint>,
    /// The limbs on which no other hangs.
    feet: Vec<Gd<RigidBody3D>>,
}

fn rotation(node: &Node3D) -> Quaternion {
    node.get_global_basis().orthonormalized().get_quaternion()
}

/// Linear and angular.
fn velocities(body: &Gd<PhysicsBody3D>) -> [Vector3; 2] {
    match body.clone().try_cast::<RigidBody3D>() {
        Ok(body) => [body.get_linear_velocity(), body.get_angular_velocity()],
        Err(body) => [body.get("velocity").try_to().unwrap_or_default(), Vector3::ZERO],
    }
}

fn ends_of(joint: &Gd<Joint3D>) -> [Option<Gd<PhysicsBody3D>>; 2] {
    [joint.get_node_a(), joint.get_node_b()].map(|path| joint.try_get_node_as(&path))
}

/// Whether a joint that lacks a body was meant for these. One that ties the torso to the world was not.
fn is_broken(joint: &Gd<Joint3D>, bodies: &[Gd<PhysicsBody3D>]) -> bool {
    let has_empty_end = joint.get_node_a().is_empty() || joint.get_node_b().is_empty();
    let is_inside = || bodies.len() == 1 || bodies.iter().any(|it| it.is_ancestor_of(joint));
    match ends_of(joint) {
        [Some(_), Some(_)] => false,
        [Some(end), None] | [None, Some(end)] if end == bodies[0] => {
            !has_empty_end || bodies.len() == 1
        }
        [Some(end), None] | [None, Some(end)] => bodies.contains(&end) || is_inside(),
        [None, None] => is_inside(),
    }
}

impl Joint {
    /// Its frame as the second end has it, and the turn to that from the first end's.
    fn pose(&self, rotations: &[Quaternion]) -> (Quaternion, Quaternion) {
        let [a, b] = [0, 1].map(|end| rotations[self.ends[end]] * self.frames[end]);
        (b, a.inverse() * b)
    }
}

impl Skeleton {
    /// Takes the present pose for the rest pose.
    pub fn find(torso: Option<Gd<Node>>) -> Result<Self> {
        let torso = torso.and_then(|it| it.try_cast::<PhysicsBody3D>().ok());
        let torso = torso
            .context("torso must be a 3D physics body; pick the one that the limbs hang on.")?;
        let around = torso.get_parent().unwrap_or_else(|| torso.clone().upcast());
        let nodes = around.find_children_ex("*").type_("Joint3D").owned(false).done();
        let nodes = || nodes.iter_shared().map(Gd::cast::<Joint3D>);
        let links = Vec::from_iter(nodes().filter_map(|node| {
            let [a, b] = ends_of(&node);
            Some(([a?, b?], node))
        }));

        let mut bodies = vec![torso.clone()];
        let next_limb = |bodies: &[Gd<PhysicsBody3D>]| {
            let mut pairs = links.iter().flat_map(|([a, b], _)| [(a, b), (b, a)]);
            let leads_on = |(near, far): &(_, &Gd<PhysicsBody3D>)| {
                bodies.contains(*near) && !bodies.contains(far) && far.is_class("RigidBody3D")
            };
            pairs.find(leads_on).map(|(_, far)| far.clone())
        };
        while let Some(limb) = next_limb(&bodies) {
            let below = bodies[1..].iter().position(|it| limb.is_ancestor_of(it));
            bodies.insert(below.map_or(bodies.len(), |at| at + 1), limb);
        }

        if let Some(joint) = nodes().find(|it| is_broken(it, &bodies)) {
            bail!("{} lacks a body; set its node_a and its node_b.", joint.get_name());
        }
        if let Some(limb) = bodies[1..].iter().find(|it| it.get("freeze").booleanize()) {
            bail!("No motor can move {}; turn its freeze off.", limb.get_name());
        }

        let mut joints = Vec::new();
        for (ends, node) in links {
            if let [Some(a), Some(b)] =
                ends.each_ref().map(|end| bodies.iter().position(|it| it == end))
            {
                let frames = ends.each_ref().map(|end| rotation(end).inverse() * rotation(&node));
                joints.push(Joint { ends: [a, b], frames, axes: Axis::all_of(&node)?, node });
            }
        }
        ensure!(
            joints.iter().any(|joint| !joint.axes.is_empty()),
            "{} has no limb to move. Join a RigidBody3D to it, with a HingeJoint3D or a Generic6DOFJoint3D that is free to turn.",
            torso.get_name()
        );
        let is_foot = |at: &usize| joints.iter().filter(|it| it.ends.contains(at)).count() == 1;
        let feet = (1..bodies.len()).filter(is_foot).map(|at| bodies[at].clone().cast()).collect();
        let to_torso = torso.get_global_transform().affine_inverse();
        let places = bodies.iter().map(|it| to_torso * it.get_global_transform()).collect();
        Ok(Self { bodies, places, joints, feet })
    }

    pub fn is_whole(&self) -> bool {
        self.bodies.iter().all(|body| body.is_instance_valid() && body.is_inside_tree())
            && self.joints.iter().all(|joint| joint.node.is_instance_valid())
    }

    fn is_fixed(&self) -> bool {
        self.bodies[0].get_class() == "StaticBody3D"
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.bodies[1..].iter().any(|limb| other.bodies[1..].contains(limb))
    }

    pub fn axes(&mut self) -> impl Iterator<Item = &mut Axis> {
        self.joints.iter_mut().flat_map(|joint| &mut joint.axes)
    }

    fn limb(&self, index: usize) -> Gd<RigidBody3D> {
        self.bodies[index].clone().cast()
    }

    /// The longest way between two joints of a limb, or twice that from a joint to a foot's centre.
    /// With wheels that is nothing, so half the way from the torso counts too.
    fn limb_length(&self) -> f32 {
        let length = |at: usize| {
            let own = self.joints.iter().filter(|joint| joint.ends.contains(&at));
            let points = Vec::from_iter(own.map(|joint| joint.node.get_global_position()));
            let of_limb =
                match points[1..].iter().map(|it| it.distance_to(points[0])).reduce(f32::max) {
                    Some(between) => between,
                    None => 2.0 * self.bodies[at].get_global_position().distance_to(points[0]),
                };
            of_limb.max(0.5 * self.places[at].origin.length())
        };
        (1..self.bodies.len()).map(length).fold(0.0, f32::max)
    }

    /// With a `torque` of 0, a motor can hold the whole body's weight at the end of a limb.
    pub fn switch_on(&mut self, torque: f32) {
        let mass: f32 = self.bodies.iter().map(|it| it.get("mass").try_to().unwrap_or(0.0)).sum();
        let length = self.limb_length();
        let torque = if torque > 0.0 { torque } else { mass * GRAVITY * length };
        self.axes().for_each(|axis| axis.switch_on(torque));
        for at in 1..self.bodies.len() {
            let (mut limb, own) =
                (self.limb(at), self.joints.iter().filter(|it| it.ends.contains(&at)));
            if limb.get_inertia() == Vector3::ZERO
                && own.flat_map(|it| &it.axes).any(Axis::has_limits)
            {
                limb.set_inertia(Vector3::splat(ARMATURE * mass * length * length));
            }
            // In Godot Physics a motor does not wake its bodies.
            limb.set_can_sleep(false);
        }
        let unwatched = self.feet.iter_mut().filter(|foot| foot.get_max_contacts_reported() == 0);
        unwatched.for_each(|foot| foot.set_max_contacts_reported(1));
    }

    fn rotations(&self) -> Vec<Quaternion> {
        self.bodies.iter().map(|body| rotation(body)).collect()
    }

    pub fn drive(&mut self, stiffness: f32, max_speed: f32) {
        let rotations = self.rotations();
        for joint in &mut self.joints {
            let (_, turn) = joint.pose(&rotations);
            joint.axes.iter_mut().for_each(|axis| axis.drive(turn, stiffness, max_speed));
        }
    }

    pub fn sense(&self, out: &mut Vec<f32>) {
        let (rotations, velocities) =
            (self.rotations(), Vec::from_iter(self.bodies.iter().map(velocities)));
        let of_torso = [Vector3::UP, velocities[0][0], velocities[0][1]];
        if !self.is_fixed() {
            out.extend(
                of_torso.into_iter().flat_map(|it| (rotations[0].inverse() * it).to_array()),
            );
        }
        for joint in &self.joints {
            let ((frame, turn), [a, b]) =
                (joint.pose(&rotations), joint.ends.map(|end| velocities[end][1]));
            joint.axes.iter().for_each(|axis| axis.sense((turn, frame.inverse() * (b - a)), out));
        }
        out.extend(self.feet.iter().map(|foot| f32::from(foot.get_contact_count() > 0)));
    }

    /// A name for each value that it senses, and for each that it is driven by.
    pub fn meanings(&self) -> [Vec<String>; 2] {
        let (torso, [mut sensed, mut driven]) = (&self.bodies[0], [Vec::new(), Vec::new()]);
        for at in (0..TORSO_VALUES).filter(|_| !self.is_fixed()) {
            sensed.push(format!("torso {at}"));
        }
        for joint in &self.joints {
            for axis in &joint.axes {
                let name = format!("{}:{}", torso.get_path_to(&joint.node), axis.letter());
                for meaning in axis.meanings() {
                    sensed.push(format!("{name} {meaning}"));
                }
                driven.push(name);
            }
        }
        for foot in &self.feet {
            sensed.push(torso.get_path_to(foot).to_string());
        }
        [sensed, driven]
    }

    /// Puts the limbs round the torso, wherever that is, and lets them move with it.
    pub fn take_rest_pose(&mut self) {
        let (torso, [linear, angular]) =
            (self.bodies[0].get_global_transform(), velocities(&self.bodies[0]));
        for at in 1..self.bodies.len() {
            let (mut limb, place) = (self.limb(at), torso * self.places[at]);
            limb.set_global_transform(place);
            limb.set_linear_velocity(linear + angular.cross(place.origin - torso.origin));
            limb.set_angular_velocity(angular);
            limb.reset_physics_interpolation();
        }
    }

    /// A line between the two bodies of each joint.
    pub fn outline(&self) -> Vec<[Vector3; 2]> {
        self.joints
            .iter()
            .map(|joint| joint.ends.map(|end| self.bodies[end].get_global_position()))
            .collect()
    }
}
