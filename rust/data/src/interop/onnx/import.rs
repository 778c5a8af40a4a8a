//! Reads the perceptrons that Stable-Baselines3, RLlib and Knack export.

use super::flow::{Column, Flow, Tail, Trunk};
use super::proto::{self, Graph, ValueInfo};
use super::trace::{Sibling, Tracer, needed_for};
use super::value::Value;
use super::{MAX_BYTES, OUTPUT};
use crate::interop::{flat_size, in_order};
use anyhow::{Context, Result, bail, ensure};
use knack_infer::distribution::{INITIAL_LOG_STD, Squash};
use knack_infer::files;
use knack_infer::input::InputLayout;
use knack_infer::model::Model;
use knack_infer::network::{Activation, Mlp};
use knack_infer::policy::{Behavior, HeadKind, Play, Policy};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace};
use std::ops::Range;

/// `order` is that of the actions in the model's output.
pub fn import(
    bytes: &[u8],
    mut behavior: Behavior,
    order: &[String],
    sibling: Sibling,
) -> Result<Policy> {
    files::check_size(bytes.len() as u64, MAX_BYTES)?;
    files::check_not_lfs_pointer(bytes)?;
    ensure!(!bytes.is_empty(), "the file is empty");
    let graph =
        proto::Model::from_bytes(bytes)?.graph.context("it is damaged, or not an ONNX model")?;
    // What can be imported has no encoder.
    behavior.spaces.observation = behavior.spaces.observation.keeping_kinds(|_, _| false);
    let Flow { trunk, columns } = trace(&graph, &behavior.spaces.observation, sibling)?;
    let space = &behavior.spaces.action;
    let head = arrange(columns, space, order)?;
    let squash = squash_of(&head, space)?;

    let tails = || trunk.layers.iter().map(|layer| layer[0].tail);
    let activation = match tails().next() {
        Some(Tail::Relu) if tails().all(|tail| tail == Tail::Relu) => Activation::Relu,
        _ if tails().all(|tail| tail == Tail::Tanh) => Activation::Tanh,
        _ => bail!("it mixes Tanh and Relu, and a Knack policy has one activation"),
    };
    // A narrower layer is padded with units that nothing feeds or reads.
    let network = Mlp {
        inputs: trunk.inputs,
        hidden_size: trunk.layers.iter().map(|layer| layer.len()).max().unwrap_or(1),
        hidden_layers: trunk.layers.len(),
        outputs: space.size(),
        activation,
    };
    let mut parameters = vec![0.0; network.parameter_count()];
    for (layer, columns) in network.layers().zip(trunk.layers.iter().map(|it| &**it).chain([&head]))
    {
        for (output, column) in columns.iter().enumerate() {
            parameters[layer.bias.start + output] = column.bias as f32;
            for &(input, weight) in &column.weights {
                parameters[layer.weights.start + input * layer.outputs + output] += weight as f32;
            }
        }
    }
    parameters.extend(vec![INITIAL_LOG_STD; space.continuous_size()]);
    let normalizer = (*trunk.normalizer.context("it has no layer of weights")?).clone();
    let numbers = parameters.iter().chain(&normalizer.mean).chain(&normalizer.std);
    let is_sound = numbers.into_iter().all(|x| x.is_finite())
        && normalizer.std.iter().chain([&normalizer.clip]).all(|&x| x > 0.0);
    ensure!(is_sound, "its weights are not finite");
    let (layout, model) = (InputLayout::default(), Model::from(network));
    let (head, play, history) = (HeadKind::Distribution, Play::default(), Default::default());
    Ok(Policy {
        unstyled: None,
        behavior,
        layout,
        normalizer,
        model,
        parameters,
        squash,
        head,
        play,
        steps: 0,
        history,
    })
}

