//! A difficulty that rises from 0 to 1 as the agent succeeds. What it means is up to the scene.

use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curriculum {
    difficulty: f64,
    /// Of the latest episodes at this difficulty.
    successes: VecDeque<bool>,
}

impl Curriculum {
    pub fn difficulty(&self, settings: &Settings) -> f64 {
        if settings.curriculum { self.difficulty.clamp(0.0, 1.0) } else { 1.0 }
    }

    /// Says whether the difficulty rose.
    pub fn advance(&mut self, episodes: &[Episode], settings: &Settings) -> bool {
        if self.difficulty(settings) == 1.0 {
            return false;
        }
        let window = settings.score_window.div_ceil(2);
        self.successes.extend(episodes.iter().map(|episode| episode.success));
        self.successes.drain(..self.successes.len().saturating_sub(window));
        let successes = self.successes.iter().filter(|&&success| success).count();
        let has_passed = self.successes.len() == window
            && successes as f64 >= settings.curriculum_success_rate * window as f64;
        if has_passed {
            // Rounded, so that ten steps of 0.1 make 1.
            self.difficulty = ((self.difficulty + settings.curriculum_step) * 1e6).round() / 1e6;
            self.successes.clear();
        }
        has_passed
    }
}
