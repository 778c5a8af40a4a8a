//! The share of its weight that a learned reward gets. Like a Lagrange multiplier, it falls while the
//! task is below its floor, and rises again while there is room.

use knack_data::rollout::Rollout;
use knack_infer::episode::{Episode, Score};
use knack_taste::promise::{Measure, TaskFloor};
use serde::{Deserialize, Serialize};

/// Under a promise the weight starts here, since a task that is lost takes long to win back. A goal's
/// reward is large beside what an action changes of it.
const FIRST_WEIGHT: f64 = 0.5;
const FIRST_WEIGHT_WITH_GOALS: f64 = 0.08;
const LEAST_SHARE: f64 = 0.001;
/// The share of the allowed loss that training aims at. The rest is the margin for chance.
const AIM: f64 = 0.3;
/// The change of the share's logarithm in this many steps: for one allowed loss of room, and at most.
const STEPS: u64 = 2048;
const RATE: f64 = 0.1;
const LARGEST_CHANGES: (f64, f64) = (-0.3, 0.25);
/// Episodes that all succeed cannot show how much room there is.
const ROOM_WHEN_FLAWLESS: f64 = 0.6;
/// A caution of 1 divides the share by this. That matters where no episode ends in training.
const PER_CAUTION: f64 = 3.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Restraint {
    log_share: f64,
    /// Until the task first suffers, the share grows as fast as it may.
    is_probing: bool,
    /// Since the last change.
    waited_steps: u64,
    episodes: Vec<Episode>,
}

impl Restraint {
    pub fn under_promise(full_weight: f64, has_goals: bool) -> Self {
        let first = if has_goals { FIRST_WEIGHT_WITH_GOALS } else { FIRST_WEIGHT };
        Self { log_share: (first / full_weight).min(1.0).ln(), is_probing: true, ..Self::default() }
    }

    pub fn share(&self, floor: Option<TaskFloor>) -> f64 {
        match floor {
            Some(floor) if !floor.promise.has_task() => 1.0,
            _ => (self.log_share.exp() / PER_CAUTION.powf(floor.map_or(0.0, |it| it.caution)))
                .min(1.0),
        }
    }

    pub fn is_holding_back(&self, floor: Option<TaskFloor>) -> bool {
        !self.is_probing && self.share(floor) < 0.2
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
        self.episodes.extend_from_slice(&rollout.episodes);
        if self.episodes.is_empty() || self.waited_steps < STEPS {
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
        let now = measure.estimate(&std::mem::take(&mut self.episodes)).mean;
        let is_flawless = measure == Measure::Success && now == 1.0;
        let room = ((now - aim) / allowed.max(1e-12)).max(if is_flawless {
            ROOM_WHEN_FLAWLESS
        } else {
            f64::MIN
        });
        self.is_probing &= room > -1.0;
        let change = if self.is_probing && room > 0.0 { LARGEST_CHANGES.1 } else { RATE * room };
        let periods = (std::mem::take(&mut self.waited_steps) as f64 / STEPS as f64).min(4.0);
        let change = change.clamp(LARGEST_CHANGES.0, LARGEST_CHANGES.1) * periods;
        self.log_share = (self.log_share + change).clamp(LEAST_SHARE.ln(), 0.0);
    }
}
