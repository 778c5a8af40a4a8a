//! The function that a policy or a critic computes, and how its parameters are laid out.
//!
//! Learners and players know a model by this interface alone. An encoder turns each list, grid and
//! image into a few numbers. Those and the *plain* inputs are the *features*. The memory reads the
//! features, and the trunk reads both. The head that reads its outputs is in [`crate::distribution`].

mod edits;
mod encoder;
mod pass;

pub use crate::network::gru::{Sequences, Span};
pub use edits::InputRole;
pub use encoder::{Encoder, EncoderNetwork};
pub use pass::{Activations, Scratch};

use crate::network::gru::Gru;
use crate::network::{Activation, Layer, MAX_HIDDEN_LAYERS, MAX_HIDDEN_SIZE, Mlp};
use crate::random::Rng;
use crate::space::ObservationSpace;
use crate::tensor_file::{TensorReader, TensorWriter};
use anyhow::Result;
use std::ops::Range;

/// It holds no parameters: they are one flat slice, which may go on with others of its owner's. The
/// trunk's come first, then the memory's, and then each encoder's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    /// It reads the memory, each encoder's outputs for each observation, and the plain inputs.
    pub trunk: Mlp,
    pub encoders: Vec<Encoder>,
    /// A memory is as wide as the trunk's hidden layers.
    pub has_memory: bool,
    stack: Stack,
}

/// The observations that an input starts with. There is no need to know of them without encoders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Stack {
    size: usize,
    count: usize,
}

impl From<Mlp> for Model {
    fn from(trunk: Mlp) -> Self {
        Self { trunk, encoders: Vec::new(), has_memory: false, stack: Stack::default() }
    }
}

impl Model {
    /// `whole` is the perceptron that would read all inputs as they are. They start with `stack`
    /// observations of `space`.
    pub fn new(whole: Mlp, (space, stack): (&ObservationSpace, usize), has_memory: bool) -> Self {
        let context = space.size() - space.kinds().map(|(_, kind)| kind.size()).sum::<usize>();
        let encoder = |(name, columns, kind): (_, _, Option<_>)| {
            Some(Encoder::new(name, kind?, columns, context))
        };
        let encoders: Vec<_> = space.layout().filter_map(encoder).collect();
        let stack = match encoders.is_empty() {
            true => Stack::default(),
            false => Stack { size: space.size(), count: stack },
        };
        let mut model = Self { trunk: whole, encoders, has_memory, stack };
        model.trunk.inputs =
            whole.inputs - model.encoded_inputs() + model.encodings() + model.memory_size();
        model
    }

    pub fn inputs(&self) -> usize {
        self.plain_inputs() + self.encoded_inputs()
    }

    pub fn outputs(&self) -> usize {
        self.trunk.outputs
    }

    /// Whether it is its trunk and nothing more.
    pub fn is_flat(&self) -> bool {
        self.encoders.is_empty() && !self.has_memory
    }

    pub fn memory_size(&self) -> usize {
        if self.has_memory { self.trunk.hidden_size } else { 0 }
    }

    /// The number of inputs that the encoders read.
    fn encoded_inputs(&self) -> usize {
        self.stack.count * self.encoders.iter().map(|it| it.columns.len()).sum::<usize>()
    }

    /// The number of features that they make of those.
    fn encodings(&self) -> usize {
        self.stack.count * self.encoders.iter().map(Encoder::features).sum::<usize>()
    }

    fn features(&self) -> usize {
        self.trunk.inputs - self.memory_size()
    }

    fn plain_inputs(&self) -> usize {
        self.features() - self.encodings()
    }

    /// Where each of the stacked observations starts. Empty if there is no encoder.
    pub fn observation_starts(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let Stack { size, count } = self.stack;
        (0..count).map(move |age| age * size)
    }

    /// The plain inputs in their order. Some of the ranges may be empty.
    pub fn plain_columns(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        let encoded = self.observation_starts().flat_map(|start| {
            self.encoders.iter().map(move |it| start + it.columns.start..start + it.columns.end)
        });
        let end = self.inputs();
        encoded
            .chain(std::iter::once(end..end))
            .scan(0, |start, encoded| Some(std::mem::replace(start, encoded.end)..encoded.start))
    }

