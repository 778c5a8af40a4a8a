//! Encodes a list. One small network reads each item, and each of its features is taken from the item
//! that has the most of it (Qi et al. 2017). So neither the order nor an empty slot has any effect, and
//! the features keep their range however many items there are.

use super::buffer::Buffer;
use super::{Layer, Scratch, kernels};
use crate::part::ListShape;
use crate::random::Rng;
use multiversion::multiversion;

/// In units of the usual distance to an item. It bounds the closeness of one that is touched.
pub const SOFTENING: f32 = 0.05;
/// That of an item at the usual distance. It is taken off, to centre the values.
pub const USUAL_CLOSENESS: f32 = 1.0;
/// An offset this short has no direction.
pub const NO_LENGTH: f32 = 1e-3;
const HIDDEN_SIZE: usize = 64;
pub const FEATURES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetEncoder {
    pub shape: ListShape,
    /// How many of the agent's other values each item is read with, such as its own position.
    pub context: usize,
}

/// The buffers of a forward pass, which the backward one reads.
#[derive(Debug, Default)]
pub struct SetPass {
    items: Vec<f32>,
    /// For each list, the number of items up to its end.
    ends: Vec<usize>,
    contexts: Vec<f32>,
    of_contexts: Buffer,
    hidden: Buffer,
    features: Buffer,
}

impl SetPass {
    fn lists(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }
}

impl SetEncoder {
    /// It reads an item's values. For an offset it also reads the closeness, and the direction times that:
    /// near things matter most, and would otherwise have the smallest values.
    pub fn item_layer(&self) -> Layer {
        let ListShape { width, axes, .. } = self.shape;
        Layer::at(0, width + if axes == 0 { 0 } else { 1 + axes }, HIDDEN_SIZE)
    }

    fn push_item(&self, item: &[f32], items: &mut Vec<f32>) {
        items.extend_from_slice(item);
        if let offset @ [_, ..] = &item[..self.shape.axes] {
            let length = offset.iter().map(|x| x * x).sum::<f32>().sqrt();
            let closeness = 1.0 / (length + SOFTENING);
            items.push(closeness - USUAL_CLOSENESS);
            items.extend(offset.iter().map(|x| closeness * x / length.max(NO_LENGTH)));
        }
    }

    pub fn feature_layer(&self) -> Layer {
        Layer::at(self.item_layer().bias.end, HIDDEN_SIZE, FEATURES)
    }

    /// Its outputs are added to the item layer's.
    pub fn context_layer(&self) -> Layer {
        Layer::at(self.feature_layer().bias.end, self.context, HIDDEN_SIZE)
    }

    /// However long the context is, it then weighs about as much as one value of an item.
    pub fn context_scale(&self) -> f32 {
        1.0 / (self.context.max(1) as f32).sqrt()
    }

    /// The context starts with no weight.
    pub fn draw(&self, parameters: &mut [f32], rng: &mut Rng) {
        self.item_layer().draw_for_relu(parameters, rng);
        self.feature_layer().draw(parameters, 1.0, rng);
    }

    /// Maps each list, which comes with its context, to a row of `out` `[lists, FEATURES]`.
    pub fn forward<'a>(
        &self,
        parameters: &[f32],
        lists: impl Iterator<Item = (&'a [f32], &'a [f32])>,
        pass: &mut SetPass,
        out: &mut [f32],
    ) {
        [&mut pass.items, &mut pass.contexts].into_iter().for_each(Vec::clear);
        pass.ends.clear();
        let width = self.item_layer().inputs;
        for (list, context) in lists {
            self.shape.items(list).for_each(|item| self.push_item(item, &mut pass.items));
            pass.ends.push(pass.items.len() / width);
            pass.contexts.extend(context.iter().map(|x| x * self.context_scale()));
        }
        let count = pass.items.len() / width;
        let mut hidden = std::mem::take(&mut pass.hidden);
        hidden.set_len(count * HIDDEN_SIZE);
        self.item_layer().forward(parameters, &pass.items, &mut hidden);
        if self.context > 0 {
            pass.of_contexts.set_len(pass.ends.len() * HIDDEN_SIZE);
            self.context_layer().forward(parameters, &pass.contexts, &mut pass.of_contexts);
            for (items, added) in pass.lists().zip(pass.of_contexts.chunks_exact(HIDDEN_SIZE)) {
                kernels::add_bias(&mut hidden[rows(items, HIDDEN_SIZE)], added);
            }
        }
        kernels::relu(&mut hidden);
        pass.features.set_len(count * FEATURES);
        self.feature_layer().forward(parameters, &hidden, &mut pass.features);
        pass.hidden = hidden;
        for (items, out) in pass.lists().zip(out.as_chunks_mut().0) {
            *out = greatest(pass.features[rows(items, FEATURES)].as_chunks().0);
        }
    }

    /// Adds to `gradient`. `above` is the gradient of the `outputs` of the forward pass.
    pub fn backward(
        &self,
        parameters: &[f32],
        (pass, outputs): (&SetPass, &[f32]),
        above: &[f32],
        gradient: &mut [f32],
        Scratch { above: by_features, below: by_hidden, transposed, product, .. }: &mut Scratch,
    ) {
        by_features.set_len(pass.features.len());
        let pooled = outputs.as_chunks().0.iter().zip(above.as_chunks().0);
        for (items, (outputs, above)) in pass.lists().zip(pooled) {
            let own = rows(items, FEATURES);
            let features = pass.features[own.clone()].as_chunks().0;
            give_to_greatest(by_features[own].as_chunks_mut().0, features, outputs, above);
        }
        let layer = self.feature_layer();
        layer.add_gradient(gradient, (&pass.hidden, by_features), product);
        by_hidden.set_len(pass.hidden.len());
        layer.transpose(parameters, HIDDEN_SIZE, transposed);
        layer.pass_down(transposed, by_features, by_hidden);
        kernels::relu_backward(by_hidden, &pass.hidden);
        self.item_layer().add_gradient(gradient, (&pass.items, by_hidden), product);
        if self.context > 0 {
            let by_contexts = by_features;
            by_contexts.set_len(pass.ends.len() * HIDDEN_SIZE);
            for (items, sum) in pass.lists().zip(by_contexts.chunks_exact_mut(HIDDEN_SIZE)) {
                kernels::sum_rows(sum, &by_hidden[rows(items, HIDDEN_SIZE)]);
            }
            self.context_layer().add_gradient(gradient, (&pass.contexts, by_contexts), product);
        }
    }
}

type Features = [f32; FEATURES];

fn rows(items: std::ops::Range<usize>, width: usize) -> std::ops::Range<usize> {
    items.start * width..items.end * width
}

/// Never below 0, which is what an empty list gives.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn greatest(items: &[Features]) -> Features {
    let mut most = [0.0; FEATURES];
    for item in items {
        most.iter_mut().zip(item).for_each(|(most, &x)| *most = if x > *most { x } else { *most });
    }
    most
}

/// Of equal items, the first gets the gradient.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn give_to_greatest(below: &mut [Features], items: &[Features], most: &Features, above: &Features) {
    let mut left: Features = std::array::from_fn(|at| above[at] * f32::from(most[at] > 0.0));
    for (below, item) in below.iter_mut().zip(items) {
        for at in 0..FEATURES {
            below[at] = left[at] * f32::from(item[at] == most[at]);
            left[at] -= below[at];
        }
    }
}
