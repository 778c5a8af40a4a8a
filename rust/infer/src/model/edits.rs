//! Changes a model's inputs and outputs, and keeps what it has learned.

use super::{Encoder, EncoderNetwork, Model};
use crate::network::{Layer, Mlp};
use crate::random::Rng;
use std::ops::Range;

/// What a model takes an input for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputRole {
    /// The plain input of this number.
    Plain(usize),
    /// It says whether a slot of this encoder's list holds an item.
    Mark { encoder: usize },
    /// A value of an item or a cell. All items or cells share the weights of a channel.
    Channel { encoder: usize, channel: usize },
}

impl Model {
    pub fn role(&self, input: usize) -> InputRole {
        if input >= self.stack.count * self.stack.size {
            return InputRole::Plain(input - self.encoded_inputs());
        }
        let (age, column) = (input / self.stack.size, input % self.stack.size);
        let mut encoded_before = age * self.encoded_inputs() / self.stack.count;
        for (encoder, Encoder { columns, kind, .. }) in self.encoders.iter().enumerate() {
            if columns.contains(&column) {
                let channel = kind.channel_at(column - columns.start);
                let as_channel = |channel| InputRole::Channel { encoder, channel };
                return channel.map_or(InputRole::Mark { encoder }, as_channel);
            }
            encoded_before += if columns.end <= column { columns.len() } else { 0 };
        }
        InputRole::Plain(input - encoded_before)
    }

    /// The layers that read the features, each with the number of its inputs that come before them.
    fn feature_readers(&self) -> impl Iterator<Item = (Layer, usize)> + use<> {
        let of_memory = self.memory().map(|(gru, start)| (gru.input_layer().shifted(start), 0));
        [(self.trunk.layer(0), self.memory_size())].into_iter().chain(of_memory)
    }

    /// Where an encoder's outputs lie among the features.
    fn features_of(&self, encoder: usize) -> Range<usize> {
        let count = |it: &Encoder| self.stack.count * it.features();
        let start = self.encoders[..encoder].iter().map(count).sum();
        start..start + count(&self.encoders[encoder])
    }

    /// Whether `holds` for each run of weights by which an input of this role enters the model.
    fn all_weights(&self, role: InputRole, mut holds: impl FnMut(Range<usize>) -> bool) -> bool {
        let mut of_features = |features: Range<usize>| {
            self.feature_readers()
                .all(|(layer, before)| features.clone().all(|at| holds(layer.row(before + at))))
        };
        match role {
            InputRole::Plain(number) => {
                let feature = self.encodings() + number;
                of_features(feature..feature + 1)
                    && self.placed_encoders().all(|(encoder, own)| match encoder.network {
                        EncoderNetwork::Set(set) if number < set.context => {
                            holds(set.context_layer().shifted(own.start).row(number))
                        }
                        _ => true,
                    })
            }
            InputRole::Mark { encoder } => of_features(self.features_of(encoder)),
            InputRole::Channel { encoder, channel } => {
                self.placed_encoders().nth(encoder).is_none_or(|(encoder, own)| {
                    let layer = encoder.layers()[0].shifted(own.start);
                    let step = match encoder.network {
                        EncoderNetwork::Set(_) => layer.inputs,
                        EncoderNetwork::Grid(_) => encoder.kind.channels(),
                    };
                    (channel..layer.inputs).step_by(step).all(|input| holds(layer.row(input)))
                })
            }
        }
    }

    /// Whether `input` has no effect on the outputs.
    pub fn ignores(&self, parameters: &[f32], input: usize) -> bool {
        let has_no_weight = |role| {
            self.all_weights(role, |weights| parameters[weights].iter().all(|&it| it == 0.0))
        };
        match self.role(input) {
            role @ InputRole::Channel { encoder, .. } => {
                has_no_weight(InputRole::Mark { encoder }) || has_no_weight(role)
            }
            role => has_no_weight(role),
        }
    }

    /// To ignore a list's marks is to ignore the list.
    pub fn ignore(&self, parameters: &mut [f32], inputs: impl Iterator<Item = usize>) {
        let mut shared = Vec::new();
        for role in inputs.map(|input| self.role(input)) {
            if !shared.contains(&role) {
                self.all_weights(role, |weights| {
                    parameters[weights].fill(0.0);
                    true
                });
                shared.extend(Some(role).filter(|it| !matches!(it, InputRole::Plain(_))));
            }
        }
    }

