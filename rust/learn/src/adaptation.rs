//! Notices that a policy no longer earns what it did, and lets it explore again by as much.
//!
//! A trained policy hardly explores, and it steers so firmly that noise alone gets it nowhere new.
//! After a change of reward it would keep to its old ways for longer than a new one takes to learn.

use knack_infer::episode::{Episode, Score};
use knack_infer::model::Model;
use knack_infer::policy::Returns;

const FEWEST_EPISODES: usize = 10;
/// The first episodes to end are the short ones. So most steps must be in episodes that have ended.
const SHARE_IN_EPISODES: f64 = 0.7;
/// A difference of fewer standard errors is chance.
const ERRORS: f64 = 3.0;
/// Below this loss a resumed run goes on exactly as it was.
pub const NOTABLE_LOSS: f64 = 0.25;
/// After a whole loss, the outputs are about as small as a new policy's.
const LEAST_OUTPUT_SCALE: f32 = 0.02;
/// The noise with which a carried policy explores if it has lost nothing.
const LEAST_LOG_STD: f32 = -1.5;

pub fn returns(untrained: f64, score: &Score) -> Returns {
    Returns {
        untrained,
        mean: score.mean_return,
        deviation: score.std_return,
        episodes: score.episodes,
    }
}

/// Watches the first episodes of a policy that has trained before.
#[derive(Clone)]
pub struct Probation {
    pub before: Option<Returns>,
    pub is_resumed: bool,
    episodes: Vec<Episode>,
    steps: u64,
}

impl Probation {
    pub fn new(before: Option<Returns>, is_resumed: bool) -> Self {
        Self { before, is_resumed, episodes: Vec::new(), steps: 0 }
    }

    /// Gives the score of all episodes so far, once they say enough.
    pub fn watch(&mut self, episodes: &[Episode], steps: usize) -> Option<Score> {
        self.episodes.extend_from_slice(episodes);
        self.steps += steps as u64;
        let in_episodes: u64 = self.episodes.iter().map(|episode| episode.length).sum();
        let is_enough = self.episodes.len() >= FEWEST_EPISODES
            && in_episodes as f64 >= SHARE_IN_EPISODES * self.steps as f64;
        Score::of(&self.episodes).filter(|_| is_enough)
    }
}

/// The share of what training had gained that no longer holds, from 0 to 1.
pub fn loss(before: Returns, now: &Score) -> f64 {
    let gain = (before.mean - before.untrained).max(before.deviation);
    let variance = before.deviation.powi(2) / before.episodes as f64
        + now.std_return.powi(2) / now.episodes as f64;
    // A small rise may only be more of the same learning. A large one is a new reward.
    let change = (before.mean - now.mean_return).max(now.mean_return - before.mean - gain);
    let sure = change - ERRORS * variance.sqrt();
    // Sums of the same rewards differ in their last digits.
    if sure > 1e-4 * before.mean.abs() { (sure / gain).min(1.0) } else { 0.0 }
}

/// Makes an actor less sure of itself, and keeps the features that it has learned. `parameters` end
/// with the log standard deviations, which a new policy has at `fresh_log_std`.
pub fn loosen(model: &Model, parameters: &mut [f32], loss: f64, fresh_log_std: f32) {
    let loss = loss as f32;
    // Squared, so that a policy which is still mostly right keeps most of its ways.
    model.scale_outputs(parameters, LEAST_OUTPUT_SCALE.powf(loss * loss));
    for log_std in &mut parameters[model.parameter_count()..] {
        *log_std = log_std.max(LEAST_LOG_STD + loss * (fresh_log_std - LEAST_LOG_STD));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loss_is_the_share_of_the_gain_that_is_surely_gone() {
        let before = Returns { untrained: 0.0, mean: 10.0, deviation: 0.0, episodes: 32 };
        let loss_at = |returns: &[f64]| {
            let episode =
                |&sum| Episode { channels: [("task".into(), sum)].into(), ..Episode::default() };
            loss(before, &Score::of(&Vec::from_iter(returns.iter().map(episode))).unwrap())
        };
        assert_eq!(
            [10.0, 7.5, -40.0, 15.0, 25.0].map(|it| loss_at(&[it; 10])),
            [0.0, 0.25, 1.0, 0.0, 0.5]
        );
        assert_eq!(loss_at(&[0.0, 16.0, 0.0, 16.0]), 0.0);
    }
}
