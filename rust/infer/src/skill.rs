//! Makes a policy play like a weaker player, who reacts late and misjudges what is seen.
//!
//! Both faults are in what the policy sees, and both drift slowly. So each action is still one that
//! makes sense, and the play does not jitter as it would with noise in the actions.

use crate::model::InputRole;
use crate::policy::Policy;
use crate::random::{Rng, normal};
use std::collections::VecDeque;

/// A little delay costs a delicate game a lot, so the faults grow slowly at the top of the dial.
const CURVE: f32 = 1.5;
/// The seconds in which attention and the errors become new ones.
const DRIFT: f32 = 0.7;

/// The player at a skill of 0.
#[derive(Clone, Copy)]
pub struct Clumsiness {
    /// The mean, in seconds.
    pub delay: f32,
    /// In standard deviations of each input.
    pub error: f32,
}

impl Default for Clumsiness {
    fn default() -> Self {
        Self { delay: 0.2, error: 0.35 }
    }
}

/// One agent's, for one episode.
pub struct Handicap {
    rng: Rng,
    /// The inputs so far, newest first.
    seen: VecDeque<Vec<f32>>,
    /// Standard normal, as is each of the errors.
    inattention: f32,
    errors: Vec<f32>,
}

impl Handicap {
    pub fn new(mut rng: Rng) -> Self {
        Self { inattention: normal(&mut rng), rng, seen: VecDeque::new(), errors: Vec::new() }
    }

    /// What a player of this `skill`, from 0 to 1, makes of `input`. `period` is the seconds between
    /// two decisions. It is 0 in a game with turns, where nobody is late.
    pub fn perceive(
        &mut self,
        policy: &Policy,
        (skill, Clumsiness { delay, error }): (f32, Clumsiness),
        period: f32,
        input: &[f32],
    ) -> Vec<f32> {
        let size = policy.behavior.spaces.observation.size();
        self.drift(size, period);
        self.seen.retain(|older| older.len() == input.len());
        self.seen.push_front(input.to_vec());
        let longest = if period > 0.0 { 2.0 * delay / period } else { 0.0 };
        self.seen.truncate(longest as usize + 2);

        let weakness = (1.0 - skill).powf(CURVE);
        let lag = weakness * longest * (0.5 + 0.5 * self.inattention.tanh());
        let at = |age: usize| &self.seen[age.min(self.seen.len() - 1)];
        let (newer, older) = (at(lag as usize), at(lag as usize + 1));
        let mut perceived = input.to_vec();
        // The previous action is left out: a player knows that one.
        for (column, value) in
            perceived[..size * policy.layout.observation_stack].iter_mut().enumerate()
        {
            // Between two moments a slot may hold another item, and a picture would be a double one.
            let is_plain = matches!(policy.model.role(column), InputRole::Plain(_));
            let share = if is_plain { lag.fract() } else { lag.fract().round() };
            let late = newer[column] + share * (older[column] - newer[column]);
            *value =
                late + weakness * error * policy.spread_of(column) * self.errors[column % size];
        }
        perceived
    }

    fn drift(&mut self, size: usize, period: f32) {
        let kept = if period > 0.0 { (-period / DRIFT).exp() } else { 0.0 };
        let (fresh, rng) = ((1.0 - kept * kept).sqrt(), &mut self.rng);
        self.errors.resize_with(size, || normal(rng));
        for value in self.errors.iter_mut().chain([&mut self.inattention]) {
            *value = kept * *value + fresh * normal(rng);
        }
    }
}
