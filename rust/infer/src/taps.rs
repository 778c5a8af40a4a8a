//! Keeps what a person presses between two decisions, so that a short tap reaches the next one.

use crate::space::ActionSpace;
use std::collections::VecDeque;
use std::ops::Range;

/// Changes that may wait for a decision. More would make the controls lag.
const MOST_WAITING: usize = 4;

/// One continuous value, or one choice.
struct Control {
    columns: Range<usize>,
    is_continuous: bool,
    /// Its positions, as last seen and as last played.
    seen: i32,
    played: i32,
    waiting: VecDeque<(i32, Vec<f32>)>,
}

impl Control {
    /// The side of a value, or the choice. 0 is at rest.
    fn position(&self, action: &[f32]) -> i32 {
        match &action[self.columns.clone()] {
            &[value] if self.is_continuous => i32::from(value > 0.0) - i32::from(value < 0.0),
            choices => choices.iter().position(|&x| x == 1.0).unwrap_or(0) as i32,
        }
    }
}

pub struct Taps(Vec<Control>);

impl Taps {
    pub fn new(space: &ActionSpace) -> Self {
        let values = (0..space.continuous_size()).map(|column| (column..column + 1, true));
        let choices = space.discrete_parts().map(|part| (part.columns.clone(), false));
        let control = |(columns, is_continuous)| Control {
            columns,
            is_continuous,
            seen: 0,
            played: 0,
            waiting: VecDeque::new(),
        };
        Self(values.chain(choices).map(control).collect())
    }

    /// Takes the controls as they are between two decisions.
    pub fn note(&mut self, action: &[f32]) {
        for control in &mut self.0 {
            let position = control.position(action);
            if std::mem::replace(&mut control.seen, position) != position {
                control.waiting.push_back((position, action[control.columns.clone()].to_vec()));
            }
            if control.waiting.len() > MOST_WAITING {
                control.waiting.drain(..2);
            }
        }
    }

    /// Takes the controls at a decision, and puts in the oldest change that has not been played.
    pub fn play(&mut self, action: &mut [f32]) {
        self.note(action);
        for control in &mut self.0 {
            // A rest needs a decision of its own only between two presses of the same thing.
            let next = control.waiting.get(1).map(|(position, _)| *position);
            control.waiting.pop_front_if(|(first, _)| {
                *first == 0 && next.is_some_and(|next| next != control.played)
            });
            let (position, values) = control.waiting.pop_front().unzip();
            control.played = position.unwrap_or(control.seen);
            if let Some(values) = values.filter(|_| control.played != control.seen) {
                action[control.columns.clone()].copy_from_slice(&values);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::ActionKind;

    /// With a decision at every fourth tick.
    fn played(ticks: &str) -> String {
        let mut taps = Taps::new(&ActionSpace::new([("x", ActionKind::Continuous(1))]).unwrap());
        let mut played = String::new();
        for (tick, key) in ticks.chars().enumerate() {
            let mut action = ["<.>".find(key).unwrap() as f32 - 1.0];
            if tick % 4 == 3 {
                taps.play(&mut action);
                played.push(['<', '.', '>'][(action[0] + 1.0) as usize]);
            } else {
                taps.note(&action);
            }
        }
        played
    }

    #[test]
    fn each_tap_is_played_once_and_a_hold_is_not_delayed() {
        assert_eq!(played(".>.........."), ">..");
        assert_eq!(played(".>...>.........."), ">.>.");
        assert_eq!(played(">>>>>.>>>>>>"), ">.>");
        assert_eq!(played("..>>>.<<<..."), "><.");
    }
}
