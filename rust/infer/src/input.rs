//! Turns an agent's observations into the network's input.

use crate::space::Spaces;
use serde::{Deserialize, Serialize};

pub const MAX_STACK: usize = 64;

/// An input is the newest observation, then older ones, then the previous action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputLayout {
    pub observation_stack: usize,
    pub previous_action: bool,
}

impl Default for InputLayout {
    fn default() -> Self {
        Self { observation_stack: 1, previous_action: false }
    }
}

impl InputLayout {
    pub fn size(self, spaces: &Spaces) -> usize {
        let action = if self.previous_action { spaces.action.size() } else { 0 };
        self.observation_stack * spaces.observation.size() + action
    }

    /// Writes the input that follows `previous`, which is empty at the start of an episode.
    /// `action` is what the agent did in between, or zeros at the start.
    pub fn advance(
        self,
        previous: &[f32],
        observation: &[f32],
        action: &[f32],
        out: &mut Vec<f32>,
    ) {
        out.clear();
        out.extend_from_slice(observation);
        let older = self.observation_stack - 1;
        if previous.is_empty() {
            (0..older).for_each(|_| out.extend_from_slice(observation));
        } else {
            out.extend_from_slice(&previous[..older * observation.len()]);
        }
        if self.previous_action {
            out.extend_from_slice(action);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stack_starts_full_of_the_first_observation_and_then_shifts() {
        let layout = InputLayout { observation_stack: 3, previous_action: true };
        let (mut first, mut second, mut third) = (vec![], vec![], vec![]);
        layout.advance(&[], &[1.0], &[0.0], &mut first);
        layout.advance(&first, &[2.0], &[0.5], &mut second);
        layout.advance(&second, &[3.0], &[-0.5], &mut third);
        assert_eq!(first, [1.0, 1.0, 1.0, 0.0]);
        assert_eq!(third, [3.0, 2.0, 1.0, -0.5]);
    }
}
