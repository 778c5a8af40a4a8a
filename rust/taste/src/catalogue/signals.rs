//! Finds the signals that vary in the recorded clips, and their ranges.

use super::dot;
use crate::answers::Answer;
use crate::pool::Pool;
use crate::signal::{RangedSignal, Signal};
use crate::stretch::Stretch;

const SURVEYED_CLIPS: usize = 300;
const MOST_SIGNALS: usize = 160;
/// The share of the values that lies outside a range, at each end.
const OUTLIERS: f32 = 0.01;
/// Signals that correlate this much are one. A speed and its mean over a step are not: only the first
/// shows a tremor.
const SAME: f32 = 0.999;
/// Rounding moves a pose or a sensor's value by less than this share of its size, or of 1.
const LEAST_RANGE: f32 = 2e-3;

pub struct Surveyed {
    pub ranged: RangedSignal,
    pub salience: f32,
    /// Rising.
    values: Vec<f32>,
    /// The values in their order, less their mean, as a vector of length 1.
    direction: Vec<f32>,
    /// How many of the answers have it.
    coverage: usize,
}

impl Surveyed {
    /// The value that this share of the steps lies below.
    pub fn quantile(&self, share: f32) -> f32 {
        quantile(&self.values, share)
    }

    pub fn has_two_values(&self) -> bool {
        let RangedSignal { low, high, .. } = self.ranged;
        self.values.iter().all(|&value| value == low || value == high)
    }
}

fn quantile(sorted: &[f32], share: f32) -> f32 {
    sorted[(share * (sorted.len() - 1) as f32).round() as usize]
}

/// The most salient first. The pool is not empty.
pub fn survey(pool: &Pool, answers: &[Answer]) -> Vec<Surveyed> {
    let newest = &pool.clips[pool.clips.len() - 1].clip;
    let alike: Vec<_> =
        pool.clips.iter().filter(|it| it.clip.motion.parts == newest.motion.parts).collect();
    let spread = alike.iter().step_by(alike.len().div_ceil(SURVEYED_CLIPS));
    let stretches: Vec<_> = spread.map(|it| Stretch::of(&it.clip)).collect();
    let mut signals = Signal::all_of(&Stretch::of(newest));
    signals.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut kept: Vec<Surveyed> = Vec::new();
    for new in signals.into_iter().filter_map(|it| measure(it, &stretches, answers)) {
        // Older labels may have only one of two twins.
        let is_twin = |known: &&mut Surveyed| {
            known.coverage >= new.coverage && dot(&known.direction, &new.direction).abs() > SAME
        };
        if let Some(twin) = kept.iter_mut().find(is_twin) {
            twin.salience += 0.5 * new.salience;
        } else if kept.len() < MOST_SIGNALS {
            kept.push(new);
        }
    }
    kept.sort_by(|a, b| b.salience.total_cmp(&a.salience));
    kept
}

/// `None` for a signal that does not vary.
fn measure(
    (signal, salience): (Signal, f32),
    stretches: &[Stretch],
    answers: &[Answer],
) -> Option<Surveyed> {
    let all: Vec<_> = stretches
        .iter()
        .filter_map(|it| signal.series(it))
        .flat_map(|it| it.into_iter().skip(1))
        .collect();
    let mut values = all.clone();
    values.sort_by(f32::total_cmp);
    let unit = f32::from(matches!(signal, Signal::Motion(..)));
    let is_wide =
        |(low, high): &(f32, f32)| high - low > LEAST_RANGE * low.abs().max(high.abs()).max(unit);
    values.first()?;
    // Something rare, such as a jump, may lie wholly among the outliers.
    let ranges =
        [OUTLIERS, 0.0].map(|share| (quantile(&values, share), quantile(&values, 1.0 - share)));
    let (low, high) = ranges.into_iter().find(is_wide)?;

    let mean = all.iter().map(|it| it.clamp(low, high)).sum::<f32>() / all.len() as f32;
    let mut direction: Vec<_> =
        all.iter().map(|it| (it.clamp(low, high) - mean) / (high - low)).collect();
    let length = dot(&direction, &direction).sqrt();
    direction.iter_mut().for_each(|it| *it /= length);
    let has_it = |answer: &&Answer| {
        let Stretch { parts, behavior, .. } = Stretch::of(&answer.worse.clip);
        match &signal {
            Signal::Motion(part, _) => parts.contains(part),
            Signal::Observed(part, _) => {
                behavior.spaces.observation.parts().any(|(name, _)| name == part)
            }
            _ => true,
        }
    };
    let coverage = answers.iter().filter(has_it).count();
    Some(Surveyed {
        ranged: RangedSignal { signal, low, high },
        salience,
        values,
        direction,
        coverage,
    })
}
