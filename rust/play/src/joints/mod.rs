//! `KnackJoints`.

mod axis;
mod skeleton;

use crate::attached::{Link, picked_or_body};
use crate::sensors::{Reader, Sensor, SensorNode};
use anyhow::{Context, Result, ensure};
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use knack_infer::policy::Arrangement;
use skeleton::Skeleton;

/// Gives its agent the actions and the senses of a jointed 3D body.
///
/// Put it under an `RLAgent` whose body is the torso. It finds the limbs that are joined to that, and
/// drives the motor of every `HingeJoint3D` and `Generic6DOFJoint3D` among them. The agent chooses an
/// angle for each axis that has limits, and a speed for each that has none. It senses the angles and
/// their speeds, how the torso leans and moves, and which of the last limbs touch something.
///
/// The pose in the scene is the rest pose. An action of 0 holds it, and each episode starts in it.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackJoints {
    /// The body that the limbs hang on. If empty, the agent's body. The joints and the limbs must be
    /// under its parent.
    #[export]
    torso: Link,

    /// The strongest torque of a motor, in newton metres. With 0, it is enough to hold the whole
    /// body's weight on one limb. It is read when the game starts.
    #[export(range = (0.0, 1000.0, 0.01, or_greater, hide_slider))]
    max_torque: f64,

    /// The fastest that a motor turns, in degrees a second.
    #[export(range = (1.0, 1800.0, 1.0, or_greater))]
    #[init(val = 540.0)]
    max_speed_degrees: f64,

    /// How many seconds a joint takes for about two thirds of the way to a new angle. Raise it if
    /// the body shakes while it stands.
    #[export(range = (0.02, 1.0, 0.001))]
    #[init(val = 0.1)]
    response_time: f64,

    /// Found once in a game, while the body is in its rest pose.
    skeleton: Option<Skeleton>,
    /// From a reset to the next tick, when a script's `_reset` has moved the torso too.
    is_pose_due: bool,
    base: Base<Node>,
}

#[godot_api]
impl KnackJoints {
    /// What it senses now: its part of the observation.
    #[func(gd_self)]
    fn read(this: Gd<Self>) -> PackedFloat32Array {
        crate::sensors::read_for_script(&this)
    }

    /// The lines that picture it, as pairs of global points.
    #[func(gd_self)]
    fn get_outline(this: Gd<Self>) -> PackedVector3Array {
        this.outline().into_iter().flatten().collect()
    }

    /// Puts the limbs into the rest pose, round the torso. Call it after you have moved the torso in
    /// one jump. A reset needs no call, unless `_reset()` moves the torso after an `await`.
    #[func]
    fn take_rest_pose(&mut self) {
        self.skeleton.iter_mut().filter(|it| it.is_whole()).for_each(Skeleton::take_rest_pose);
    }
}

attached_node!(KnackJoints, |this, what| match what {
    NodeNotification::READY => this.set_up(),
    NodeNotification::PHYSICS_PROCESS => this.drive(),
    _ => {}
});

impl KnackJoints {
    fn find(&self) -> Result<Skeleton> {
        Skeleton::find(picked_or_body(self.torso, &self.base()))
    }

    /// A script may build the body after this node is ready, so the agent calls it too.
    pub fn set_up(&mut self) {
        if self.skeleton.is_none()
            && let Ok(mut skeleton) = self.find()
        {
            skeleton.switch_on(self.max_torque as f32);
            self.skeleton = Some(skeleton);
            self.base_mut().set_physics_process(true);
        }
    }

    fn problems(&self) -> Vec<String> {
        let are_usable =
            self.max_torque >= 0.0 && self.max_speed_degrees > 0.0 && self.response_time > 0.0;
        if !are_usable {
            return vec![
                "max_speed_degrees and response_time must be over 0, and max_torque at least 0."
                    .into(),
            ];
        }
        let error = self.skeleton.is_none().then(|| self.find().err());
        Vec::from_iter(error.flatten().map(|error| error.to_string()))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.skeleton.as_ref().zip(other.skeleton.as_ref()).is_some_and(|(a, b)| a.overlaps(b))
    }

    /// Of its observation and of its action. Names that Godot made up differ from run to run.
    pub fn arrangements(&self) -> Option<[Arrangement; 2]> {
        let names = self.skeleton.as_ref().filter(|it| it.is_whole())?.meanings();
        let are_given = !names[0].iter().any(|name| name.contains('@'));
        are_given.then(|| names.map(|channels| Arrangement { places: vec![[0.0; 3]], channels }))
    }

    pub fn action_size(&mut self) -> usize {
        self.skeleton.iter_mut().flat_map(Skeleton::axes).count()
    }

    /// With too few values, the other axes go to rest.
    pub fn aim(&mut self, action: &[f32]) {
        let (axes, mut values) = (self.skeleton.iter_mut().flat_map(Skeleton::axes), action.iter());
        axes.for_each(|axis| axis.wanted = values.next().copied().unwrap_or(0.0));
    }

    pub fn reset(&mut self) {
        self.aim(&[]);
        self.is_pose_due = true;
    }

    fn drive(&mut self) {
        let Some(skeleton) = self.skeleton.as_mut().filter(|it| it.is_whole()) else { return };
        if std::mem::take(&mut self.is_pose_due) {
            skeleton.take_rest_pose();
        }
        // Any quicker, and a joint would pass its angle within a tick.
        let stiffness = (1.0 / self.response_time.max(0.0)).min(crate::pace::tick_rate() as f64);
        let max_speed = self.max_speed_degrees.abs().to_radians();
        skeleton.drive(stiffness as f32, max_speed as f32);
    }
}

impl SensorNode for Gd<KnackJoints> {
    fn node(&self) -> Gd<Node> {
        self.clone().upcast()
    }

    fn problems(&self) -> Vec<String> {
        self.bind().problems()
    }
}

impl Sensor for Gd<KnackJoints> {
    fn sense_for(&self, _reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        let node = self.bind();
        let skeleton = node.skeleton.as_ref().context("it has found no joints")?;
        ensure!(
            skeleton.is_whole(),
            "one of its limbs or joints is gone; keep them for as long as the agent"
        );
        skeleton.sense(out);
        Ok(())
    }

    fn arrangement(&self) -> Option<Arrangement> {
        self.bind().arrangements().map(|[sensed, _]| sensed)
    }

    fn outline(&self) -> Vec<[Vector3; 2]> {
        let node = self.bind();
        match &node.skeleton {
            Some(skeleton) if skeleton.is_whole() => skeleton.outline(),
            _ => node.find().map(|it| it.outline()).unwrap_or_default(),
        }
    }
}
