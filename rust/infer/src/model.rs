//! The function that a policy or a critic computes, and how its parameters are laid out.
//!
//! Learners and players know a model by this interface alone. A model is a trunk; the head that
//! reads its outputs is in [`crate::distribution`].

use crate::network::{Activation, Hidden, MAX_HIDDEN_LAYERS, MAX_HIDDEN_SIZE, Mlp, Scratch};
use crate::random::Rng;
use crate::tensor_file::{TensorReader, TensorWriter};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// It holds no parameters: they are one flat slice, which may go on with others of its owner's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Model {
    pub trunk: Mlp,
}

impl Model {
    pub fn inputs(&self) -> usize {
        self.trunk.inputs
    }

    pub fn outputs(&self) -> usize {
        self.trunk.outputs
    }

    pub fn parameter_count(&self) -> usize {
        self.trunk.parameter_count()
    }

    /// The most numbers that one row takes at any stage of a pass.
    pub fn width(&self) -> usize {
        let Mlp { inputs, outputs, hidden_size, hidden_layers, .. } = self.trunk;
        inputs.max(outputs).max(hidden_size * hidden_layers)
    }

    pub fn is_within_limits(&self) -> bool {
        (1..=MAX_HIDDEN_SIZE).contains(&self.trunk.hidden_size)
            && self.trunk.hidden_layers <= MAX_HIDDEN_LAYERS
    }

    /// A model like this one that gives the value of a state.
    pub fn state_critic(&self) -> Self {
        Self { trunk: Mlp { outputs: 1, ..self.trunk } }
    }

    /// A model like this one that also takes the `continuous` values of an action, after the
    /// state, and gives a value for each of its `choices`.
    pub fn action_critic(&self, continuous: usize, choices: usize) -> Self {
        let (inputs, outputs) = (self.inputs() + continuous, choices.max(1));
        Self {
            trunk: Mlp { inputs, outputs, activation: Activation::NormalizedRelu, ..self.trunk },
        }
    }

    pub fn initial_parameters(&self, output_gain: f32, rng: &mut Rng) -> Vec<f32> {
        self.trunk.initial_parameters(output_gain, rng)
    }

    /// Maps `inputs` `[rows, inputs]` to `outputs` `[rows, outputs]`, and leaves in `state` what
    /// [`Self::backward`] needs.
    pub fn forward(
        &self,
        parameters: &[f32],
        inputs: &[f32],
        state: &mut Hidden,
        outputs: &mut Vec<f32>,
    ) {
        self.trunk.forward(parameters, inputs, state, outputs);
    }

    /// As [`Self::forward`], for any number of rows and with no backward pass to follow.
    pub fn evaluate(&self, parameters: &[f32], inputs: &[f32]) -> Vec<f32> {
        self.trunk.outputs(parameters, inputs)
    }

    /// Writes the gradients that are `wanted`, of the parameters and of the inputs.
    pub fn backward(
        &self,
        parameters: &[f32],
        inputs: &[f32],
        state: &Hidden,
        output_gradient: &[f32],
        wanted: (Option<&mut [f32]>, Option<&mut [f32]>),
        scratch: &mut Scratch,
    ) {
        self.trunk.backward(parameters, inputs, state, output_gradient, wanted, scratch);
    }

    /// Whether `input` has no effect on the outputs.
    pub fn ignores(&self, parameters: &[f32], input: usize) -> bool {
        self.input_weights(parameters, input).iter().all(|&weight| weight == 0.0)
    }

    pub fn ignore(&self, parameters: &mut [f32], input: usize) {
        let width = self.trunk.layer(0).outputs;
        parameters[input * width..][..width].fill(0.0);
    }

    /// Adds `count` inputs after the others. They are ignored until they have been learned.
    pub fn add_inputs(&mut self, parameters: &mut Vec<f32>, count: usize) {
        let first = self.trunk.layer(0);
        parameters.splice(first.weights.end..first.weights.end, vec![0.0; count * first.outputs]);
        self.trunk.inputs += count;
    }

    /// The weights by which `input` enters the model.
    pub fn input_weights<'a>(&self, parameters: &'a [f32], input: usize) -> &'a [f32] {
        let width = self.trunk.layer(0).outputs;
        &parameters[input * width..][..width]
    }

    /// A model with other inputs, and its parameters. `targets` says for each present input which
    /// of the new ones takes its weights, if any does.
    pub fn with_inputs(
        &self,
        parameters: &[f32],
        count: usize,
        targets: &[Option<usize>],
    ) -> (Self, Vec<f32>) {
        let first = self.trunk.layer(0);
        let mut moved = vec![0.0; count * first.outputs];
        for (input, target) in targets.iter().enumerate() {
            let Some(target) = target else { continue };
            let row = moved[target * first.outputs..].iter_mut();
            row.zip(self.input_weights(parameters, input)).for_each(|(sum, weight)| *sum += weight);
        }
        moved.extend(&parameters[first.weights.end..self.parameter_count()]);
        (Self { trunk: Mlp { inputs: count, ..self.trunk } }, moved)
    }

    /// A model with other outputs, and its parameters. Each is the mean of some present outputs, or
    /// 0 for none, plus a constant.
    pub fn with_outputs(
        &self,
        parameters: &[f32],
        outputs: &[(Vec<usize>, f32)],
    ) -> (Self, Vec<f32>) {
        let last = self.trunk.layer(self.trunk.hidden_layers);
        let mut moved = parameters[..last.weights.start].to_vec();
        for row in parameters[last.weights.start..last.bias.end].chunks_exact(last.outputs) {
            let mean = |sources: &Vec<usize>| {
                sources.iter().map(|&at| row[at]).sum::<f32>() / sources.len().max(1) as f32
            };
            moved.extend(outputs.iter().map(|(sources, _)| mean(sources)));
        }
        let biases = moved.iter_mut().rev().zip(outputs.iter().rev());
        biases.for_each(|(bias, (_, constant))| *bias += constant);
        (Self { trunk: Mlp { outputs: outputs.len(), ..self.trunk } }, moved)
    }

    /// Multiplies every output by `factor`.
    pub fn scale_outputs(&self, parameters: &mut [f32], factor: f32) {
        let last = self.trunk.layer(self.trunk.hidden_layers);
        parameters[last.weights.start..last.bias.end].iter_mut().for_each(|it| *it *= factor);
    }

    pub fn write<'a>(&self, file: &mut TensorWriter<'a>, parameters: &'a [f32]) {
        for (index, layer) in self.trunk.layers().enumerate() {
            let shape = [layer.inputs, layer.outputs];
            file.floats(format!("layer.{index}.weight"), &shape, &parameters[layer.weights]);
            file.floats(format!("layer.{index}.bias"), &shape[1..], &parameters[layer.bias]);
        }
    }

    pub fn read(&self, file: &TensorReader) -> Result<Vec<f32>> {
        let mut parameters = Vec::new();
        for (index, layer) in self.trunk.layers().enumerate() {
            let shape = [layer.inputs, layer.outputs];
            parameters.extend(file.floats(&format!("layer.{index}.weight"), &shape)?);
            parameters.extend(file.floats(&format!("layer.{index}.bias"), &shape[1..])?);
        }
        Ok(parameters)
    }
}
