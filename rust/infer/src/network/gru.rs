//! A gated recurrent unit (Cho et al. 2014), over sequences of any lengths and with no padding.

use super::buffer::Buffer;
use super::kernels::{self, tanh_with};
use super::matmul::{Matrix, multiply};
use super::{Layer, Scratch};
use crate::random::Rng;
use multiversion::multiversion;
use rand::RngExt;

/// Untrained, the units keep what they hold for anything from one step to this many (Tallec and
/// Ollivier 2018). A unit that forgot at once would get no gradient that told it to remember.
const LONGEST_HOLD: f32 = 300.0;

/// Rows that follow each other in one agent's episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub length: usize,
    /// How many of the first rows only fill the memory, and have no outputs.
    pub lead_in: usize,
}

/// How the rows of a batch hang together. A model with no memory has no use for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sequences {
    /// One after another. With none, each row is a sequence of its own.
    pub spans: Vec<Span>,
    /// For each sequence, the memory before its first row. With none, all are zero.
    pub memories: Vec<f32>,
}

impl Sequences {
    /// Rows that each stand alone, with nothing remembered.
    pub const NONE: &Self = &Self { spans: Vec::new(), memories: Vec::new() };

    pub fn clear(&mut self) {
        self.spans.clear();
        self.memories.clear();
    }

    /// Each sequence, and the number of its first row among `rows`.
    pub fn placed(&self, rows: usize) -> impl Iterator<Item = (usize, Span)> {
        let alone = if self.spans.is_empty() { rows } else { 0 };
        let alone = std::iter::repeat_n(Span { length: 1, lead_in: 0 }, alone);
        self.spans.iter().copied().chain(alone).scan(0, |end, span| {
            *end += span.length;
            Some((*end - span.length, span))
        })
    }

    /// The rows that have outputs.
    pub fn output_rows(&self, rows: usize) -> impl Iterator<Item = usize> {
        self.placed(rows).flat_map(|(start, span)| start + span.lead_in..start + span.length)
    }
}

/// Each layer's outputs are those of the reset gate, the update gate and the candidate, in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gru {
    pub inputs: usize,
    pub size: usize,
}

/// The buffers of a forward pass, which the backward one reads. All have the order of the rows.
#[derive(Debug, Default)]
pub struct GruPass {
    /// Each sequence's first row, length and number, the longest first.
    order: Vec<(usize, usize, usize)>,
    gates: Buffer,
    /// What the recurrent layer gave the candidate, before the reset gate.
    recalled: Buffer,
    before: Buffer,
    after: Buffer,
    /// For the sequences that go on at one step.
    held: Buffer,
    sums: Buffer,
    weights: Buffer,
}

impl GruPass {
    /// The memory after each row.
    pub fn memories(&self) -> &[f32] {
        &self.after
    }

    /// The row that each sequence has at `step`, for those that are so long.
    fn rows_at(
        order: &[(usize, usize, usize)],
        step: usize,
    ) -> impl ExactSizeIterator<Item = usize> {
        let count = order.partition_point(|&(_, length, _)| length > step);
        order[..count].iter().map(move |(start, ..)| start + step)
    }

    fn steps(&self) -> usize {
        self.order.first().map_or(0, |&(_, length, _)| length)
    }
}

impl Gru {
    pub fn input_layer(&self) -> Layer {
        Layer::at(0, self.inputs, 3 * self.size)
    }

    pub fn recurrent_layer(&self) -> Layer {
        Layer::at(self.input_layer().bias.end, self.size, 3 * self.size)
    }

    pub fn draw(&self, parameters: &mut [f32], rng: &mut Rng) {
        self.input_layer().draw(parameters, 1.0, rng);
        self.recurrent_layer().draw(parameters, 1.0, rng);
        let update_bias = &mut parameters[self.input_layer().bias][self.size..][..self.size];
        update_bias.fill_with(|| rng.random::<f32>() * LONGEST_HOLD.ln());
    }

    /// Leaves the memory after each row of `inputs` `[rows, inputs]` in `pass`.
    pub fn forward(
        &self,
        parameters: &[f32],
        inputs: &[f32],
        sequences: &Sequences,
        pass: &mut GruPass,
    ) {
        let (size, rows) = (self.size, inputs.len() / self.inputs);
        pass.order.clear();
        let placed = sequences.placed(rows).enumerate();
        pass.order.extend(placed.map(|(number, (start, span))| (start, span.length, number)));
        pass.order.sort_unstable_by_key(|&(start, length, _)| (std::cmp::Reverse(length), start));
        let steps = pass.steps();
        let GruPass { order, gates, recalled, before, after, held, sums, weights } = pass;
        gates.set_len(rows * 3 * size);
        [&mut *recalled, before, after].into_iter().for_each(|it| it.set_len(rows * size));
        self.input_layer().forward(parameters, inputs, gates);

        held.set_len(order.len() * size);
        sums.set_len(order.len() * 3 * size);
        for (held, (.., number)) in held.chunks_exact_mut(size).zip(order.iter()) {
            match sequences.memories.is_empty() {
                true => held.fill(0.0),
                false => held.copy_from_slice(&sequences.memories[number * size..][..size]),
            }
        }
        let layer = self.recurrent_layer();
        let (mut recurrent, bias) = (&parameters[layer.weights], &parameters[layer.bias]);
        // They are read once in each step, so an aligned copy pays.
        if rows >= 16 {
            weights.set_len(recurrent.len());
            weights.copy_from_slice(recurrent);
            recurrent = weights;
        }
        for step in 0..steps {
            let rows = GruPass::rows_at(order, step);
            let (held, sums) = (&mut held[..rows.len() * size], &mut sums[..rows.len() * 3 * size]);
            multiply(sums, Matrix::new(held, size), recurrent, Some(bias));
            let own = held.chunks_exact_mut(size).zip(sums.chunks_exact(3 * size));
            for (row, (held, sums)) in rows.zip(own) {
                let at = row * size..(row + 1) * size;
                before[at.clone()].copy_from_slice(held);
                recalled[at.clone()].copy_from_slice(&sums[2 * size..]);
                advance(held, &mut gates[3 * at.start..3 * at.end], sums);
                after[at].copy_from_slice(held);
            }
        }
    }

