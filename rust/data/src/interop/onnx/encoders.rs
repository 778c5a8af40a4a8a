//! Writes a model's encoders as ONNX operators.

use super::proto::Graph;
use knack_infer::model::{EncoderNetwork, Model};
use knack_infer::network::Layer;
use knack_infer::network::convolution::{self, Convolution, GridEncoder};
use knack_infer::network::set::{self, SetEncoder};
use knack_infer::part::GridShape;
use std::ops::Range;

/// Gives what the trunk reads, for one `scaled` observation.
pub fn add_features(
    graph: &mut Graph,
    (model, parameters): (&Model, &[f32]),
    scaled: String,
) -> String {
    if model.encoders.is_empty() {
        return scaled;
    }
    let plain = model.plain_columns().filter(|columns| !columns.is_empty());
    let plain: Vec<_> = plain.map(|columns| slice(graph, &scaled, 1, columns)).collect();
    let plain = (!plain.is_empty()).then(|| join(graph, &plain));
    let mut all = Vec::new();
    for (encoder, own) in model.placed_encoders() {
        let values = slice(graph, &scaled, 1, encoder.columns.clone());
        all.push(match &encoder.network {
            EncoderNetwork::Set(set) => {
                of_list(graph, (set, &parameters[own]), &values, plain.as_deref())
            }
            EncoderNetwork::Grid(grid) => of_grid(graph, (grid, &parameters[own]), &values),
        });
    }
    all.extend(plain);
    join(graph, &all)
}

fn of_list(
    graph: &mut Graph,
    (set, parameters): (&SetEncoder, &[f32]),
    values: &str,
    context: Option<&str>,
) -> String {
    let slots = reshape(graph, values, &[set.shape.limit, set.shape.slot_size()]);
    let mut items = slice(graph, &slots, 2, 1..set.shape.slot_size());
    if set.shape.axes > 0 {
        let offset = slice(graph, &items, 2, 0..set.shape.axes);
        let length = graph.apply_with_lists("ReduceL2", &[&offset], &[("axes", &[2])]);
        let softened = with_number(graph, "Add", &length, set::SOFTENING);
        let closeness = graph.apply("Reciprocal", &[&softened], &[]);
        let centred = with_number(graph, "Sub", &closeness, set::USUAL_CLOSENESS);
        let length = with_number(graph, "Max", &length, set::NO_LENGTH);
        let direction = graph.apply("Div", &[&offset, &length], &[]);
        let pull = graph.apply("Mul", &[&direction, &closeness], &[]);
        items = graph.apply("Concat", &[&items, &centred, &pull], &[("axis", 2)]);
    }
    let mut hidden = dense(graph, (set.item_layer(), parameters), &items);
    if let Some(context) = context {
        let context = with_number(graph, "Mul", context, set.context_scale());
        let context = reshape(graph, &context, &[1, set.context]);
        let added = dense(graph, (set.context_layer(), parameters), &context);
        hidden = graph.apply("Add", &[&hidden, &added], &[]);
    }
    let hidden = graph.apply("Relu", &[&hidden], &[]);
    let features = dense(graph, (set.feature_layer(), parameters), &hidden);
    let features = graph.apply("Relu", &[&features], &[]);
    let marks = slice(graph, &slots, 2, 0..1);
    let present = graph.apply("Mul", &[&features, &marks], &[]);
    let greatest = graph.apply_with_lists("ReduceMax", &[&present], &[("axes", &[1])]);
    reshape(graph, &greatest, &[set::FEATURES])
}

fn of_grid(graph: &mut Graph, (grid, parameters): (&GridEncoder, &[f32]), values: &str) -> String {
    let GridShape { height, width, channels } = grid.convolutions[0].input;
    let cells = reshape(graph, values, &[height, width, channels]);
    let mut maps = graph.apply_with_lists("Transpose", &[&cells], &[("perm", &[0, 3, 1, 2])]);
    for convolution in &grid.convolutions {
        let Convolution { input, kernel: [height, width], stride, output, .. } = *convolution;
        let layer = convolution.layer();
        let weights = graph.constant(
            &[height, width, input.channels, output.channels],
            &parameters[layer.weights],
        );
        let weights = graph.apply_with_lists("Transpose", &[&weights], &[("perm", &[3, 2, 0, 1])]);
        let bias = graph.constant(&[output.channels], &parameters[layer.bias]);
        let below = (output.height - 1) * stride + height - input.height;
        let beside = (output.width - 1) * stride + width - input.width;
        let attributes: [(_, &[_]); 2] =
            [("strides", &[stride; 2]), ("pads", &[0, 0, below, beside])];
        let sums = graph.apply_with_lists("Conv", &[&maps, &weights, &bias], &attributes);
        maps = graph.apply("Relu", &[&sums], &[]);
    }
    reshape(graph, &maps, &[convolution::FEATURES])
}

/// Along the last axis.
fn dense(graph: &mut Graph, (layer, parameters): (Layer, &[f32]), input: &str) -> String {
    let weights = graph.constant(&[layer.inputs, layer.outputs], &parameters[layer.weights]);
    let bias = graph.constant(&[layer.outputs], &parameters[layer.bias]);
    let product = graph.apply("MatMul", &[input, &weights], &[]);
    graph.apply("Add", &[&product, &bias], &[])
}

fn with_number(graph: &mut Graph, operator: &str, input: &str, number: f32) -> String {
    let number = graph.constant(&[], &[number]);
    graph.apply(operator, &[input, &number], &[])
}

fn slice(graph: &mut Graph, input: &str, axis: usize, range: Range<usize>) -> String {
    let [start, end, axis] = [range.start, range.end, axis].map(|it| graph.integers(&[it as i64]));
    graph.apply("Slice", &[input, &start, &end, &axis], &[])
}

/// To `[batch, sizes...]`.
fn reshape(graph: &mut Graph, input: &str, sizes: &[usize]) -> String {
    let shape: Vec<_> = [-1].into_iter().chain(sizes.iter().map(|&size| size as i64)).collect();
    let shape = graph.integers(&shape);
    graph.apply("Reshape", &[input, &shape], &[])
}

fn join(graph: &mut Graph, parts: &[String]) -> String {
    graph.apply("Concat", &Vec::from_iter(parts.iter().map(String::as_str)), &[("axis", 1)])
}