    /// Adds `count` inputs after the others. They are ignored until they have been learned.
    pub fn add_inputs(&mut self, parameters: &mut Vec<f32>, count: usize) {
        for (layer, _) in Vec::from_iter(self.feature_readers()).into_iter().rev() {
            let end = layer.weights.end;
            parameters.splice(end..end, vec![0.0; count * layer.outputs]);
        }
        self.trunk.inputs += count;
    }

    /// Whether `other` reads the same part with layers of the same shapes. A list's limit may differ.
    fn shares_encoder(own: &Encoder, other: &Encoder) -> bool {
        own.part == other.part
            && match (&own.network, &other.network) {
                (EncoderNetwork::Set(own), EncoderNetwork::Set(other)) => {
                    (own.shape.width, own.shape.axes) == (other.shape.width, other.shape.axes)
                }
                (own, other) => own == other,
            }
    }

    /// The parameters with which `new` computes what this model does, as far as it can. It has the same
    /// hidden layers, outputs and stack. `targets` says for each present input which of the new ones
    /// takes its place, if any does. What only `new` has is ignored until it has been learned.
    pub fn parameters_for(
        &self,
        parameters: &[f32],
        (new, targets): (&Self, &[Option<usize>]),
        rng: &mut Rng,
    ) -> Vec<f32> {
        let mut moved = new.initial_parameters(0.0, rng);
        let plain_target = |input: usize| match new.role(targets[input]?) {
            InputRole::Plain(number) => Some(number),
            _ => None,
        };
        let plain: Vec<_> = self.plain_columns().flatten().map(plain_target).collect();
        let mut features = Vec::new();
        for (index, (encoder, own)) in self.placed_encoders().enumerate() {
            let mut others = new.placed_encoders().enumerate();
            let twin = others.find(|(_, (other, _))| Self::shares_encoder(encoder, other));
            let first = twin.as_ref().map(|(index, _)| new.features_of(*index).start);
            features.extend((0..self.features_of(index).len()).map(|at| Some(first? + at)));
            let Some((_, (twin, its))) = twin else { continue };
            let (from, to) = (&parameters[own], &mut moved[its]);
            for (old, new) in encoder.layers().iter().zip(twin.layers()) {
                move_layer((old, from), (&new, to), Some);
            }
            if let (EncoderNetwork::Set(old), EncoderNetwork::Set(new)) =
                (&encoder.network, &twin.network)
            {
                let layer = new.context_layer();
                move_layer((&old.context_layer(), from), (&layer, to), |input| plain[input]);
                let factor = old.context_scale() / new.context_scale();
                to[layer.weights].iter_mut().for_each(|weight| *weight *= factor);
            }
        }
        features.extend(plain.iter().map(|number| Some(new.encodings() + (*number)?)));

        for ((old, before), (layer, new_before)) in
            self.feature_readers().zip(new.feature_readers())
        {
            let target = |input: usize| match input.checked_sub(before) {
                Some(feature) => Some(new_before + features[feature]?),
                None => Some(input),
            };
            move_layer((&old, parameters), (&layer, &mut moved), target);
        }
        let unchanged = |model: &Self| {
            let of_memory = model.memory().map(|(gru, start)| gru.recurrent_layer().shifted(start));
            Vec::from_iter(model.trunk.layers().skip(1).chain(of_memory))
        };
        for (old, layer) in unchanged(self).iter().zip(&unchanged(new)) {
            move_layer((old, parameters), (layer, &mut moved), Some);
        }
        moved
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
        moved.extend(&parameters[last.bias.end..self.parameter_count()]);
        (Self { trunk: Mlp { outputs: outputs.len(), ..self.trunk }, ..self.clone() }, moved)
    }

    /// Multiplies every output by `factor`.
    pub fn scale_outputs(&self, parameters: &mut [f32], factor: f32) {
        let last = self.trunk.layer(self.trunk.hidden_layers);
        parameters[last.weights.start..last.bias.end].iter_mut().for_each(|it| *it *= factor);
    }
}

/// Each input's weights are added to those of its `target`. An input that is nobody's target has none.
fn move_layer(
    (old, from): (&Layer, &[f32]),
    (new, to): (&Layer, &mut [f32]),
    target: impl Fn(usize) -> Option<usize>,
) {
    to[new.weights.clone()].fill(0.0);
    to[new.bias.clone()].copy_from_slice(&from[old.bias.clone()]);
    for input in 0..old.inputs {
        let Some(target) = target(input).filter(|&target| target < new.inputs) else { continue };
        to[new.row(target)].iter_mut().zip(&from[old.row(input)]).for_each(|(sum, it)| *sum += it);
    }
}
