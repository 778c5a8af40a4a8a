//! Transitions, and the chunks in which they travel to a learner.

use knack_infer::episode::Episode;
use knack_infer::goal::Ruling;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// What came after a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Continued,
    /// The episode is over by the game's rules: nothing more can be earned.
    Ended,
    /// The episode was cut short: the next state still has its value.
    Truncated,
}

/// What one channel paid for one decision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    /// An index into the behaviour's channels; `None` for all undeclared channels together.
    pub channel: Option<usize>,
    pub amount: f32,
    /// Where `amount` is the change of a potential, the potential after the decision.
    pub potential: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Transition<'a> {
    /// The same for the transitions of one agent that follow each other without a gap.
    pub stream: u64,
    pub input: &'a [f32],
    /// What the policy remembered before this input. Empty if it has no memory.
    pub memory: &'a [f32],
    pub mask: &'a [bool],
    /// The action before the squash.
    pub sample: &'a [f32],
    pub log_probability: f32,
    pub reward: f32,
    /// The reward by channel; empty where no channel is declared.
    pub payments: &'a [Payment],
    pub next_input: &'a [f32],
    /// What is allowed in the next state. After an end there is no next choice, and it may be any mask.
    pub next_mask: &'a [bool],
    pub outcome: Outcome,
    /// Present where a script decides whether a goal is reached.
    pub ruling: Option<&'a Ruling>,
    /// A row of [`crate::motion`] before the step and one after it, if a taste needs them.
    pub poses: &'a [f32],
    /// What the agent's teammates saw before the step and after it. Only a critic reads that.
    pub teammates: [&'a [f32]; 2],
}

/// Transitions of one behaviour in the order in which they closed, one row each, all unscaled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    pub streams: Vec<u64>,
    pub inputs: Vec<f32>,
    pub memories: Vec<f32>,
    pub masks: Vec<bool>,
    pub samples: Vec<f32>,
    pub log_probabilities: Vec<f32>,
    pub rewards: Vec<f32>,
    pub payments: Vec<Vec<Payment>>,
    pub next_inputs: Vec<f32>,
    pub next_masks: Vec<bool>,
    pub outcomes: Vec<Outcome>,
    /// One for each transition, or none at all.
    pub rulings: Vec<Ruling>,
    pub poses: Vec<Vec<f32>>,
    /// The rows differ in length if the teams do.
    pub teammates: Vec<[Vec<f32>; 2]>,
    /// Only in a draw from the replay buffer: how many steps the buffer had been given before each.
    /// `None` for one that came from a file.
    pub serials: Vec<Option<u32>>,
    /// The episodes that finished meanwhile.
    pub episodes: Vec<Episode>,
    /// For GRPO: the rows of each whole attempt, in groups that had the same start.
    pub groups: Vec<Vec<Range<usize>>>,
}

impl Rollout {
    pub fn push(&mut self, transition: Transition) {
        self.streams.push(transition.stream);
        self.inputs.extend_from_slice(transition.input);
        self.memories.extend_from_slice(transition.memory);
        self.masks.extend_from_slice(transition.mask);
        self.samples.extend_from_slice(transition.sample);
        self.log_probabilities.push(transition.log_probability);
        self.rewards.push(transition.reward);
        self.payments.push(transition.payments.to_vec());
        self.next_inputs.extend_from_slice(transition.next_input);
        self.next_masks.extend_from_slice(transition.next_mask);
        self.outcomes.push(transition.outcome);
        self.rulings.extend(transition.ruling.cloned());
        self.poses.push(transition.poses.to_vec());
        self.teammates.push(transition.teammates.map(<[f32]>::to_vec));
    }

    /// A draw from the replay buffer has no streams and no log probabilities, so there they are 0.
    pub fn transitions(&self) -> impl Iterator<Item = Transition<'_>> {
        fn row<T>(table: &[T], rows: usize, index: usize) -> &[T] {
            let width = table.len() / rows;
            &table[index * width..][..width]
        }
        let rows = self.len();
        (0..rows).map(move |index| Transition {
            stream: self.streams.get(index).copied().unwrap_or(0),
            input: row(&self.inputs, rows, index),
            memory: row(&self.memories, rows, index),
            mask: row(&self.masks, rows, index),
            sample: row(&self.samples, rows, index),
            log_probability: self.log_probabilities.get(index).copied().unwrap_or(0.0),
            reward: self.rewards[index],
            payments: self.payments.get(index).map_or(&[], Vec::as_slice),
            next_input: row(&self.next_inputs, rows, index),
            next_mask: row(&self.next_masks, rows, index),
            outcome: self.outcomes[index],
            ruling: self.rulings.get(index),
            poses: self.poses.get(index).map_or(&[], Vec::as_slice),
            teammates: self.teammates.get(index).map_or([&[]; 2], |[now, next]| [now, next]),
        })
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        let Self { inputs, samples, log_probabilities, rewards, next_inputs, .. } = self;
        [inputs, samples, log_probabilities, rewards, next_inputs].into_iter().for_each(Vec::clear);
        self.streams.clear();
        self.memories.clear();
        self.masks.clear();
        self.next_masks.clear();
        self.payments.clear();
        self.outcomes.clear();
        self.rulings.clear();
        self.poses.clear();
        self.teammates.clear();
        self.serials.clear();
        self.episodes.clear();
        self.groups.clear();
    }

    pub fn len(&self) -> usize {
        self.rewards.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rewards.is_empty()
    }
}
