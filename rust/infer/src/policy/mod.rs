//! A trained behaviour, and running it.

mod file;
mod history;
mod style;

pub use file::{EXTENSION, FORMAT};
pub use history::{Arrangement, History, Returns};

use crate::distribution::{Distribution, Squash, sample_uniformly};
use crate::input::InputLayout;
use crate::model::{Activations, InputRole, Model, Sequences};
use crate::normalizer::Normalizer;
use crate::part::PartKind;
use crate::random::{Rng, normal};
use crate::space::Spaces;
use anyhow::{Result, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The share of random choices that a noise of 1 gives a head of values (Mnih et al. 2015).
const RANDOM_CHOICE_RATE: f32 = 0.05;

/// What a behaviour's agents have in common, and a policy must fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Behavior {
    pub name: String,
    pub spaces: Spaces,
    /// Physics ticks from one decision to the next; 0 for decisions on request.
    pub decision_period: u32,
    /// Physics ticks per second.
    pub tick_rate: u32,
}

impl Behavior {
    /// Whether the two's clips can be compared, and learned from together.
    pub fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.spaces == other.spaces
    }

    /// With no encoder for a part that `trained` has learned to read as a plain vector. A grid was one
    /// in earlier versions, and any part is one to an imported policy.
    pub fn encoded_like(&self, trained: &Self) -> Self {
        let (own, other) = (&self.spaces.observation, &trained.spaces.observation);
        let is_encoded = |name: &str, kind: PartKind| {
            let is_same = |(part, size)| {
                part == name && (size == kind.size() || matches!(kind, PartKind::Grid(_)))
            };
            other.kind(name).is_some() || !other.parts().any(is_same)
        };
        let spaces = Spaces { observation: own.keeping_kinds(is_encoded), ..self.spaces.clone() };
        Self { spaces, ..self.clone() }
    }

    /// Whether it is `earlier`, or that with more sensors.
    pub fn extends(&self, earlier: &Self) -> bool {
        let is_kept = |part| self.spaces.observation.parts().any(|own| own == part);
        self.name == earlier.name
            && self.spaces.action == earlier.spaces.action
            && earlier.spaces.observation.parts().all(is_kept)
    }
}

/// What the network's outputs are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HeadKind {
    /// The means of the continuous values, and the logits of the choices.
    Distribution,
    /// What each choice is worth, as DQN learns it.
    Values,
    /// A file of version 1 does not say. It is played as a distribution.
    #[default]
    Unstated,
}

/// How a game plays a policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Play {
    /// From 0, the likeliest action, to 1, a draw as in training.
    pub noise: f32,
    /// A policy of version 1 learned with presses that come in the middle of a tick.
    pub presses_at_once: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub behavior: Behavior,
    pub layout: InputLayout,
    pub normalizer: Normalizer,
    pub model: Model,
    /// The model's parameters, then one log standard deviation per continuous value.
    pub parameters: Vec<f32>,
    pub squash: Squash,
    pub head: HeadKind,
    pub play: Play,
    /// The steps that it has learned from; later snapshots of a run have more.
    pub steps: u64,
    pub history: History,
    /// What it was before it was taught a taste. It plays as this at a style of 0.
    pub unstyled: Option<Arc<Policy>>,
}

/// A batch of decisions. Reused from tick to tick, it allocates nothing.
#[derive(Default)]
pub struct Batch {
    pub inputs: Vec<f32>,
    pub masks: Vec<bool>,
    /// A row of [`Policy::memory_size`] for each decision: what its agent remembers. With none, all
    /// are zero. A decision leaves here what they remember after it.
    pub memories: Vec<f32>,
    /// From 0 to 1, for each decision. One that has none plays at 1.
    pub styles: Vec<f32>,
    /// One row per decision, before the squash.
    pub samples: Vec<f32>,
    /// Empty for the likeliest actions.
    pub log_probabilities: Vec<f32>,
    scaled: Vec<f32>,
    sequences: Sequences,
    activations: Activations,
    outputs: Vec<f32>,
    unstyled_outputs: Vec<f32>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.inputs.clear();
        self.masks.clear();
        self.memories.clear();
        self.styles.clear();
    }

    pub fn push(&mut self, input: &[f32], mask: &[bool]) {
        self.inputs.extend_from_slice(input);
        self.masks.extend_from_slice(mask);
    }
}

impl Policy {
    pub fn log_std(&self) -> &[f32] {
        &self.parameters[self.model.parameter_count()..]
    }

    pub fn log_std_mut(&mut self) -> &mut [f32] {
        &mut self.parameters[self.model.parameter_count()..]
    }

    /// The numbers that an agent keeps between two decisions: its own memory, then the unstyled policy's.
    pub fn memory_size(&self) -> usize {
        self.model.memory_size() + self.unstyled.as_ref().map_or(0, |it| it.model.memory_size())
    }

    pub fn with_noise(&self, noise: f32) -> Self {
        Self { play: Play { noise, ..self.play }, ..self.clone() }
    }

