//! A model's way forward and back.

use super::encoder::{Encoder, EncoderNetwork, EncoderPass};
use super::{Model, Sequences};
use crate::network::gru::GruPass;
use crate::network::{self, Hidden};

/// Few enough rows for their hidden values to stay in the cache.
const ROWS_AT_A_TIME: usize = 96;

/// The buffers of a forward pass, which the backward one reads.
#[derive(Debug, Default)]
pub struct Activations {
    encoders: Vec<EncoderPass>,
    features: Vec<f32>,
    memory: GruPass,
    /// With a memory: the rows that have outputs, and the memory and the features of each.
    output_rows: Vec<usize>,
    remembered: Vec<f32>,
    trunk: Hidden,
}

impl Activations {
    /// The memory after each row, lead-ins included.
    pub fn memories(&self) -> &[f32] {
        self.memory.memories()
    }
}

/// The buffers of a backward pass.
#[derive(Default)]
pub struct Scratch {
    network: network::Scratch,
    by_trunk_inputs: Vec<f32>,
    by_memories: Vec<f32>,
    by_encodings: Vec<f32>,
    by_encoder: Vec<f32>,
}

fn zeroed(values: &mut Vec<f32>, length: usize) {
    values.clear();
    values.resize(length, 0.0);
}

impl Model {
    /// Maps `inputs` `[rows, inputs]` to `outputs` `[rows, outputs]`, less the rows of any lead-in.
    /// Leaves in `state` what [`Self::backward`] needs.
    pub fn forward(
        &self,
        parameters: &[f32],
        (inputs, sequences): (&[f32], &Sequences),
        state: &mut Activations,
        outputs: &mut Vec<f32>,
    ) {
        let mut read = inputs;
        if !self.encoders.is_empty() {
            self.encode(parameters, inputs, &mut state.encoders, &mut state.features);
            read = &state.features;
        }
        if let Some((gru, start)) = self.memory() {
            gru.forward(&parameters[start..], read, sequences, &mut state.memory);
            state.output_rows.clear();
            state.output_rows.extend(sequences.output_rows(read.len() / gru.inputs));
            state.remembered.clear();
            for row in &state.output_rows {
                state.remembered.extend(&state.memory.memories()[row * gru.size..][..gru.size]);
                state.remembered.extend(&read[row * gru.inputs..][..gru.inputs]);
            }
            read = &state.remembered;
        }
        self.trunk.forward(parameters, read, &mut state.trunk, outputs);
    }

    /// As [`Self::forward`], for any number of rows that each stand alone, and with no backward pass.
    pub fn evaluate(&self, parameters: &[f32], inputs: &[f32]) -> Vec<f32> {
        let (mut all, mut state, mut outputs) = (Vec::new(), Activations::default(), Vec::new());
        for rows in inputs.chunks(ROWS_AT_A_TIME * self.inputs()) {
            self.forward(parameters, (rows, Sequences::NONE), &mut state, &mut outputs);
            all.extend_from_slice(&outputs);
        }
        all
    }

