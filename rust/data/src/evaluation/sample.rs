//! What a number of episodes achieved, and whether that clearly beats what others did.

use serde::{Deserialize, Serialize};

/// A lead of fewer standard deviations than this does not matter, however sure it is.
const SMALLEST_EFFECT: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EpisodeSample {
    pub count: f64,
    success: f64,
    /// The mean weighted return, and its variance.
    earned: f64,
    variance: f64,
}

impl EpisodeSample {
    /// Of each episode's success and weighted return.
    pub fn of(merits: impl IntoIterator<Item = (f64, f64)>) -> Option<Self> {
        let single = |(success, earned)| Self { count: 1.0, success, earned, variance: 0.0 };
        merits.into_iter().map(single).reduce(Self::merged)
    }

    pub fn merged(self, other: Self) -> Self {
        let count = self.count + other.count;
        let share = other.count / count;
        let between = |a: f64, b: f64| a + share * (b - a);
        let apart = share * (1.0 - share) * (other.earned - self.earned).powi(2);
        Self {
            count,
            success: between(self.success, other.success),
            earned: between(self.earned, other.earned),
            variance: between(self.variance, other.variance) + apart,
        }
    }

    /// As if it had no more episodes than this.
    pub fn thinned(self, count: f64) -> Self {
        Self { count: self.count.min(count), ..self }
    }

    /// Whether it leads by this many standard errors: in success, or else in return with no
    /// less success.
    pub fn beats(self, other: Self, errors: f64) -> bool {
        let bar = (errors * self.error_beside(other)).max(SMALLEST_EFFECT);
        let both = self.merged(other).success;
        let in_success = self.success - other.success;
        in_success > bar * (both * (1.0 - both)).sqrt()
            || (in_success >= 0.0 && self.earned - other.earned > bar * self.spread_beside(other))
    }

    /// Whether it is ahead at all.
    pub fn is_ahead_of(self, other: Self) -> bool {
        (self.success, self.earned) > (other.success, other.earned)
    }

    /// Whether the returns lie this many standard errors apart, and this many standard deviations.
    pub fn differs_from(self, other: Self, errors: f64, deviations: f64) -> bool {
        let bar = (errors * self.error_beside(other)).max(deviations);
        // Sums of the same rewards differ in their last digits.
        let rounding = 1e-4 * self.earned.abs();
        (self.earned - other.earned).abs() > bar * self.spread_beside(other) + rounding
    }

    /// Of the difference of the means, in standard deviations.
    fn error_beside(self, other: Self) -> f64 {
        (1.0 / self.count + 1.0 / other.count).sqrt()
    }

    /// The pooled standard deviation of the returns.
    fn spread_beside(self, other: Self) -> f64 {
        let squares = self.count * self.variance + other.count * other.variance;
        (squares / (self.count + other.count - 2.0).max(1.0)).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(successes: usize, returns: &[f64]) -> EpisodeSample {
        let merit = |(index, &earned)| (f64::from(index < successes), earned);
        EpisodeSample::of(returns.iter().enumerate().map(merit)).unwrap()
    }

    #[test]
    fn merging_gives_the_moments_of_all_episodes() {
        let all = of(1, &[1.0, 3.0]).merged(of(0, &[5.0, 7.0]));
        assert_eq!(all, EpisodeSample { count: 4.0, success: 0.25, earned: 4.0, variance: 5.0 });
    }

    #[test]
    fn success_comes_before_return_and_chance_decides_nothing() {
        assert!(of(8, &[0.0; 8]).beats(of(1, &[9.0; 8]), 2.0));
        assert!(!of(7, &[9.0; 8]).beats(of(8, &[0.0; 8]), 2.0));
        assert!(of(0, &[5.0, 6.0, 7.0]).beats(of(0, &[1.0, 2.0, 3.0]), 2.0));
        assert!(!of(0, &[2.0, 3.0, 4.0]).beats(of(0, &[1.0, 2.0, 3.0]), 2.0));
        assert!(!of(3, &[1.0; 3]).beats(of(3, &[1.0; 3]), 1.0));
    }
}
