//! Writes a policy as an ONNX model.

use super::encoders::add_features;
use super::proto::{Graph, ValueInfo};
use super::{OBSERVATION, OUTPUT, STATE_IN, STATE_OUT};
use crate::interop::in_order;
use anyhow::{Result, ensure};
use knack_infer::distribution::Squash;
use knack_infer::network::Activation;
use knack_infer::policy::Policy;
use knack_infer::space::ActionKind;

/// The outputs follow `order`. With `input_per_part` each part of the observation is an input of
/// its own; otherwise `obs` holds them all, sorted by name.
pub fn export(policy: &Policy, order: &[String], input_per_part: bool) -> Result<Vec<u8>> {
    let cannot = "and the ONNX layout of Godot RL Agents carries one observation and nothing else";
    let stack = policy.layout.observation_stack;
    ensure!(stack == 1, "it was trained with observation_stack = {stack}, {cannot}");
    ensure!(!policy.layout.previous_action, "it sees its previous_action, {cannot}");
    ensure!(!policy.model.has_memory, "it was trained with memory, {cannot}");
    let spaces = &policy.behavior.spaces;
    let mut graph = Graph { name: policy.behavior.name.clone(), ..Graph::default() };

    let inputs: Vec<_> = match input_per_part {
        true => spaces.observation.parts().collect(),
        false => vec![(OBSERVATION, spaces.observation.size())],
    };
    graph.input = inputs.iter().map(|&(name, size)| ValueInfo::batched(name, &[size])).collect();
    graph.input.push(ValueInfo::batched(STATE_IN, &[]));
    let names: Vec<_> = inputs.iter().map(|(name, _)| *name).collect();
    let observation = graph.apply("Concat", &names, &[("axis", 1)]);
    let hidden = add_hidden_layers(&mut graph, policy, observation);

    // Their decoder skips a log standard deviation after each mean, unless all actions are continuous.
    let has_spreads = spaces.action.mask_size() > 0;
    let last = policy.model.trunk.layer(policy.model.trunk.hidden_layers);
    let (weights, bias) = (&policy.parameters[last.weights], &policy.parameters[last.bias]);
    let (mut heads, mut width) = (Vec::new(), 0);
    for part in in_order(&spaces.action, order)? {
        let columns = || part.columns.clone();
        let own: Vec<_> =
            weights.chunks_exact(last.outputs).flat_map(|row| &row[columns()]).copied().collect();
        let mut head = dense(&mut graph, &hidden, &own, &bias[columns()]);
        let is_continuous = matches!(part.kind, ActionKind::Continuous(_));
        if is_continuous {
            head = match policy.squash {
                Squash::Tanh => graph.apply("Tanh", &[&head], &[]),
                Squash::Clamp => clip(&mut graph, &head, 1.0),
            };
        }
        heads.push(head);
        width += part.kind.size();
        if is_continuous && has_spreads {
            let zeros = vec![0.0; own.len()];
            heads.push(dense(&mut graph, &hidden, &zeros, &policy.log_std()[columns()]));
            width += part.kind.size();
        }
    }
    let heads: Vec<_> = heads.iter().map(String::as_str).collect();
    let output = graph.apply("Concat", &heads, &[("axis", 1)]);
    graph.give(&output, OUTPUT, &[width]);
    graph.give(STATE_IN, STATE_OUT, &[]);
    Ok(graph.into_file())
}

fn add_hidden_layers(graph: &mut Graph, policy: &Policy, mut value: String) -> String {
    let normalizer = &policy.normalizer;
    for (operator, values) in [("Sub", &normalizer.mean), ("Div", &normalizer.std)] {
        let constant = graph.constant(&[values.len()], values);
        value = graph.apply(operator, &[&value, &constant], &[]);
    }
    if normalizer.clip < f32::MAX {
        value = clip(graph, &value, normalizer.clip);
    }
    value = add_features(graph, (&policy.model, &policy.parameters), value);
    let activation =
        if policy.model.trunk.activation == Activation::Tanh { "Tanh" } else { "Relu" };
    for layer in policy.model.trunk.layers().filter(|layer| layer.is_hidden) {
        let parameters = &policy.parameters;
        let sum = dense(graph, &value, &parameters[layer.weights], &parameters[layer.bias]);
        value = graph.apply(activation, &[&sum], &[]);
    }
    value
}

fn dense(graph: &mut Graph, input: &str, weights: &[f32], bias: &[f32]) -> String {
    let weights = graph.constant(&[weights.len() / bias.len(), bias.len()], weights);
    let bias = graph.constant(&[bias.len()], bias);
    graph.apply("Gemm", &[input, &weights, &bias], &[])
}

fn clip(graph: &mut Graph, input: &str, limit: f32) -> String {
    let [low, high] = [-limit, limit].map(|bound| graph.constant(&[], &[bound]));
    graph.apply("Clip", &[input, &low, &high], &[])
}
