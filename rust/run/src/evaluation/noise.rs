//! Chooses how much action noise a policy is played with.
//!
//! Without noise a character moves best, but it may get stuck where noise freed it in training.

use knack_data::evaluation::EpisodeSample;
use serde::{Deserialize, Serialize};

pub const LEVELS: [f32; 3] = [0.0, 0.5, 1.0];
/// More noise must lead by this many standard errors. The bar is low, since after a wrong yes the
/// policy only plays as it trained.
const LEAD: f64 = 1.5;
const CLEAR_LEAD: f64 = 2.0;
/// Older rounds are left out once this many episodes speak for both of two levels.
const ENOUGH_EPISODES: f64 = 12.0;
const ROUNDS_KEPT: usize = 8;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Trial {
    pub sample: EpisodeSample,
    pub has_stalled: bool,
}

impl Trial {
    fn merged(self, other: Self) -> Self {
        let has_stalled = self.has_stalled || other.has_stalled;
        Self { sample: self.sample.merged(other.sample), has_stalled }
    }

    fn beats(self, quieter: Self) -> bool {
        let frees_it = quieter.has_stalled && !self.has_stalled;
        self.sample.beats(quieter.sample, LEAD)
            || (frees_it && !quieter.sample.beats(self.sample, CLEAR_LEAD))
    }
}

/// How one policy did at each level that was tried.
pub type Trials = [Option<Trial>; LEVELS.len()];

/// The latest rounds, with the steps of their policies.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NoiseEvidence(Vec<(u64, Trials)>);

impl NoiseEvidence {
    /// Training's own episodes stand in for the full noise where that was not tried.
    pub fn add(&mut self, steps: u64, mut trials: Trials, in_training: Option<EpisodeSample>) {
        let [quiet, .., full] = &mut trials;
        if let Some((quiet, sample)) = quiet.zip(in_training) {
            let sample = sample.thinned(4.0 * quiet.sample.count);
            full.get_or_insert(Trial { sample, has_stalled: false });
        }
        // What a policy needed when it was half as old says little.
        self.0.retain(|(then, _)| *then >= steps / 2);
        self.0.push((steps, trials));
        self.0.drain(..self.0.len().saturating_sub(ROUNDS_KEPT));
    }

    /// Whether what is known is of a policy less than half as old, or rests on a few episodes that
    /// do not clearly speak for no noise.
    pub fn is_weak(&self, steps: u64) -> bool {
        let is_thin = |(full, quiet): (Trial, Trial)| {
            quiet.sample.count < ENOUGH_EPISODES && !quiet.sample.beats(full.sample, CLEAR_LEAD)
        };
        self.0.last().is_some_and(|(then, _)| *then < steps / 2)
            || self.side_by_side(LEVELS.len() - 1, 0).is_some_and(is_thin)
    }

    /// The least noise that no more noise beats. `None` with no evidence.
    pub fn choice(&self) -> Option<f32> {
        let better = |chosen, level| match self.side_by_side(level, chosen) {
            Some((noisier, quieter)) if noisier.beats(quieter) => level,
            _ => chosen,
        };
        (!self.0.is_empty()).then(|| LEVELS[(1..LEVELS.len()).fold(0, better)])
    }

    /// Two levels over the latest rounds that tried both.
    fn side_by_side(&self, a: usize, b: usize) -> Option<(Trial, Trial)> {
        let pairs = self.0.iter().rev().filter_map(|(_, trials)| trials[a].zip(trials[b]));
        pairs.reduce(|(a, b), older| match a.sample.count.min(b.sample.count) < ENOUGH_EPISODES {
            true => (a.merged(older.0), b.merged(older.1)),
            false => (a, b),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(mean: f64) -> EpisodeSample {
        EpisodeSample::of((0..12).map(|index| (0.0, mean + f64::from(index % 3)))).unwrap()
    }

    fn trial(mean: f64) -> Option<Trial> {
        Some(Trial { sample: sample(mean), has_stalled: false })
    }

    fn choice(trials: Trials, in_training: Option<EpisodeSample>) -> Option<f32> {
        let mut evidence = NoiseEvidence::default();
        evidence.add(1000, trials, in_training);
        evidence.choice()
    }

    #[test]
    fn the_best_level_wins_and_a_tie_goes_to_less_noise() {
        assert_eq!(choice([trial(5.0), trial(5.1), trial(5.0)], None), Some(0.0));
        assert_eq!(choice([trial(1.0), trial(5.0), trial(5.1)], None), Some(0.5));
        assert_eq!(choice([trial(3.0), trial(1.0), trial(5.0)], None), Some(1.0));
    }

    #[test]
    fn training_speaks_for_the_full_noise_and_a_stall_needs_no_lead() {
        assert_eq!(choice([trial(1.0), None, None], Some(sample(5.0))), Some(1.0));
        assert_eq!(choice([trial(5.0), None, None], Some(sample(5.0))), Some(0.0));
        let stalled = |mean| Some(Trial { sample: sample(mean), has_stalled: true });
        assert_eq!(choice([stalled(5.0), None, None], Some(sample(5.0))), Some(1.0));
        assert_eq!(choice([stalled(9.0), None, None], Some(sample(5.0))), Some(0.0));
    }

    #[test]
    fn what_a_young_policy_needed_is_forgotten() {
        let mut evidence = NoiseEvidence::default();
        evidence.add(1000, [trial(0.0), None, trial(50.0)], None);
        evidence.add(3000, [trial(60.0), None, trial(60.0)], None);
        assert_eq!(evidence.choice(), Some(0.0));
    }
}
