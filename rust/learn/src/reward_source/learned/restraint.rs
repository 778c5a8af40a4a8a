//! The share of its weight that a learned reward gets. Like a Lagrange multiplier, it falls while the
//! task is below its floor, and rises again while there is room. If the task is lost all the same, it
//! calls the learner back.

use crate::reward_source::Standing;
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use knack_infer::episode::{Episode, Score};
use knack_taste::promise::{Measure, TaskFloor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::f64::consts::LN_2;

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
/// A standing takes this many episodes, and two for each agent, unless fewer show that the task is lost.
const EPISODES_OF_A_STANDING: usize = 32;
/// The task is lost once it is this many allowed losses under the aim, and this many standard errors.
const LOST: (f64, f64) = (2.0, 3.0);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Restraint {
    log_share: f64,
    /// Until the task first suffers, the share grows as fast as it may.
    is_probing: bool,
    /// Since the last change.
    waited_steps: u64,
    episodes: Vec<Episode>,
    /// Present once the task has been lost: half the share that did it. Four sound standings double it.
    most_log_share: Option<f64>,
    /// A resumed run has no learner to go back to, so it begins these anew.
    #[serde(skip)]
    since_standing: Option<Vec<Episode>>,
    /// Those that were under way when the learner went back.
    #[serde(skip)]
    episodes_to_ignore: usize,
}

/// What training steers the task's score by.
struct Aim {
    measure: Measure,
    score: f64,
    allowed_loss: f64,
    /// Of an episode's score, if the allowed loss is used up.
    deviation: f64,
}

impl Aim {
    /// `baseline` is how the starting policy did in training.
    fn new(baseline: &Score, floor: Option<TaskFloor>, tolerance: f64) -> Self {
        let measure =
            floor.map_or(Measure::for_success_rate(baseline.success_rate), |it| it.promise.measure);
        let of_rate = |rate: f64| (rate * (1.0 - rate)).sqrt();
        let (in_training, deviation) = match measure {
            Measure::Success => (baseline.success_rate, of_rate(baseline.success_rate)),
            Measure::Return => (baseline.mean_return, baseline.std_return),
        };
        let error = deviation / (baseline.episodes as f64).sqrt();
        let (score, allowed_loss) = match floor {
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
        let deviation = match measure {
            Measure::Success => of_rate((in_training - allowed_loss).max(0.0)),
            Measure::Return => deviation,
        };
        Self { measure, score, allowed_loss: allowed_loss.max(1e-12), deviation }
    }

    /// In allowed losses.
    fn room(&self, episodes: &[Episode]) -> f64 {
        (self.measure.estimate(episodes).mean - self.score) / self.allowed_loss
    }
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

    pub fn follow(
        &mut self,
        rollout: &Rollout,
        baseline: &Score,
        floor: Option<TaskFloor>,
        settings: &Settings,
    ) -> Option<Standing> {
        let ignored = self.episodes_to_ignore.min(rollout.episodes.len());
        self.episodes_to_ignore -= ignored;
        let (episodes, tolerance) = (&rollout.episodes[ignored..], settings.task_tolerance);
        self.steer(episodes, rollout.len(), &Aim::new(baseline, floor, tolerance));
        // Going back would also cut the episodes in a replay buffer.
        let floor = floor.filter(|it| it.promise.has_task() && !settings.is_off_policy())?;
        let aim = Aim::new(baseline, Some(TaskFloor { caution: 0.0, ..floor }), tolerance);
        self.stand(episodes, BTreeSet::from_iter(&rollout.streams).len(), &aim)
    }

    fn steer(&mut self, episodes: &[Episode], steps: usize, aim: &Aim) {
        self.waited_steps += steps as u64;
        self.episodes.extend_from_slice(episodes);
        if self.episodes.is_empty() || self.waited_steps < STEPS {
            return;
        }
        let episodes = std::mem::take(&mut self.episodes);
        let is_flawless = aim.measure == Measure::Success && episodes.iter().all(|it| it.success);
        let room = aim.room(&episodes).max(if is_flawless { ROOM_WHEN_FLAWLESS } else { f64::MIN });
        self.is_probing &= room > -1.0;
        let change = if self.is_probing && room > 0.0 { LARGEST_CHANGES.1 } else { RATE * room };
        let periods = (std::mem::take(&mut self.waited_steps) as f64 / STEPS as f64).min(4.0);
        let change = change.clamp(LARGEST_CHANGES.0, LARGEST_CHANGES.1) * periods;
        let most = self.most_log_share.unwrap_or(0.0);
        self.log_share = (self.log_share + change).min(most).max(LEAST_SHARE.ln());
    }

    fn stand(&mut self, episodes: &[Episode], agents: usize, aim: &Aim) -> Option<Standing> {
        let Some(since) = &mut self.since_standing else {
            self.since_standing = Some(Vec::new());
            return Some(Standing::Sound);
        };
        since.extend_from_slice(episodes);
        let error = aim.deviation / (since.len() as f64).sqrt() / aim.allowed_loss;
        let (room, count) = (aim.room(since), since.len());
        if count >= EPISODES_OF_A_STANDING / 4 && room < -LOST.0.max(LOST.1 * error) {
            since.clear();
            self.log_share = (self.log_share - LN_2).max(LEAST_SHARE.ln());
            (self.most_log_share, self.is_probing) = (Some(self.log_share), false);
            (self.episodes, self.episodes_to_ignore) = (Vec::new(), agents);
            return Some(Standing::Lost);
        }
        if count < EPISODES_OF_A_STANDING.max(2 * agents) {
            return None;
        }
        since.clear();
        if room < -0.5 {
            return Some(Standing::Doubtful);
        }
        self.most_log_share = self.most_log_share.map(|most| (most + LN_2 / 4.0).min(0.0));
        Some(Standing::Sound)
    }
}