    /// A policy that acts the same but also sees its previous action, which smoothness needs.
    pub fn with_previous_action(&self) -> Self {
        let mut policy = Self { unstyled: None, ..self.clone() };
        if !std::mem::replace(&mut policy.layout.previous_action, true) {
            let added = self.behavior.spaces.action.size();
            policy.model.add_inputs(&mut policy.parameters, added);
            policy.normalizer.mean.extend(vec![0.0; added]);
            // About the spread of a squashed value, and of a one-hot choice.
            policy.normalizer.std.extend(vec![0.5; added]);
        }
        policy
    }

    /// Adds noise to the batch's inputs, `spread` times as wide as each varied in training.
    pub fn blur(&self, batch: &mut Batch, spread: f32, rng: &mut Rng) {
        let inputs = batch.inputs.iter_mut().zip((0..self.model.inputs()).cycle());
        inputs.for_each(|(input, at)| *input += spread * self.spread_of(at) * normal(rng));
    }

    /// How widely an input varied in training, as far as it can be misjudged: an item is there or not.
    pub fn spread_of(&self, input: usize) -> f32 {
        match self.model.role(input) {
            InputRole::Mark { .. } => 0.0,
            _ => self.normalizer.std[input],
        }
    }

    /// One row of a batch that [`Self::decide`] has been through.
    pub fn distribution<'a>(&'a self, batch: &'a Batch, row: usize) -> Distribution<'a> {
        let space = &self.behavior.spaces.action;
        let outputs = &batch.outputs[row * space.size()..][..space.size()];
        let mask = &batch.masks[row * space.mask_size()..][..space.mask_size()];
        Distribution { space, outputs, log_std: self.log_std(), mask }
    }

    /// Fills the batch's samples as a game plays them, with this much of training's noise.
    pub fn act(&self, batch: &mut Batch, noise: f32, rng: &mut Rng) -> Result<()> {
        self.decide(batch, None)?;
        let mut samples = std::mem::take(&mut batch.samples);
        for (row, sample) in samples.chunks_exact_mut(self.model.outputs()).enumerate() {
            let log_std = self.log_std_at(batch.styles.get(row).copied().unwrap_or(1.0));
            let distribution = Distribution { log_std: &log_std, ..self.distribution(batch, row) };
            self.add_noise(distribution, noise, rng, sample);
        }
        batch.samples = samples;
        Ok(())
    }

    /// `sample` comes as the likeliest of `distribution`.
    pub fn add_noise(
        &self,
        distribution: Distribution,
        noise: f32,
        rng: &mut Rng,
        sample: &mut [f32],
    ) {
        if self.head != HeadKind::Values {
            distribution.sample_with_noise(noise, Some(rng), sample);
        } else if rng.random::<f32>() < noise * RANDOM_CHOICE_RATE {
            sample_uniformly(distribution.space, distribution.mask, rng, sample);
        }
    }

    /// The columns of the observation that have no effect, since they never varied in training.
    pub fn ignored_columns(&self) -> Vec<usize> {
        let size = self.behavior.spaces.observation.size();
        let is_ignored = |column: &usize| {
            let mut stacked = (0..self.layout.observation_stack).map(|age| age * size + column);
            stacked.all(|input| self.model.ignores(&self.parameters, input))
        };
        (0..size).filter(is_ignored).collect()
    }

    /// Fills the batch's samples: drawn with a generator, and the likeliest without.
    pub fn decide(&self, batch: &mut Batch, mut rng: Option<&mut Rng>) -> Result<()> {
        let width = self.memory_size();
        batch.memories.resize(batch.inputs.len() / self.model.inputs() * width, 0.0);
        self.run(batch, (0, width));
        self.turn_style_down(batch);
        ensure!(batch.outputs.iter().all(|x| x.is_finite()), "the policy's output is not finite");

        let mut samples = std::mem::take(&mut batch.samples);
        samples.resize(batch.outputs.len(), 0.0);
        batch.log_probabilities.clear();
        for (row, sample) in samples.chunks_exact_mut(self.model.outputs()).enumerate() {
            let distribution = self.distribution(batch, row);
            distribution.sample(rng.as_deref_mut(), sample);
            if rng.is_some() {
                let log_probability = distribution.log_probability(sample);
                batch.log_probabilities.push(log_probability);
            }
        }
        batch.samples = samples;
        Ok(())
    }

    /// Fills the batch's outputs. Its own memory starts at `first` in rows of this `width`.
    fn run(&self, batch: &mut Batch, (first, width): (usize, usize)) {
        let Batch { inputs, memories, scaled, sequences, activations, outputs, .. } = batch;
        let size = self.model.memory_size();
        let own = |row: usize| row * width + first..row * width + first + size;
        let rows = 0..memories.len().checked_div(width).unwrap_or(0);
        self.normalizer.apply(inputs, scaled);
        sequences.clear();
        rows.clone().for_each(|row| sequences.memories.extend(&memories[own(row)]));
        self.model.forward(&self.parameters, (scaled, sequences), activations, outputs);
        for row in rows {
            memories[own(row)].copy_from_slice(&activations.memories()[row * size..][..size]);
        }
    }
}
