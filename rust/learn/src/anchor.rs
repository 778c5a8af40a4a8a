//! Holds a policy near the one that it started from, with a KL penalty that adapts to a budget.

use crate::distribution::Distributions;
use crate::network::Compute;
use anyhow::{Result, ensure};
use burn::prelude::*;
use knack_data::settings::Settings;
use knack_infer::model::Model;
use knack_infer::policy::Policy;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use std::sync::Arc;

pub const KL_TAG: &str = "policy/kl_to_ref";
const FIRST_WEIGHT: f32 = 0.05;
const WEIGHTS: (f32, f32) = (5e-3, 100.0);

#[derive(Clone)]
pub(crate) struct Anchor {
    pub reference: Arc<Policy>,
    pub weight: f32,
}

impl Anchor {
    pub fn new(reference: Arc<Policy>) -> Self {
        Self { reference, weight: FIRST_WEIGHT }
    }

    /// Gives the weight, which [`Self::read`] needs back.
    pub fn write(&self, file: &mut TensorWriter) -> Result<f32> {
        file.bytes("baseline", self.reference.to_bytes()?);
        Ok(self.weight)
    }

    pub fn read(file: &TensorReader, weight: Option<f32>, model: &Model) -> Result<Option<Self>> {
        let Some(weight) = weight else { return Ok(None) };
        let reference = Arc::new(Policy::from_bytes(file.bytes("baseline")?)?);
        ensure!(reference.model == *model, "it is damaged (its baseline does not fit)");
        Ok(Some(Self { reference, weight }))
    }

    /// For scaled inputs.
    pub fn outputs(&self, inputs: &[f32]) -> Vec<f32> {
        self.reference.model.evaluate(&self.reference.parameters, inputs)
    }

    /// The reference's distributions, from rows of [`Self::outputs`].
    pub fn distributions(
        &self,
        compute: &Compute,
        outputs: Tensor<2>,
        masks: &[bool],
    ) -> Distributions {
        let log_std = Some(self.reference.log_std()).filter(|log_std| !log_std.is_empty());
        let log_std = log_std.map(|log_std| compute.vector(log_std.to_vec()));
        Distributions::new(compute, &self.reference.behavior.spaces.action, outputs, log_std, masks)
    }

    /// The divergence's weight in a loss.
    pub fn pull(&self, settings: &Settings) -> f32 {
        if settings.kl_budget > 0.0 { self.weight } else { 0.0 }
    }

    /// Weighs more when the divergence is over the budget, and less when it is under.
    pub fn adapt(&mut self, divergence: f64, budget: f64) {
        if budget > 0.0 {
            let excess = (divergence / budget).clamp(0.7, 1.5);
            self.weight = (self.weight * excess as f32).clamp(WEIGHTS.0, WEIGHTS.1);
        }
    }
}
