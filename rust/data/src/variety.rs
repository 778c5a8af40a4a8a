//! Plays a policy with varied noise, so that its clips differ in ways that a person can judge.
//!
//! A policy's own noise is too quick to show: it averages out within a clip. A lasting lean on each
//! action does show, and so does the difference between a steady clip and a shaky one.

use knack_infer::distribution::Distribution;
use knack_infer::policy::HeadKind;
use knack_infer::random::{Rng, normal};
use knack_infer::space::ActionSpace;
use rand::RngExt;

/// The share of its lean that an action keeps from one decision to the next.
const PERSISTENCE: f32 = 0.95;
/// The widest spread of a lean, before the squash or on a logit.
const LEAN: f32 = 0.8;

/// The largest share of decisions in which a head of values follows its lean alone.
const LAPSE_RATE: f32 = 0.25;

pub struct CorrelatedNoise {
    rng: Rng,
    /// Times the policy's own noise.
    shakiness: f32,
    /// The spread of each output's lean, and the lean now.
    leans: Vec<(f32, f32)>,
    outputs: Vec<f32>,
}

impl CorrelatedNoise {
    pub fn new(space: &ActionSpace, rng: Rng) -> Self {
        let leans = vec![(0.0, 0.0); space.size()];
        let mut noise = Self { rng, shakiness: 0.0, leans, outputs: Vec::new() };
        noise.resample();
        noise
    }

    /// Draws another amount of each kind of noise.
    pub fn resample(&mut self) {
        // Squared, so that many clips are close to how the policy plays in a game.
        self.shakiness = self.rng.random::<f32>().powi(2);
        for lean in &mut self.leans {
            let spread = LEAN * self.rng.random::<f32>();
            *lean = (spread, spread * normal(&mut self.rng));
        }
    }

    pub fn sample(&mut self, distribution: Distribution, head: HeadKind, sample: &mut [f32]) {
        // Values have no scale that noise could be added on.
        if head == HeadKind::Values && self.rng.random::<f32>() >= LAPSE_RATE * self.shakiness {
            return distribution.sample(None, sample);
        }
        let weight = f32::from(head != HeadKind::Values);
        self.outputs.clear();
        for (column, ((spread, lean), output)) in
            self.leans.iter_mut().zip(distribution.outputs).enumerate()
        {
            *lean = PERSISTENCE * *lean
                + (1.0 - PERSISTENCE.powi(2)).sqrt() * *spread * normal(&mut self.rng);
            // A continuous value has a spread, and a logit has Gumbel noise.
            let noise = match distribution.log_std.get(column) {
                Some(log_std) => log_std.exp() * normal(&mut self.rng),
                None => knack_infer::random::gumbel(&mut self.rng),
            };
            self.outputs.push(weight * output + *lean + self.shakiness * noise);
        }
        Distribution { outputs: &self.outputs, ..distribution }.sample(None, sample);
    }
}
