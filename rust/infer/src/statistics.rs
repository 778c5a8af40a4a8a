//! Figures with their uncertainty.

use serde::Serialize;

/// A share with its 95% interval (Wilson's).
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Proportion {
    pub share: f64,
    pub low: f64,
    pub high: f64,
    pub count: usize,
}

impl Proportion {
    /// Of outcomes from 0 to 1.
    pub fn of(outcomes: impl IntoIterator<Item = f64>) -> Option<Self> {
        const Z: f64 = 1.96;
        let (sum, count) =
            outcomes.into_iter().fold((0.0, 0), |(sum, count), outcome| (sum + outcome, count + 1));
        let (n, share) = (count as f64, sum / count as f64);
        let middle = (share + Z * Z / (2.0 * n)) / (1.0 + Z * Z / n);
        let half =
            Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt() / (1.0 + Z * Z / n);
        let (low, high) = ((middle - half).max(0.0), (middle + half).min(1.0));
        (count > 0).then_some(Self { share, low, high, count })
    }
}

impl std::fmt::Display for Proportion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [share, low, high] = [self.share, self.low, self.high].map(|share| 100.0 * share);
        write!(f, "{share:.0}% (likely {low:.0} to {high:.0}%)")
    }
}

/// The 95% interval of the mean of `count` values with this standard deviation (Student's).
pub fn interval_of_mean(mean: f64, deviation: f64, count: usize) -> Option<[f64; 2]> {
    /// The Cornish-Fisher series of the quantile, in powers of one over the degrees of freedom.
    const SERIES: [f64; 5] = [1.96, 2.372, 2.823, 2.556, 1.59];
    let freedom = count.checked_sub(1).filter(|&freedom| freedom > 0)? as f64;
    let quantile = SERIES.iter().rev().fold(0.0, |sum, term| sum / freedom + term);
    let half = quantile * deviation / freedom.sqrt();
    Some([mean - half, mean + half])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_of_a_mean_follows_the_table_of_t() {
        // The deviation is that of the values themselves, so this is a standard error of 1.
        let [low, high] = interval_of_mean(5.0, 3.0, 10).unwrap();
        assert!((high - 7.262).abs() < 0.001 && (low - 2.738).abs() < 0.001);
        assert_eq!(interval_of_mean(5.0, 0.0, 1), None);
    }
}
