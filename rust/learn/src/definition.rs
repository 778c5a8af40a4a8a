//! A [`Model`] in burn's stock operations. The tests hold the hand-written passes against this.

use burn::prelude::*;
use burn::tensor::activation::{relu, sigmoid};
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;
use knack_infer::model::{EncoderNetwork, Model, Sequences};
use knack_infer::network::convolution::{Convolution, GridEncoder};
use knack_infer::network::gru::Gru;
use knack_infer::network::set::{NO_LENGTH, SOFTENING, SetEncoder, USUAL_CLOSENESS};
use knack_infer::network::{Activation, Layer, Mlp, kernels};
use knack_infer::part::GridShape;
use std::ops::Range;

/// Maps `inputs` `[rows, model.inputs()]` to `[rows, model.outputs()]`, less the rows of any lead-in.
pub fn model(
    model: &Model,
    parameters: &Tensor<1>,
    inputs: Tensor<2>,
    sequences: &Sequences,
) -> Tensor<2> {
    let mut read = features(model, parameters, inputs);
    if let Some((gru, start)) = model.memory() {
        let own = part(parameters, start..start + gru.recurrent_layer().bias.end);
        read = with_memory(gru, &own, read, sequences);
    }
    perceptron(model.trunk, parameters, read)
}

fn part(parameters: &Tensor<1>, range: Range<usize>) -> Tensor<1> {
    parameters.clone().narrow(0, range.start, range.len())
}

fn columns(matrix: &Tensor<2>, range: Range<usize>) -> Tensor<2> {
    matrix.clone().narrow(1, range.start, range.len())
}

fn dense(layer: Layer, parameters: &Tensor<1>, inputs: Tensor<2>) -> Tensor<2> {
    let weights = part(parameters, layer.weights).reshape([layer.inputs, layer.outputs]);
    inputs.matmul(weights) + part(parameters, layer.bias).reshape([1, layer.outputs])
}

fn perceptron(shape: Mlp, parameters: &Tensor<1>, inputs: Tensor<2>) -> Tensor<2> {
    shape.layers().fold(inputs, |below, layer| {
        let (is_hidden, sum) = (layer.is_hidden, dense(layer, parameters, below));
        match shape.activation {
            _ if !is_hidden => sum,
            Activation::Tanh => sum.tanh(),
            Activation::Relu => relu(sum),
            Activation::NormalizedRelu => {
                let centred = sum.clone() - sum.mean_dim(1);
                let variance = centred.clone().square().mean_dim(1);
                relu(centred / (variance + kernels::LAYER_NORM_EPSILON).sqrt())
            }
        }
    })
}

/// Each encoder's outputs for each observation, and then the plain inputs.
fn features(model: &Model, parameters: &Tensor<1>, inputs: Tensor<2>) -> Tensor<2> {
    if model.encoders.is_empty() {
        return inputs;
    }
    let plain = model.plain_columns().filter(|it| !it.is_empty()).map(|it| columns(&inputs, it));
    let plain =
        Some(Vec::from_iter(plain)).filter(|it| !it.is_empty()).map(|it| Tensor::cat(it, 1));
    let mut all = Vec::new();
    for (encoder, own) in model.placed_encoders() {
        let parameters = part(parameters, own);
        for (age, start) in model.observation_starts().enumerate() {
            let values =
                columns(&inputs, start + encoder.columns.start..start + encoder.columns.end);
            all.push(match &encoder.network {
                EncoderNetwork::Set(set) => {
                    let own = age * set.context..(age + 1) * set.context;
                    let context =
                        plain.as_ref().filter(|_| !own.is_empty()).map(|it| columns(it, own));
                    of_list(set, &parameters, values, context)
                }
                EncoderNetwork::Grid(grid) => of_grid(grid, &parameters, values),
            });
        }
    }
    Tensor::cat(all.into_iter().chain(plain).collect(), 1)
}

