//! A trained behaviour, and running it.

mod file;

pub use file::{EXTENSION, FORMAT};

use crate::distribution::Distribution;
use crate::input::InputLayout;
use crate::network::Mlp;
use crate::normalizer::Normalizer;
use crate::random::Rng;
use crate::space::Spaces;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// What a behaviour's agents have in common, and a policy must fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Behavior {
    pub name: String,
    pub spaces: Spaces,
    /// Physics ticks from one decision to the next; 0 for decisions on request.
    pub decision_period: u32,
    /// Physics ticks per second.
    pub tick_rate: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub behavior: Behavior,
    pub layout: InputLayout,
    pub normalizer: Normalizer,
    pub network: Mlp,
    /// The network's parameters, then one log standard deviation per continuous value.
    pub parameters: Vec<f32>,
    /// The steps that it has learned from; later snapshots of a run have more.
    pub steps: u64,
}

/// A batch of decisions. Reused from tick to tick, it allocates nothing.
#[derive(Default)]
pub struct Batch {
    pub inputs: Vec<f32>,
    pub masks: Vec<bool>,
    /// One row per decision, before the squash.
    pub samples: Vec<f32>,
    /// Empty for the likeliest actions.
    pub log_probabilities: Vec<f32>,
    scaled: Vec<f32>,
    hidden: Vec<f32>,
    outputs: Vec<f32>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.inputs.clear();
        self.masks.clear();
    }

    pub fn push(&mut self, input: &[f32], mask: &[bool]) {
        self.inputs.extend_from_slice(input);
        self.masks.extend_from_slice(mask);
    }
}

impl Policy {
    pub fn log_std(&self) -> &[f32] {
        &self.parameters[self.network.parameter_count()..]
    }

    /// Fills the batch's samples: drawn with a generator, and the likeliest without.
    pub fn decide(&self, batch: &mut Batch, mut rng: Option<&mut Rng>) -> Result<()> {
        self.normalizer.apply(&batch.inputs, &mut batch.scaled);
        self.network.forward(
            &self.parameters,
            &batch.scaled,
            &mut batch.hidden,
            &mut batch.outputs,
        );
        ensure!(batch.outputs.iter().all(|x| x.is_finite()), "the policy's output is not finite");

        let space = &self.behavior.spaces.action;
        batch.samples.resize(batch.outputs.len(), 0.0);
        batch.log_probabilities.clear();
        let rows = batch.outputs.chunks_exact(space.size());
        for (row, (outputs, sample)) in
            rows.zip(batch.samples.chunks_exact_mut(space.size())).enumerate()
        {
            let mask = &batch.masks[row * space.mask_size()..][..space.mask_size()];
            let distribution = Distribution { space, outputs, log_std: self.log_std(), mask };
            distribution.sample(rng.as_deref_mut(), sample);
            if rng.is_some() {
                batch.log_probabilities.push(distribution.log_probability(sample));
            }
        }
        Ok(())
    }
}