    /// The memory, and where its parameters start.
    pub fn memory(&self) -> Option<(Gru, usize)> {
        let gru = Gru { inputs: self.features(), size: self.memory_size() };
        self.has_memory.then(|| (gru, self.trunk.parameter_count()))
    }

    /// Each encoder, and where its parameters lie.
    pub fn placed_encoders(&self) -> impl Iterator<Item = (&Encoder, Range<usize>)> {
        self.encoders.iter().scan(self.encoders_start(), |end, encoder| {
            *end += encoder.parameter_count();
            Some((encoder, *end - encoder.parameter_count()..*end))
        })
    }

    fn encoders_start(&self) -> usize {
        let of_memory = self.memory().map_or(0, |(gru, _)| gru.recurrent_layer().bias.end);
        self.trunk.parameter_count() + of_memory
    }

    pub fn parameter_count(&self) -> usize {
        self.encoders_start() + self.encoders.iter().map(Encoder::parameter_count).sum::<usize>()
    }

    /// The most numbers that one row takes at any stage of a pass.
    pub fn width(&self) -> usize {
        let Mlp { outputs, hidden_size, hidden_layers, .. } = self.trunk;
        let of_encoders =
            self.stack.count * self.encoders.iter().map(Encoder::width).sum::<usize>();
        self.inputs().max(outputs).max(hidden_size * hidden_layers).max(of_encoders)
    }

    pub fn is_within_limits(&self) -> bool {
        (1..=MAX_HIDDEN_SIZE).contains(&self.trunk.hidden_size)
            && self.trunk.hidden_layers <= MAX_HIDDEN_LAYERS
    }

    /// A model like this one that gives the value of a state.
    pub fn state_critic(&self) -> Self {
        Self { trunk: Mlp { outputs: 1, ..self.trunk }, ..self.clone() }
    }

    /// A model like this one that also takes the `continuous` values of an action, after the
    /// state, and gives a value for each of its `choices`.
    pub fn action_critic(&self, continuous: usize, choices: usize) -> Self {
        let (inputs, outputs) = (self.trunk.inputs + continuous, choices.max(1));
        let trunk = Mlp { inputs, outputs, activation: Activation::NormalizedRelu, ..self.trunk };
        Self { trunk, ..self.clone() }
    }

    pub fn initial_parameters(&self, output_gain: f32, rng: &mut Rng) -> Vec<f32> {
        let mut parameters = self.trunk.initial_parameters(output_gain, rng);
        parameters.resize(self.parameter_count(), 0.0);
        self.memory().into_iter().for_each(|(gru, start)| gru.draw(&mut parameters[start..], rng));
        self.placed_encoders().for_each(|(it, own)| it.draw(&mut parameters[own], rng));
        parameters
    }

    /// Every layer in the order of the parameters, with its name in a file.
    pub fn layers(&self) -> Vec<(String, Layer)> {
        let of_trunk = self.trunk.layers().enumerate();
        let mut all: Vec<_> = of_trunk.map(|(index, it)| (format!("layer.{index}"), it)).collect();
        if let Some((gru, start)) = self.memory() {
            all.push(("memory.input".into(), gru.input_layer().shifted(start)));
            all.push(("memory.recurrent".into(), gru.recurrent_layer().shifted(start)));
        }
        for (number, (encoder, own)) in self.placed_encoders().enumerate() {
            let named = |(index, layer): (usize, Layer)| {
                (format!("encoder.{number}.{index}"), layer.shifted(own.start))
            };
            all.extend(encoder.layers().into_iter().enumerate().map(named));
        }
        all
    }

    pub fn write<'a>(&self, file: &mut TensorWriter<'a>, parameters: &'a [f32]) {
        for (name, layer) in self.layers() {
            let shape = [layer.inputs, layer.outputs];
            file.floats(format!("{name}.weight"), &shape, &parameters[layer.weights]);
            file.floats(format!("{name}.bias"), &shape[1..], &parameters[layer.bias]);
        }
    }

    pub fn read(&self, file: &TensorReader) -> Result<Vec<f32>> {
        let mut parameters = Vec::new();
        for (name, layer) in self.layers() {
            let shape = [layer.inputs, layer.outputs];
            parameters.extend(file.floats(&format!("{name}.weight"), &shape)?);
            parameters.extend(file.floats(&format!("{name}.bias"), &shape[1..])?);
        }
        Ok(parameters)
    }
}
