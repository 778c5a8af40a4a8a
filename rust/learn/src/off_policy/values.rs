//! A network of action values, with the slow copy that its targets come from.
//!
//! It has an output for each discrete choice, and an action is worth the sum over its parts. With
//! no discrete part it has one output.

use crate::network::{Compute, Network, to_vec};
use anyhow::Result;
use burn::prelude::*;
use knack_core::network::kernels;
use knack_core::tensor_file::{TensorReader, TensorWriter};

/// Only there to stop a runaway: values are scaled, and their gradients far shorter.
pub const MAX_GRADIENT_NORM: f32 = 100.0;

#[derive(Clone)]
pub struct Tracked {
    pub network: Network,
    pub target: Vec<f32>,
}

/// One gradient step's loss, and the values before it.
pub struct Fit {
    pub loss: f32,
    pub values: Vec<f32>,
}

/// Maps `outputs` to `[rows, 1]`. `choices` are one-hot, or probabilities for the expected value.
pub fn worth(outputs: Tensor<2>, choices: Option<Tensor<2>>) -> Tensor<2> {
    match choices {
        Some(choices) => (outputs * choices).sum_dim(1),
        None => outputs,
    }
}

impl Tracked {
    pub fn new(network: Network) -> Self {
        Self { target: network.parameters.clone(), network }
    }

    pub fn fit(
        &mut self,
        compute: &Compute,
        (inputs, choices): (Tensor<2>, Option<Tensor<2>>),
        targets: &[f32],
        learning_rate: f32,
    ) -> Result<Fit> {
        let mut fit = Fit { loss: 0.0, values: Vec::new() };
        let gradient = compute.gradient(&self.network.parameters, |parameters| {
            let values = worth(compute.mlp(inputs, parameters, self.network.shape), choices);
            let loss = (values.clone() - compute.matrix(targets.to_vec(), 1)).square().mean();
            fit = Fit { loss: loss.clone().into_scalar(), values: to_vec(values) };
            loss
        });
        self.network.descend(compute, &gradient, learning_rate, MAX_GRADIENT_NORM)?;
        Ok(fit)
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