fn of_list(
    set: &SetEncoder,
    parameters: &Tensor<1>,
    lists: Tensor<2>,
    context: Option<Tensor<2>>,
) -> Tensor<2> {
    let (rows, limit) = (lists.dims()[0], set.shape.limit);
    let slots = lists.reshape([rows * limit, set.shape.slot_size()]);
    let is_empty = columns(&slots, 0..1).lower_equal_elem(0.5);
    let mut items = vec![columns(&slots, 1..set.shape.slot_size())];
    if set.shape.axes > 0 {
        let offset = columns(&slots, 1..1 + set.shape.axes);
        let length = offset.clone().square().sum_dim(1).sqrt();
        let closeness = (length.clone() + SOFTENING).recip();
        items.push(closeness.clone() - USUAL_CLOSENESS);
        items.push(closeness * offset / length.clamp_min(NO_LENGTH));
    }
    let mut hidden = dense(set.item_layer(), parameters, Tensor::cat(items, 1));
    if let Some(context) = context {
        let added = dense(set.context_layer(), parameters, context * set.context_scale())
            .unsqueeze_dim::<3>(1);
        hidden = hidden + added.repeat_dim(1, limit).flatten::<2>(0, 1);
    }
    let features = relu(dense(set.feature_layer(), parameters, relu(hidden)));
    let [slots, size] = features.dims();
    let features = features.mask_fill(is_empty.expand([slots, size]), 0.0);
    features.reshape([rows, limit, size]).swap_dims(1, 2).max_dim(2).reshape([rows, size])
}

fn of_grid(grid: &GridEncoder, parameters: &Tensor<1>, values: Tensor<2>) -> Tensor<2> {
    let rows = values.dims()[0];
    let GridShape { height, width, channels } = grid.convolutions[0].input;
    let maps = values.reshape([rows, height, width, channels]).permute([0, 3, 1, 2]);
    let convolve = |maps, convolution| relu(convolved(convolution, parameters, maps));
    grid.convolutions.iter().fold(maps, convolve).flatten::<2>(1, 3)
}

/// `maps` are `[rows, channels, height, width]`.
fn convolved(convolution: &Convolution, parameters: &Tensor<1>, mut maps: Tensor<4>) -> Tensor<4> {
    let Convolution { input, kernel, stride, output, .. } = *convolution;
    for (axis, steps, kernel) in [(2, output.height, kernel[0]), (3, output.width, kernel[1])] {
        let mut beyond = maps.dims();
        beyond[axis] = (steps - 1) * stride + kernel - beyond[axis];
        if beyond[axis] > 0 {
            let zeros = Tensor::zeros(beyond, &maps.device());
            maps = Tensor::cat(vec![maps, zeros], axis);
        }
    }
    let layer = convolution.layer();
    let weights = part(parameters, layer.weights)
        .reshape([kernel[0], kernel[1], input.channels, output.channels])
        .permute([3, 2, 0, 1]);
    let options = ConvOptions::new([stride; 2], [0; 2], [1; 2], 1);
    conv2d(maps, weights, Some(part(parameters, layer.bias)), options)
}

/// For each row that has outputs: the memory after it, and its features.
fn with_memory(
    gru: Gru,
    parameters: &Tensor<1>,
    features: Tensor<2>,
    sequences: &Sequences,
) -> Tensor<2> {
    let (size, device, mut rows) = (gru.size, features.device(), Vec::new());
    let gate = |sums: &Tensor<2>, index: usize| columns(sums, index * size..(index + 1) * size);
    for (number, (start, span)) in sequences.placed(features.dims()[0]).enumerate() {
        let first = sequences.memories.chunks(size).nth(number).map_or(vec![0.0; size], Vec::from);
        let mut memory = Tensor::from_data(TensorData::new(first, [1, size]), &device);
        for step in 0..span.length {
            let input = features.clone().narrow(0, start + step, 1);
            let seen = dense(gru.input_layer(), parameters, input.clone());
            let recalled = dense(gru.recurrent_layer(), parameters, memory.clone());
            let [reset, update] = [0, 1].map(|it| sigmoid(gate(&seen, it) + gate(&recalled, it)));
            let candidate = (gate(&seen, 2) + reset * gate(&recalled, 2)).tanh();
            memory = update.clone() * memory + (update.neg() + 1.0) * candidate;
            rows.extend(
                (step >= span.lead_in).then(|| Tensor::cat(vec![memory.clone(), input], 1)),
            );
        }
    }
    Tensor::cat(rows, 0)
}
