//! How much of its task a policy must keep, and whether some episodes show that it does.

use knack_infer::episode::Episode;
use serde::Serialize;

/// A share of fewer successes than this would take too many episodes to check.
const LEAST_SUCCESS: f64 = 0.2;
/// The standard errors by which a policy must clear the floor.
const MARGIN: f64 = 2.0;
/// A rare disaster does not show in the spread of fewer episodes.
pub const FEWEST_EPISODES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Success,
    Return,
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub mean: f64,
    pub error: f64,
    pub episodes: usize,
}

impl Measure {
    pub fn for_success_rate(rate: f64) -> Self {
        if rate >= LEAST_SUCCESS { Self::Success } else { Self::Return }
    }

    pub fn for_episodes(episodes: &[Episode]) -> Self {
        Self::for_success_rate(Self::Success.estimate(episodes).mean)
    }

    pub fn estimate(self, episodes: &[Episode]) -> Estimate {
        let value = |episode: &Episode| match self {
            Self::Success => f64::from(episode.success),
            Self::Return => episode.total_reward(),
        };
        let count = episodes.len().max(1) as f64;
        let mean = episodes.iter().map(value).sum::<f64>() / count;
        let variance = match self {
            // As if there had been one more of each, or an unbroken run would seem certain.
            Self::Success => {
                let share = (mean * count + 1.0) / (count + 2.0);
                share * (1.0 - share)
            }
            Self::Return => {
                episodes.iter().map(|it| (value(it) - mean).powi(2)).sum::<f64>()
                    / (count - 1.0).max(1.0)
            }
        };
        Estimate { mean, error: (variance / count).sqrt(), episodes: episodes.len() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Kept,
    Broken,
    /// More episodes may tell.
    Open,
}

#[derive(Clone, Copy, Debug)]
pub struct Promise {
    pub measure: Measure,
    pub baseline: Estimate,
    /// What counts as none of the task: no success, or the return of idling.
    pub nothing: f64,
    pub tolerance: f64,
}

impl Promise {
    /// `idle` is needed only for a return.
    pub fn new(baseline: &[Episode], idle: &[Episode], tolerance: f64) -> Self {
        let measure = Measure::for_episodes(baseline);
        let nothing = if measure == Measure::Return { measure.estimate(idle).mean } else { 0.0 };
        Self { measure, baseline: measure.estimate(baseline), nothing, tolerance }
    }

    /// False if the baseline does no better than idling.
    pub fn has_task(&self) -> bool {
        self.lead() > MARGIN * self.baseline.error + 1e-6 * self.baseline.mean.abs()
    }

    fn lead(&self) -> f64 {
        self.baseline.mean - self.nothing
    }

    pub fn allowed_loss(&self) -> f64 {
        self.tolerance * self.lead()
    }

    /// 1 for as good as the baseline.
    pub fn share_kept(&self, episodes: &[Episode]) -> f64 {
        if !self.has_task() {
            return 1.0;
        }
        (self.measure.estimate(episodes).mean - self.nothing) / self.lead()
    }

    /// `most` is the number of episodes that can be afforded in all.
    pub fn verdict(&self, episodes: &[Episode], most: usize) -> Verdict {
        let own = self.measure.estimate(episodes);
        let (room, with_baseline) =
            (own.mean - self.baseline.mean + self.allowed_loss(), |error: f64| {
                error.hypot(self.baseline.error)
            });
        let error_at_most = own.error * (own.episodes as f64 / most as f64).sqrt();
        if !self.has_task()
            || (room >= MARGIN * with_baseline(own.error) && own.episodes >= FEWEST_EPISODES)
        {
            Verdict::Kept
        } else if own.episodes >= most || room + own.error < MARGIN * with_baseline(error_at_most) {
            Verdict::Broken
        } else {
            Verdict::Open
        }
    }
}

/// What a learner is told of the promise.
#[derive(Clone, Copy, Debug)]
pub struct TaskFloor {
    pub promise: Promise,
    /// How much of the allowed loss to leave unused, beyond the usual. It rises when the policy, played
    /// as a game plays it, loses more than training shows, and falls when it loses less.
    pub caution: f64,
}
