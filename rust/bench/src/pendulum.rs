//! Gymnasium's Pendulum-v1, for timing a learner with no engine.

use knack_infer::policy::Behavior;
use knack_infer::random::Rng;
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use rand::RngExt;
use std::f32::consts::{PI, TAU};

pub const EPISODE_STEPS: u32 = 200;
const TIME_STEP: f32 = 0.05;

pub struct Pendulum {
    angle: f32,
    speed: f32,
    pub steps: u32,
    pub observation: [f32; 3],
}

pub fn behavior(inputs: usize, outputs: usize) -> anyhow::Result<Behavior> {
    let spaces = Spaces {
        observation: ObservationSpace::new([("", inputs)])?,
        action: ActionSpace::new([("torque", ActionKind::Continuous(outputs))])?,
    };
    Ok(Behavior { name: "default".into(), spaces, decision_period: 3, tick_rate: 60 })
}

impl Pendulum {
    pub fn new(rng: &mut Rng) -> Self {
        let (angle, speed) = (rng.random_range(-PI..PI), rng.random_range(-1.0..1.0));
        Self { angle, speed, steps: 0, observation: [angle.cos(), angle.sin(), speed] }
    }

    /// Takes an action from -1 to 1, and gives the reward.
    pub fn step(&mut self, action: f32) -> f32 {
        let torque = 2.0 * action;
        let cost = self.angle.powi(2) + 0.1 * self.speed.powi(2) + 0.001 * torque * torque;
        self.speed += (15.0 * self.observation[1] + 3.0 * torque) * TIME_STEP;
        self.speed = self.speed.clamp(-8.0, 8.0);
        self.angle += self.speed * TIME_STEP;
        self.angle -= TAU * (self.angle / TAU).round();
        self.observation = [self.angle.cos(), self.angle.sin(), self.speed];
        self.steps += 1;
        -cost
    }
}
