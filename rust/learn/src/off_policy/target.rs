//! A network, with the slow copy that its targets come from.

use crate::inputs;
use crate::network::{Compute, Network};
use crate::regression::Regression;
use crate::workspace::Workspace;
use anyhow::Result;
use knack_infer::model::Model;
use knack_infer::network::kernels;
use knack_infer::normalizer::Normalizer;
use knack_infer::tensor_file::{TensorReader, TensorWriter};

/// Only there to stop a runaway: values are scaled, and their gradients far shorter.
pub const MAX_GRADIENT_NORM: f32 = 100.0;

#[derive(Clone)]
pub struct NetworkWithTarget {
    pub network: Network,
    pub target: Vec<f32>,
    /// The last fit's loss, and the values before it.
    pub last_fit: Workspace<Regression>,
}

impl NetworkWithTarget {
    pub fn new(model: Model, parameters: Vec<f32>) -> Self {
        let network = Network::new(model, parameters);
        Self { target: network.parameters.clone(), network, last_fit: Workspace::default() }
    }

    /// `taken` holds the network's inputs and the one-hot choices.
    pub fn fit(
        &mut self,
        compute: &Compute,
        taken: (&[f32], &[f32]),
        targets: &[f32],
        learning_rate: f32,
    ) -> Result<()> {
        let gradient = self.last_fit.gradient(compute, &self.network, taken, targets);
        self.network.descend(compute, gradient, learning_rate, MAX_GRADIENT_NORM)
    }

    pub fn clear_ignored(&mut self, normalizer: &Normalizer) {
        for parameters in [&mut self.network.parameters, &mut self.target] {
            inputs::clear_ignored(normalizer, &self.network.model, parameters);
        }
    }

    pub fn move_target(&mut self, share: f32) {
        kernels::follow(&mut self.target, &self.network.parameters, share);
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>, name: &str) {
        self.network.write(file, name);
        file.floats(format!("{name}.target"), &[self.target.len()], &self.target);
    }

    pub fn read(&mut self, file: &TensorReader, name: &str) -> Result<()> {
        self.target = file.floats(&format!("{name}.target"), &[self.target.len()])?;
        self.network.read(file, name)
    }
}
