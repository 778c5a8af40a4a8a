//! One dense layer, of which every network here is made.

use super::buffer::Buffer;
use super::kernels;
use super::matmul::{Matrix, multiply, transpose};
use crate::random::{Rng, normal};
use std::ops::Range;

/// Keeps the scale of a signal through a ReLU.
const RELU_GAIN: f32 = std::f32::consts::SQRT_2;
/// A unit whose weights were all cleared must still pass a gradient.
const RELU_BIAS: f32 = 0.05;

/// Where one layer lies among the parameters: weights `[inputs, outputs]`, then the bias.
#[derive(Clone, Debug)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: Range<usize>,
    pub bias: Range<usize>,
    pub is_hidden: bool,
}

impl Layer {
    pub fn at(start: usize, inputs: usize, outputs: usize) -> Self {
        let middle = start + inputs * outputs;
        let (weights, bias) = (start..middle, middle..middle + outputs);
        Self { inputs, outputs, weights, bias, is_hidden: true }
    }

    /// The same layer among parameters that have `count` others in front.
    pub fn shifted(&self, count: usize) -> Self {
        let moved = Self::at(self.weights.start + count, self.inputs, self.outputs);
        Self { is_hidden: self.is_hidden, ..moved }
    }

    /// The weights by which `input` enters.
    pub fn row(&self, input: usize) -> Range<usize> {
        let start = self.weights.start + input * self.outputs;
        start..start + self.outputs
    }

    /// Normal weights, which multiply the signal's scale by `gain`.
    pub(super) fn draw(&self, parameters: &mut [f32], gain: f32, rng: &mut Rng) {
        let std = gain / (self.inputs as f32).sqrt();
        parameters[self.weights.clone()].fill_with(|| std * normal(rng));
    }

    pub(super) fn draw_for_relu(&self, parameters: &mut [f32], rng: &mut Rng) {
        self.draw(parameters, RELU_GAIN, rng);
        parameters[self.bias.clone()].fill(RELU_BIAS);
    }

    /// Maps `inputs` `[rows, inputs]` to `out` `[rows, outputs]`, with no activation.
    pub(super) fn forward(&self, parameters: &[f32], inputs: &[f32], out: &mut [f32]) {
        let (weights, bias) = (&parameters[self.weights.clone()], &parameters[self.bias.clone()]);
        multiply(out, Matrix::new(inputs, self.inputs), weights, Some(bias));
    }

    /// Adds to the `gradient` of the parameters, given that of the outputs.
    pub(super) fn add_gradient(
        &self,
        gradient: &mut [f32],
        (inputs, above): (&[f32], &[f32]),
        product: &mut Buffer,
    ) {
        product.set_len(self.weights.len() + self.outputs);
        let (of_weights, of_bias) = product.split_at_mut(self.weights.len());
        multiply(of_weights, Matrix::new(inputs, self.inputs).transposed(), above, None);
        kernels::sum_rows(of_bias, above);
        kernels::add_bias(&mut gradient[self.weights.start..self.bias.end], product);
    }

    /// Makes the weights of the first `inputs` ready for [`Self::pass_down`].
    pub(super) fn transpose(&self, parameters: &[f32], inputs: usize, out: &mut Buffer) {
        out.set_len(inputs * self.outputs);
        transpose(out, &parameters[self.weights.start..][..inputs * self.outputs], self.outputs);
    }

    /// Writes the gradient of the inputs, given that of the outputs.
    pub(super) fn pass_down(&self, transposed: &[f32], above: &[f32], below: &mut [f32]) {
        multiply(below, Matrix::new(above, self.outputs), transposed, None);
    }
}
