//! Finds an agent that comes back to where it was, richer each time.

use super::Attempt;
use knack_infer::normalizer::RunningMoments;

/// Two observations are the same place if no value differs by more standard deviations than this.
const SAME_PLACE: f32 = 0.15;
/// Places tried in one attempt.
const MAX_PLACES: usize = 32;
/// A value that moves one way at this share of all steps is a clock, and no part of a place.
const CLOCK: f64 = 0.95;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cycle {
    /// Returns to the place that came with a gain.
    pub laps: usize,
    pub gain: f64,
    /// The share of its steps that paid.
    pub paying_share: f64,
}

pub struct Places {
    /// How far each value may differ.
    slack: Vec<f32>,
}

impl Places {
    pub fn of(attempts: &[Attempt]) -> Self {
        let width = attempts.first().map_or(0, |attempt| attempt.clip.observation(0).len());
        let (mut moments, mut steps) = (RunningMoments::new(width), 0.0);
        let mut drifts = vec![0.0_f64; width];
        for Attempt { clip, .. } in attempts {
            moments.add(&clip.observations);
            steps += clip.info.steps as f64;
            let changes = clip.observations.iter().zip(&clip.observations[width..]);
            for (at, (before, after)) in changes.enumerate() {
                drifts[at % width] += f64::from(after > before) - f64::from(after < before);
            }
        }
        let slack = |(std, drift): (f32, f64)| match drift.abs() > CLOCK * steps {
            true => f32::INFINITY,
            false => SAME_PLACE * std,
        };
        Self { slack: moments.normalizer().std.into_iter().zip(drifts).map(slack).collect() }
    }

    fn are_same(&self, a: &[f32], b: &[f32]) -> bool {
        a.iter().zip(b).zip(&self.slack).all(|((a, b), slack)| (a - b).abs() <= *slack)
    }

    /// The place in `attempt` whose repeated visits gained most from `rewards`.
    pub fn best_cycle(&self, attempt: &Attempt, rewards: &[f64]) -> Cycle {
        let paid: Vec<_> = (0..rewards.len()).filter(|&step| rewards[step] > 0.0).collect();
        let firsts = paid.iter().step_by(paid.len().div_ceil(MAX_PLACES).max(1));
        let cycles = firsts.map(|&first| self.cycle_from(attempt, rewards, first));
        cycles.max_by(|a, b| a.gain.total_cmp(&b.gain)).unwrap_or_default()
    }

    fn cycle_from(&self, attempt: &Attempt, rewards: &[f64], first: usize) -> Cycle {
        let place = attempt.clip.observation(first);
        let (mut cycle, mut sum, mut paying) = (Cycle::default(), 0.0, 0_u32);
        // Creeping on within the slack is progress: a lap leaves the place, or does not move at all.
        let (mut before, mut has_left) = (place, false);
        for (step, reward) in rewards.iter().enumerate().skip(first) {
            sum += reward;
            paying += u32::from(*reward > 0.0);
            let here = attempt.clip.observation(step + 1);
            if !self.are_same(place, here) {
                has_left = true;
                continue;
            }
            if sum > cycle.gain && (has_left || self.has_stayed(before, here)) {
                let paying_share = f64::from(paying) / (step + 1 - first) as f64;
                cycle = Cycle { laps: cycle.laps + 1, gain: sum, paying_share };
                has_left = false;
            }
            before = here;
        }
        cycle
    }

    fn has_stayed(&self, a: &[f32], b: &[f32]) -> bool {
        a.iter().zip(b).zip(&self.slack).all(|((a, b), slack)| a == b || slack.is_infinite())
    }
}
