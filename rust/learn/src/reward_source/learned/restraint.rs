//! The share of its weight that a learned reward gets. Like a Lagrange multiplier, it falls while the
//! task is below its floor, and rises again while there is room.

use knack_data::rollout::Rollout;
use knack_infer::episode::Score;
use knack_taste::promise::{Measure, TaskFloor};
use serde::{Deserialize, Serialize};

/// Under a promise the share starts here, so that the first policies are safe ones.
const FIRST_SHARE: f64 = 0.25;
const LEAST_SHARE: f64 = 0.004;
/// The share of the allowed loss that training aims at. The rest is the margin for chance.
const AIM: f64 = 0.3;
/// The change of the share's logarithm in this many steps: for one allowed loss of room, and at most.
const STEPS: f64 = 2048.0;
const RATE: f64 = 0.1;
const LARGEST_CHANGES: (f64, f64) = (-0.3, 0.15);
/// A caution of 1 divides the share by this. That matters where no episode ends in training.
const PER_CAUTION: f64 = 3.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Restraint {
    log_share: f64,
    /// Since an episode last ended.
    waited_steps: u64,
}

impl Restraint {
    pub fn new(has_promise: bool) -> Self {
        Self { log_share: if has_promise { FIRST_SHARE.ln() } else { 0.0 }, waited_steps: 0 }
    }

    pub fn share(&self, floor: Option<TaskFloor>) -> f64 {
        match floor {
            Some(floor) if !floor.promise.has_task() => 1.0,
            _ => (self.log_share.exp() / PER_CAUTION.powf(floor.map_or(0.0, |it| it.caution)))
                .min(1.0),
        }
    }

    pub fn is_holding_back(&self, floor: Option<TaskFloor>) -> bool {
        self.share(floor) < 0.9 * FIRST_SHARE
    }

    /// `baseline` is how the starting policy did in training.
    pub fn follow(
        &mut self,
        rollout: &Rollout,
        baseline: &Score,
        floor: Option<TaskFloor>,
        tolerance: f64,
    ) {
        self.waited_steps += rollout.len() as u64;
        if rollout.episodes.is_empty() {
            return;
        }
        let measure =
            floor.map_or(Measure::for_success_rate(baseline.success_rate), |it| it.promise.measure);
        let (in_training, deviation) = match measure {
            Measure::Success => (
                baseline.success_rate,
                (baseline.success_rate * (1.0 - baseline.success_rate)).sqrt(),
            ),
            Measure::Return => (baseline.mean_return, baseline.std_return),
        };
        let error = deviation / (baseline.episodes as f64).sqrt();
        let (aim, allowed) = match floor {
            // The promise's figure is the surer one, but exploring may cost something of its own.
            Some(TaskFloor { promise, caution }) => {
                let start = promise
                    .baseline
                    .mean
                    .clamp(in_training - 1.5 * error, in_training + 1.5 * error);
                (start - (AIM - caution) * promise.allowed_loss(), promise.allowed_loss())
            }
            None => {
                let allowed = tolerance * in_training.abs().max(deviation);
                (in_training - allowed - error, allowed)
            }
        };
        // No policy can clear an aim of all successes.
        let aim = if measure == Measure::Success { aim.min(1.0 - 0.1 * allowed) } else { aim };
        let room = (measure.estimate(&rollout.episodes).mean - aim) / allowed.max(1e-12);
        let share_of_steps = (std::mem::take(&mut self.waited_steps) as f64 / STEPS).min(4.0);
        let change = (RATE * room).clamp(LARGEST_CHANGES.0, LARGEST_CHANGES.1) * share_of_steps;
        self.log_share = (self.log_share + change).clamp(LEAST_SHARE.ln(), 0.0);
    }
}