    /// Finds an encoder's part in the observation of this number, counted through all rows.
    fn part_of<'a>(&self, encoder: &Encoder, inputs: &'a [f32]) -> impl Fn(usize) -> &'a [f32] {
        let (width, stack) = (self.inputs(), self.stack);
        move |number| {
            let observation = number / stack.count * width + number % stack.count * stack.size;
            &inputs[observation..][encoder.columns.clone()]
        }
    }

    fn encode(
        &self,
        parameters: &[f32],
        inputs: &[f32],
        passes: &mut Vec<EncoderPass>,
        features: &mut Vec<f32>,
    ) {
        let (width, encodings, stack) = (self.features(), self.encodings(), self.stack.count);
        let (rows, plain) = (inputs.chunks_exact(self.inputs()), self.plain_columns());
        let observations = rows.len() * stack;
        features.clear();
        for row in rows {
            features.resize(features.len() + encodings, 0.0);
            plain.clone().for_each(|columns| features.extend_from_slice(&row[columns]));
        }
        passes.resize_with(self.encoders.len(), EncoderPass::default);
        let mut first = 0;
        for ((encoder, own), pass) in self.placed_encoders().zip(passes) {
            let (parameters, part) = (&parameters[own], self.part_of(encoder, inputs));
            pass.outputs.resize(observations * encoder.features(), 0.0);
            match &encoder.network {
                EncoderNetwork::Set(set) => {
                    let context = |number: usize| {
                        let start =
                            number / stack * width + encodings + number % stack * set.context;
                        &features[start..][..set.context]
                    };
                    let lists = (0..observations).map(|number| (part(number), context(number)));
                    set.forward(parameters, lists, &mut pass.set, &mut pass.outputs);
                }
                EncoderNetwork::Grid(grid) => {
                    grid.forward(parameters, &part, &mut pass.grid, &mut pass.outputs)
                }
            }
            let count = stack * encoder.features();
            for (row, own) in features.chunks_exact_mut(width).zip(pass.outputs.chunks_exact(count))
            {
                row[first..][..count].copy_from_slice(own);
            }
            first += count;
        }
    }

    /// Writes the gradients that are `wanted`, of the parameters and of the inputs. Of the inputs, only
    /// those that the trunk alone reads get one, such as a critic's action.
    pub fn backward(
        &self,
        parameters: &[f32],
        (inputs, state): (&[f32], &Activations),
        output_gradient: &[f32],
        wanted: (Option<&mut [f32]>, Option<&mut [f32]>),
        scratch: &mut Scratch,
    ) {
        let Scratch { network, by_trunk_inputs, .. } = scratch;
        if self.is_flat() {
            return self.trunk.backward(
                parameters,
                inputs,
                &state.trunk,
                output_gradient,
                wanted,
                network,
            );
        }
        let (mut gradient, of_inputs) = wanted;
        let read = if self.has_memory { &state.remembered } else { &state.features };
        by_trunk_inputs.resize(read.len(), 0.0);
        let wanted = (gradient.as_deref_mut(), Some(&mut by_trunk_inputs[..]));
        self.trunk.backward(parameters, read, &state.trunk, output_gradient, wanted, network);
        if let Some(of_inputs) = of_inputs {
            of_inputs.fill(0.0);
            let width = self.inputs();
            let count =
                if self.has_memory { 0 } else { width - self.stack.count * self.stack.size };
            let rows = by_trunk_inputs.chunks_exact(self.trunk.inputs);
            for (out, row) in of_inputs.chunks_exact_mut(width).zip(rows) {
                out[width - count..].copy_from_slice(&row[row.len() - count..]);
            }
        }
        if let Some(gradient) = gradient {
            gradient[self.trunk.parameter_count()..self.parameter_count()].fill(0.0);
            self.backward_to_encodings(parameters, (inputs, state), gradient, scratch);
            self.backward_through_encoders(parameters, (inputs, state), gradient, scratch);
        }
    }

    /// The encodings get a gradient from the trunk, and another through the memory.
    fn backward_to_encodings(
        &self,
        parameters: &[f32],
        (inputs, state): (&[f32], &Activations),
        gradient: &mut [f32],
        Scratch { network, by_trunk_inputs, by_memories, by_encodings, .. }: &mut Scratch,
    ) {
        let (rows, size, width) =
            (inputs.len() / self.inputs(), self.memory_size(), self.encodings());
        let from_trunk = by_trunk_inputs.chunks_exact(self.trunk.inputs);
        zeroed(by_encodings, rows * width);
        if let Some((gru, start)) = self.memory() {
            zeroed(by_memories, rows * size);
            for (row, above) in state.output_rows.iter().zip(from_trunk.clone()) {
                by_memories[row * size..][..size].copy_from_slice(&above[..size]);
            }
            let read = if self.encoders.is_empty() { inputs } else { &state.features };
            let wanted = (&mut gradient[start..], &mut by_encodings[..]);
            gru.backward(&parameters[start..], (read, &state.memory), by_memories, wanted, network);
        }
        for (index, above) in from_trunk.enumerate() {
            let row = if self.has_memory { state.output_rows[index] } else { index };
            let sums = by_encodings[row * width..][..width].iter_mut();
            sums.zip(&above[size..]).for_each(|(sum, above)| *sum += above);
        }
    }

    fn backward_through_encoders(
        &self,
        parameters: &[f32],
        (inputs, state): (&[f32], &Activations),
        gradient: &mut [f32],
        Scratch { network, by_encodings, by_encoder, .. }: &mut Scratch,
    ) {
        let mut first = 0;
        for ((encoder, own), pass) in self.placed_encoders().zip(&state.encoders) {
            let count = self.stack.count * encoder.features();
            by_encoder.clear();
            let rows = by_encodings.chunks_exact(self.encodings());
            rows.for_each(|row| by_encoder.extend_from_slice(&row[first..][..count]));
            first += count;
            let (parameters, gradient) = (&parameters[own.clone()], &mut gradient[own]);
            match &encoder.network {
                EncoderNetwork::Set(set) => set.backward(
                    parameters,
                    (&pass.set, &pass.outputs),
                    by_encoder,
                    gradient,
                    network,
                ),
                EncoderNetwork::Grid(grid) => {
                    let part = self.part_of(encoder, inputs);
                    grid.backward(parameters, (&part, &pass.grid), by_encoder, gradient, network)
                }
            }
        }
    }
}
