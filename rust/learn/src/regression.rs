//! A critic's squared error.
//!
//! A critic has an output for each discrete choice, and an action is worth the sum over its parts.
//! With no choices it has one output.

use crate::head::dot;
use crate::network::{Compute, Network, to_vec};
use crate::workspace::Pass;
use burn::prelude::*;
use knack_infer::model::Sequences;

/// Maps `outputs` to `[rows, 1]`. `choices` are one-hot, or probabilities for the expected value.
pub fn worth(outputs: Tensor<2>, choices: Option<Tensor<2>>) -> Tensor<2> {
    match choices {
        Some(choices) => (outputs * choices).sum_dim(1),
        None => outputs,
    }
}

/// [`worth`] for one row, where no choices are an empty slice.
pub fn row_worth(outputs: &[f32], choices: &[f32]) -> f32 {
    if choices.is_empty() { outputs[0] } else { dot(outputs, choices) }
}

#[derive(Default)]
pub struct Regression {
    pass: Pass,
    /// What the critic made of each row.
    pub values: Vec<f32>,
    pub loss: f32,
    by_outputs: Vec<f32>,
}

impl Regression {
    /// How the rows of the next fit hang together.
    pub fn sequences(&mut self) -> &mut Sequences {
        &mut self.pass.sequences
    }

    /// Gives the gradient of the mean squared error.
    pub fn gradient(
        &mut self,
        compute: &Compute,
        critic: &Network,
        (inputs, choices): (&[f32], &[f32]),
        targets: &[f32],
    ) -> &[f32] {
        match compute.is_fused() {
            true => self.fused(critic, inputs, choices, targets),
            false => self.by_definition(compute, critic, inputs, choices, targets),
        }
        &self.pass.gradient
    }

    fn by_definition(
        &mut self,
        compute: &Compute,
        Network { model, parameters, .. }: &Network,
        inputs: &[f32],
        choices: &[f32],
        targets: &[f32],
    ) {
        self.pass.gradient = compute.gradient(parameters, |parameters| {
            let inputs = compute.matrix(inputs.to_vec(), model.inputs());
            let outputs = compute.forward_over((inputs, &self.pass.sequences), parameters, model);
            let choices =
                (!choices.is_empty()).then(|| compute.matrix(choices.to_vec(), model.outputs()));
            let values = worth(outputs, choices);
            let loss = (values.clone() - compute.matrix(targets.to_vec(), 1)).square().mean();
            (self.loss, self.values) = (loss.clone().into_scalar(), to_vec(values));
            loss
        });
    }

    fn fused(&mut self, critic: &Network, inputs: &[f32], choices: &[f32], targets: &[f32]) {
        let (rows, width) = (targets.len(), choices.len() / targets.len());
        let outputs = self.pass.forward(&critic.model, &critic.parameters, inputs);
        self.values.clear();
        self.by_outputs.clear();
        let mut squares = 0.0;
        for (row, (outputs, target)) in outputs.chunks_exact(width.max(1)).zip(targets).enumerate()
        {
            let choices = &choices[row * width..][..width];
            let value = row_worth(outputs, choices);
            self.values.push(value);
            squares += (value - target).powi(2);
            let slope = 2.0 * (value - target) / rows as f32;
            match width {
                0 => self.by_outputs.push(slope),
                _ => self.by_outputs.extend(choices.iter().map(|chosen| slope * chosen)),
            }
        }
        self.loss = squares / rows as f32;
        self.pass.backward(&critic.model, &critic.parameters, inputs, &self.by_outputs);
    }
}
