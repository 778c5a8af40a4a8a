//! Transitions, and the chunks in which they travel to a learner.

use crate::episode::Episode;

/// What came after a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Continued,
    /// The episode is over by the game's rules: nothing more can be earned.
    Ended,
    /// The episode was cut short: the next state still has its value.
    Truncated,
}

#[derive(Clone, Copy, Debug)]
pub struct Transition<'a> {
    /// The same for the transitions of one agent that follow each other without a gap.
    pub stream: u64,
    pub input: &'a [f32],
    pub mask: &'a [bool],
    /// The action before the squash.
    pub sample: &'a [f32],
    pub log_probability: f32,
    pub reward: f32,
    pub next_input: &'a [f32],
    pub outcome: Outcome,
}

/// Transitions of one behaviour in the order in which they closed, one row each, all unscaled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollout {
    pub streams: Vec<u64>,
    pub inputs: Vec<f32>,
    pub masks: Vec<bool>,
    pub samples: Vec<f32>,
    pub log_probabilities: Vec<f32>,
    pub rewards: Vec<f32>,
    pub next_inputs: Vec<f32>,
    pub outcomes: Vec<Outcome>,
    /// The episodes that finished meanwhile.
    pub episodes: Vec<Episode>,
}

impl Rollout {
    pub fn push(&mut self, transition: Transition) {
        self.streams.push(transition.stream);
        self.inputs.extend_from_slice(transition.input);
        self.masks.extend_from_slice(transition.mask);
        self.samples.extend_from_slice(transition.sample);
        self.log_probabilities.push(transition.log_probability);
        self.rewards.push(transition.reward);
        self.next_inputs.extend_from_slice(transition.next_input);
        self.outcomes.push(transition.outcome);
    }

    pub fn len(&self) -> usize {
        self.rewards.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rewards.is_empty()
    }
}