fn trace<'a>(graph: &'a Graph, space: &ObservationSpace, sibling: Sibling<'a>) -> Result<Flow> {
    let output = graph.output.iter().find(|it| it.name == OUTPUT).or(graph.output.first());
    let output = &output.context("it has no output")?.name;
    let (nodes, used) = needed_for(graph, output);
    let mut tracer = Tracer::new(sibling);
    for tensor in graph.initializer.iter().filter(|it| used.contains(it.name.as_str())) {
        let value = tracer.read(tensor).with_context(|| format!("tensor {:.60}", tensor.name))?;
        tracer.values.insert(&tensor.name, value);
    }
    let is_fed = |input: &&ValueInfo| {
        used.contains(input.name.as_str()) && !tracer.values.contains_key(input.name.as_str())
    };
    let inputs: Vec<_> = graph.input.iter().filter(is_fed).collect();
    ensure!(inputs.len() <= 64, "it has more than 64 inputs");
    for input in &inputs {
        let columns = columns_of(input, space, inputs.len() == 1)?.map(Column::copy_of).collect();
        let trunk = Trunk { inputs: space.size(), ..Trunk::default() };
        tracer.values.insert(&input.name, Flow { trunk, columns }.into());
    }
    nodes.into_iter().try_for_each(|node| tracer.apply(node))?;
    match tracer.values.get(output.as_str()) {
        Some(Value::Flowing(flow)) => Ok((**flow).clone()),
        _ => bail!("its output does not depend on the observation"),
    }
}

/// The part of the observation that has the input's name; a model's only input may take them all.
fn columns_of(input: &ValueInfo, space: &ObservationSpace, is_only: bool) -> Result<Range<usize>> {
    let name = format!("{:.60}", input.name);
    let sizes: Vec<_> = input.dimensions().iter().skip(1).filter_map(|it| it.value).collect();
    ensure!(
        sizes.iter().filter(|&&size| size > 1).count() < 2 && !name.contains("2d"),
        "its input {name:?} is an image, and Knack's policies see only lists of numbers"
    );
    let size = sizes.iter().max().map(|&size| size as usize);
    let mut end = 0;
    let named = space.parts().find_map(|(part, length)| {
        end += length;
        (part == input.name).then_some(end - length..end)
    });
    let mut choices = named.into_iter().chain(is_only.then_some(0..space.size())).peekable();
    let first = choices.peek().map(Range::len).with_context(|| {
        format!(
            "its input {name:?} is no part of the observation; recurrent models are not supported"
        )
    })?;
    choices.find(|columns| size.is_none_or(|size| size == columns.len())).with_context(|| {
        format!("its input {name:?} has {} values, and the observation {first}", size.unwrap_or(0))
    })
}

/// Puts the output's columns in Knack's order, and leaves the log standard deviations out.
fn arrange(columns: Vec<Column>, space: &ActionSpace, order: &[String]) -> Result<Vec<Column>> {
    let (parts, width) = (in_order(space, order)?, columns.len());
    let has_spreads = width == space.size() + space.continuous_size();
    // Beside continuous actions, Stable-Baselines3 makes a yes-or-no choice by one value's sign.
    let goes_by_sign = width == parts.iter().map(|part| flat_size(part)).sum::<usize>()
        && space.discrete_parts().all(|part| part.kind.size() == 2);
    ensure!(
        has_spreads || goes_by_sign || width == space.size(),
        "it has {width} outputs, which does not fit the actions {}",
        parts.iter().map(|it| format!("{}: {}", it.name, it.kind)).collect::<Vec<_>>().join(", ")
    );
    let (mut given, mut head) = (columns.into_iter(), vec![Column::constant(0.0); space.size()]);
    for part in parts {
        let is_discrete = matches!(part.kind, ActionKind::Discrete(_));
        let own = &mut head[part.columns.clone()][usize::from(is_discrete && goes_by_sign)..];
        own.iter_mut().zip(given.by_ref()).for_each(|(place, column)| *place = column);
        if is_discrete && goes_by_sign && own[0].tail != Tail::Relu {
            own[0].tail = Tail::Nothing;
        } else if !is_discrete && has_spreads {
            given.nth(own.len() - 1);
        }
    }
    Ok(head)
}

fn squash_of(head: &[Column], space: &ActionSpace) -> Result<Squash> {
    let (means, logits) = head.split_at(space.continuous_size());
    let is_clamped = |column: &Column| match column.tail {
        Tail::Clamp(low, high) => low <= -1.0 && high >= 1.0,
        tail => tail == Tail::Nothing,
    };
    ensure!(logits.iter().all(|it| it.tail == Tail::Nothing), "its logits are not plain sums");
    match means {
        _ if means.iter().all(|column| column.tail == Tail::Tanh) => Ok(Squash::Tanh),
        _ if means.iter().all(is_clamped) => Ok(Squash::Clamp),
        _ => bail!("its continuous outputs end neither in a plain sum nor all in Tanh"),
    }
}
