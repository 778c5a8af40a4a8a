//! One way in which a joint can turn, and its motor.

use anyhow::{Result, ensure};
use godot::classes::{
    Generic6DofJoint3D, HingeJoint3D, Joint3D, generic6_dof_joint_3d as six,
    hinge_joint_3d as hinge,
};
use godot::prelude::*;
use std::f32::consts::{PI, TAU};

const LETTERS: [char; 3] = ['x', 'y', 'z'];
/// A scene file rounds it.
const HALF_TURN: f32 = PI + 0.001;

enum Motor {
    Hinge(Gd<HingeJoint3D>),
    SixDegrees(Gd<Generic6DofJoint3D>),
}

pub struct Axis {
    motor: Motor,
    /// X, Y or Z of the joint, from 0.
    index: usize,
    /// In radians. An axis with none turns freely, like a wheel.
    limits: Option<[f32; 2]>,
    /// What the agent asks for, from -1 to 1.
    pub wanted: f32,
}

impl Axis {
    /// Those that have a motor, and are not locked.
    pub fn all_of(joint: &Gd<Joint3D>) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        let mut add = |motor, index, names: [String; 3]| {
            let [is_limited, lower, upper] = names.map(|name| joint.get(&name));
            let [lower, upper] = [lower, upper].map(|it| it.try_to().unwrap_or(0.0));
            let limits = is_limited.booleanize().then_some([lower, upper]);
            ensure!(
                limits.is_none() || -HALF_TURN <= lower && lower <= upper && upper <= HALF_TURN,
                "The limits of {} must lie within half a turn either way, with the lower one first. In scripts they are radians.",
                joint.get_name()
            );
            if limits.is_none() || lower < upper {
                all.push(Self { motor, index, limits, wanted: 0.0 });
            }
            Ok(())
        };
        if let Ok(joint) = joint.clone().try_cast() {
            let names = ["enable", "lower", "upper"].map(|it| format!("angular_limit/{it}"));
            add(Motor::Hinge(joint), 2, names)?;
        } else if let Ok(joint) = joint.clone().try_cast::<Generic6DofJoint3D>() {
            for (index, letter) in LETTERS.into_iter().enumerate() {
                let names = ["enabled", "lower_angle", "upper_angle"];
                let names = names.map(|it| format!("angular_limit_{letter}/{it}"));
                add(Motor::SixDegrees(joint.clone()), index, names)?;
            }
        }
        Ok(all)
    }

    pub fn letter(&self) -> char {
        LETTERS[self.index]
    }

    /// Of the values that `sense` gives.
    pub fn meanings(&self) -> &'static [&'static str] {
        if self.has_limits() { &["angle", "speed"] } else { &["sine", "cosine", "speed"] }
    }

    pub fn has_limits(&self) -> bool {
        self.limits.is_some()
    }

    pub fn switch_on(&mut self, torque: f32) {
        match &mut self.motor {
            Motor::Hinge(joint) => {
                joint.set_flag(hinge::Flag::ENABLE_MOTOR, true);
                let impulse = torque / crate::pace::tick_rate() as f32;
                joint.set_param(hinge::Param::MOTOR_MAX_IMPULSE, impulse);
            }
            Motor::SixDegrees(joint) => {
                let motor = format!("angular_motor_{}", LETTERS[self.index]);
                joint.set(&format!("{motor}/enabled"), &true.to_variant());
                joint.set(&format!("{motor}/force_limit"), &torque.to_variant());
            }
        }
    }

    /// Clockwise, as Godot's limits and motors are. `turn` is from the rest pose, in the joint's frame.
    fn angle(&self, turn: Quaternion) -> f32 {
        let half = [turn.x, turn.y, turn.z][self.index].atan2(turn.w);
        let middle = self.limits.map_or(0.0, |[lower, upper]| lower.midpoint(upper));
        let angle = -2.0 * half;
        angle - TAU * ((angle - middle) / TAU).round()
    }

    /// The angle, or with no limits its sine and cosine, and then the speed.
    pub fn sense(&self, (turn, spin): (Quaternion, Vector3), out: &mut Vec<f32>) {
        let angle = self.angle(turn);
        match self.limits {
            Some(_) => out.push(angle),
            None => out.extend([angle.sin(), angle.cos()]),
        }
        out.push(-spin.to_array()[self.index]);
    }

    /// An action of 0 asks for the rest pose, so that a body which does nothing stands as it was built.
    pub fn drive(&mut self, turn: Quaternion, stiffness: f32, max_speed: f32) {
        let speed = match self.limits {
            Some([lower, upper]) => {
                let rest = 0f32.clamp(lower, upper);
                let range = if self.wanted < 0.0 { rest - lower } else { upper - rest };
                stiffness * (rest + self.wanted * range - self.angle(turn))
            }
            None => self.wanted * max_speed,
        };
        let (speed, param) =
            (speed.max(-max_speed).min(max_speed), six::Param::ANGULAR_MOTOR_TARGET_VELOCITY);
        match (&mut self.motor, self.index) {
            (Motor::Hinge(joint), _) => joint.set_param(hinge::Param::MOTOR_TARGET_VELOCITY, speed),
            (Motor::SixDegrees(joint), 0) => joint.set_param_x(param, speed),
            (Motor::SixDegrees(joint), 1) => joint.set_param_y(param, speed),
            (Motor::SixDegrees(joint), _) => joint.set_param_z(param, speed),
        }
    }
}
