//! A snapshot is the mean of a learner's weights since the last one (Izmailov et al. 2018).
//!
//! Two learners chase each other round a game's best mixed strategy, and never come to rest on it.
//! The middle of that circle is the strategy, as in fictitious play.

use knack_infer::policy::Policy;

#[derive(Default)]
pub struct WeightAverage {
    mean: Vec<f32>,
    count: u32,
    /// Of the last policy that was added.
    steps: Option<u64>,
}

impl WeightAverage {
    /// The same policy counts once.
    pub fn add(&mut self, policy: &Policy) {
        if self.steps.replace(policy.steps) == Some(policy.steps) {
            return;
        }
        self.count += 1;
        self.mean.resize(policy.parameters.len(), 0.0);
        let weight = 1.0 / self.count as f32;
        self.mean
            .iter_mut()
            .zip(&policy.parameters)
            .for_each(|(mean, it)| *mean += weight * (it - *mean));
    }

    /// `latest` with the mean weights. The next mean starts afresh.
    pub fn take(&mut self, latest: &Policy) -> Policy {
        let Self { mean, count, .. } = std::mem::take(self);
        self.steps = Some(latest.steps);
        Policy {
            parameters: if count > 0 { mean } else { latest.parameters.clone() },
            ..latest.clone()
        }
    }
}