    /// Adds to `gradient`, given that of the memory after each row. Writes that of each row's first
    /// inputs to `of_inputs`, for as many as that has room.
    pub fn backward(
        &self,
        parameters: &[f32],
        (inputs, pass): (&[f32], &GruPass),
        of_memories: &[f32],
        (gradient, of_inputs): (&mut [f32], &mut [f32]),
        Scratch { above: by_gates, below: by_sums, transposed, product, patches }: &mut Scratch,
    ) {
        let (size, layer, count) = (self.size, self.recurrent_layer(), pass.order.len());
        by_gates.set_len(pass.gates.len());
        by_sums.set_len(pass.gates.len());
        layer.transpose(parameters, size, transposed);
        patches.set_len(count * 5 * size);
        patches.fill(0.0);
        // For the sequences at one step: the two ways back to the memory before it, and the sums.
        let (kept, rest) = patches.split_at_mut(count * size);
        let (recalled, sums) = rest.split_at_mut(count * size);
        for step in (0..pass.steps()).rev() {
            let rows = GruPass::rows_at(&pass.order, step);
            let (sums, recalled) =
                (&mut sums[..rows.len() * 3 * size], &mut recalled[..rows.len() * size]);
            let own = kept.chunks_exact_mut(size).zip(recalled.chunks_exact(size));
            for ((row, (kept, recalled)), sums) in
                rows.zip(own).zip(sums.chunks_exact_mut(3 * size))
            {
                let (at, of_gates) =
                    (row * size..(row + 1) * size, 3 * row * size..3 * (row + 1) * size);
                let forward = [
                    &pass.gates[of_gates.clone()],
                    &pass.recalled[at.clone()],
                    &pass.before[at.clone()],
                ];
                retreat(
                    kept,
                    [recalled, &of_memories[at]],
                    forward,
                    &mut by_gates[of_gates.clone()],
                    sums,
                );
                by_sums[of_gates].copy_from_slice(sums);
            }
            if step > 0 {
                layer.pass_down(transposed, sums, recalled);
            }
        }
        layer.add_gradient(gradient, (&pass.before, by_sums), product);
        let layer = self.input_layer();
        layer.add_gradient(gradient, (inputs, by_gates), product);
        if !of_inputs.is_empty() {
            layer.transpose(parameters, of_inputs.len() / (inputs.len() / self.inputs), transposed);
            layer.pass_down(transposed, by_gates, of_inputs);
        }
    }
}

/// One step of one sequence. `gates` comes as the input layer's outputs, and `sums` are the recurrent one's.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn advance(memory: &mut [f32], gates: &mut [f32], sums: &[f32]) {
    let has_fma =
        multiversion::target::target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    let tanh = |x| tanh_with(x, |a: f32, b, c| if has_fma { a.mul_add(b, c) } else { a * b + c });
    let size = memory.len();
    let (sigmoids, candidate) = gates.split_at_mut(2 * size);
    sigmoids.iter_mut().zip(sums).for_each(|(x, sum)| *x = 0.5 + 0.5 * tanh(0.5 * (*x + sum)));
    let (reset, update) = (&sigmoids[..size], &sigmoids[size..][..size]);
    let (candidate, recalled) = (&mut candidate[..size], &sums[2 * size..][..size]);
    for at in 0..size {
        candidate[at] = tanh(candidate[at] + reset[at] * recalled[at]);
        memory[at] = candidate[at] + update[at] * (memory[at] - candidate[at]);
    }
}

/// [`advance`] backwards. `kept` and the two of `more` add up to the gradient of the memory after the
/// step, and `kept` becomes the part for the memory before it that the update gate let through.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn retreat(
    kept: &mut [f32],
    more: [&[f32]; 2],
    forward: [&[f32]; 3],
    by_gates: &mut [f32],
    by_sums: &mut [f32],
) {
    let (size, [gates, recalled, before]) = (kept.len(), forward);
    let (reset, update, candidate) =
        (&gates[..size], &gates[size..][..size], &gates[2 * size..][..size]);
    let (recalled, before, more) =
        (&recalled[..size], &before[..size], [&more[0][..size], &more[1][..size]]);
    let (by_reset, rest) = by_gates.split_at_mut(size);
    let (by_update, by_candidate) = rest.split_at_mut(size);
    let (by_candidate, by_recalled) = (&mut by_candidate[..size], &mut by_sums[2 * size..][..size]);
    for at in 0..size {
        let (above, renewed) = (kept[at] + more[0][at] + more[1][at], 1.0 - update[at]);
        // A gradient that fades over many steps would reach the subnormal numbers, which are slow.
        let above = kernels::gated(above, above.abs() - 1e-20);
        by_candidate[at] = above * renewed * (1.0 - candidate[at] * candidate[at]);
        by_update[at] = above * (before[at] - candidate[at]) * update[at] * renewed;
        by_recalled[at] = by_candidate[at] * reset[at];
        by_reset[at] = by_recalled[at] * recalled[at] * (1.0 - reset[at]);
        kept[at] = above * update[at];
    }
    by_sums[..2 * size].copy_from_slice(&by_gates[..2 * size]);
}
