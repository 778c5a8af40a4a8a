//! Networks over one flat slice of parameters. This file has the multilayer perceptron.

mod buffer;
pub mod convolution;
pub mod gru;
pub mod kernels;
mod layer;
mod matmul;
pub mod set;

pub use layer::Layer;

use crate::random::Rng;
use buffer::Buffer;
use matmul::{Matrix, multiply, transpose};
use serde::{Deserialize, Serialize};

pub const MAX_HIDDEN_SIZE: usize = 2048;
pub const MAX_HIDDEN_LAYERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Tanh,
    Relu,
    /// Layer normalisation with no parameters, and then ReLU. For critics, so never in a file.
    #[serde(skip)]
    NormalizedRelu,
}

/// The shape of a network. The last layer has no activation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mlp {
    pub inputs: usize,
    pub hidden_size: usize,
    pub hidden_layers: usize,
    pub outputs: usize,
    pub activation: Activation,
}

/// The buffers of a backward pass.
#[derive(Default)]
pub struct Scratch {
    above: Buffer,
    below: Buffer,
    transposed: Buffer,
    product: Buffer,
    patches: Buffer,
}

/// The buffers of a forward pass, which the backward one reads.
#[derive(Debug, Default)]
pub struct Hidden {
    values: Buffer,
    weights: Buffer,
}

impl Mlp {
    pub fn layer(&self, index: usize) -> Layer {
        let is_hidden = index < self.hidden_layers;
        let outputs = if is_hidden { self.hidden_size } else { self.outputs };
        let (inputs, start) = match index.checked_sub(1) {
            None => (self.inputs, 0),
            Some(between) => {
                let rows_before = self.inputs + 1 + between * (self.hidden_size + 1);
                (self.hidden_size, rows_before * self.hidden_size)
            }
        };
        Layer { is_hidden, ..Layer::at(start, inputs, outputs) }
    }

    pub fn layers(&self) -> impl DoubleEndedIterator<Item = Layer> {
        (0..=self.hidden_layers).map(|index| self.layer(index))
    }

    pub fn parameter_count(&self) -> usize {
        self.layer(self.hidden_layers).bias.end
    }

    /// Normal weights that keep the signal's scale, the last layer's times `output_gain`.
    pub fn initial_parameters(&self, output_gain: f32, rng: &mut Rng) -> Vec<f32> {
        let mut parameters = vec![0.0; self.parameter_count()];
        for layer in self.layers() {
            layer.draw(&mut parameters, if layer.is_hidden { 1.0 } else { output_gain }, rng);
        }
        parameters
    }

    /// Maps `inputs` `[rows, inputs]` to `outputs` `[rows, outputs]`, and leaves in `hidden` what
    /// [`Self::backward`] needs. Parameters past [`Self::parameter_count`] are not read.
    pub fn forward(
        &self,
        parameters: &[f32],
        inputs: &[f32],
        Hidden { values: hidden, weights: aligned }: &mut Hidden,
        outputs: &mut Vec<f32>,
    ) {
        let rows = inputs.len() / self.inputs;
        let stride = rows * self.hidden_size;
        let kept = self.kept_for_normalization(rows);
        hidden.set_len(self.hidden_layers * (stride + kept));
        let (hidden, normalized) = hidden.split_at_mut(self.hidden_layers * stride);
        outputs.resize(rows * self.outputs, 0.0);
        for (index, layer) in self.layers().enumerate() {
            let (earlier, later) = hidden.split_at_mut(index * stride);
            let source = if index == 0 { inputs } else { &earlier[(index - 1) * stride..] };
            let result = if layer.is_hidden { &mut later[..stride] } else { &mut outputs[..] };
            let (mut weights, bias) = (&parameters[layer.weights], &parameters[layer.bias]);
            // For this many rows, an aligned copy of the weights pays.
            if rows >= 48 {
                aligned.set_len(weights.len());
                aligned.copy_from_slice(weights);
                weights = aligned;
            }
            multiply(result, Matrix::new(source, layer.inputs), weights, Some(bias));
            match self.activation {
                _ if !layer.is_hidden => {}
                Activation::Tanh => kernels::tanh(result),
                Activation::Relu => kernels::relu(result),
                Activation::NormalizedRelu => kernels::normalized_relu(
                    result,
                    &mut normalized[index * kept..][..kept],
                    self.hidden_size,
                ),
            }
        }
    }

    /// What each hidden layer keeps besides its outputs: each normalised row, and its scale.
    fn kept_for_normalization(&self, rows: usize) -> usize {
        if self.activation == Activation::NormalizedRelu {
            // Whole cache lines, so that the next layer's are aligned too.
            (rows * (self.hidden_size + 1)).next_multiple_of(16)
        } else {
            0
        }
    }

    pub fn outputs(&self, parameters: &[f32], inputs: &[f32]) -> Vec<f32> {
        // Few enough rows for their hidden values to stay in the cache.
        const ROWS: usize = 96;
        let (mut all, mut hidden, mut outputs) = (Vec::new(), Hidden::default(), Vec::new());
        for rows in inputs.chunks(ROWS * self.inputs) {
            self.forward(parameters, rows, &mut hidden, &mut outputs);
            all.extend_from_slice(&outputs);
        }
        all
    }

    /// Writes the gradients that are asked for, given that of the outputs.
    pub fn backward(
        &self,
        parameters: &[f32],
        inputs: &[f32],
        Hidden { values: hidden, .. }: &Hidden,
        output_gradient: &[f32],
        (mut parameter_gradient, input_gradient): (Option<&mut [f32]>, Option<&mut [f32]>),
        Scratch { above, below, transposed, .. }: &mut Scratch,
    ) {
        let stride = inputs.len() / self.inputs * self.hidden_size;
        let kept = self.kept_for_normalization(inputs.len() / self.inputs);
        for index in (0..=self.hidden_layers).rev() {
            let layer = self.layer(index);
            let source =
                if index == 0 { inputs } else { &hidden[(index - 1) * stride..][..stride] };
            let gradient = if layer.is_hidden { &above[..] } else { output_gradient };
            if let Some(out) = parameter_gradient.as_deref_mut() {
                let source = Matrix::new(source, layer.inputs).transposed();
                multiply(&mut out[layer.weights.clone()], source, gradient, None);
                kernels::sum_rows(&mut out[layer.bias], gradient);
            }
            let mut pass_down = |out: &mut [f32]| {
                transposed.set_len(layer.weights.len());
                transpose(transposed, &parameters[layer.weights.clone()], layer.outputs);
                multiply(out, Matrix::new(gradient, layer.outputs), transposed, None);
            };
            if index == 0 {
                return input_gradient.into_iter().for_each(pass_down);
            }
            below.set_len(stride);
            pass_down(below);
            match self.activation {
                Activation::Tanh => kernels::tanh_backward(below, source),
                Activation::Relu => kernels::relu_backward(below, source),
                Activation::NormalizedRelu => {
                    let normalized = &hidden[self.hidden_layers * stride + (index - 1) * kept..];
                    kernels::normalized_relu_backward(below, normalized, self.hidden_size)
                }
            }
            std::mem::swap(above, below);
        }
    }
}
