//! Comparing samples without crying wolf.

/// A difference is clear at this many standard errors.
const CLEAR: f64 = 3.0;
/// Fewer than this many episodes prove nothing.
pub const FEWEST: usize = 5;
/// Values that differ by less than this share of their size differ by rounding.
const ROUNDING: f64 = 1e-5;

/// 0 for no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

pub fn deviation(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / values.len().saturating_sub(1).max(1) as f64).sqrt()
}

pub fn bounds(values: &[f64]) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), &value: &f64| (low.min(value), high.max(value));
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

pub fn exceeds(a: f64, b: f64) -> bool {
    a - b > ROUNDING * a.abs().max(b.abs())
}

pub fn are_alike(values: &[f64]) -> bool {
    let (low, high) = bounds(values);
    !exceeds(high, low)
}

/// Whether the mean of `a` is above that of `b` by more than chance would put it (Welch).
pub fn is_clearly_above(a: &[f64], b: &[f64]) -> bool {
    let variance = |values: &[f64]| deviation(values).powi(2) / values.len() as f64;
    a.len().min(b.len()) >= FEWEST
        && exceeds(mean(a), mean(b) + CLEAR * (variance(a) + variance(b)).sqrt())
}

/// Three significant digits.
pub fn shown(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}
