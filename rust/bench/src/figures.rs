//! What a seed measured, and its summary over the seeds.
//!
//! A key means the same in every experiment. `worst_…` and `median_…` are taken within a seed.

use serde::Serialize;
use std::collections::BTreeMap;

pub type Figures = BTreeMap<String, f64>;
pub type Summaries = BTreeMap<String, Summary>;

/// JSON has `null` for infinity, which is the time to a target that was never met, and for NaN.
#[derive(Serialize)]
pub struct Summary {
    pub median: f64,
    pub min: f64,
    pub max: f64,
    /// In the order of the seeds.
    pub values: Vec<f64>,
}

pub fn figures<const N: usize>(pairs: [(&str, f64); N]) -> Figures {
    pairs.map(|(key, value)| (key.to_owned(), value)).into()
}

pub fn summarize(seeds: &[Figures]) -> Summaries {
    let summary = |key: &String| {
        let values: Vec<_> = seeds.iter().map(|seed| *seed.get(key).unwrap_or(&f64::NAN)).collect();
        let [min, max] = [0.0, 1.0].map(|share| quantile(&values, share));
        (key.clone(), Summary { median: median(&values), min, max, values })
    };
    seeds.iter().flat_map(Figures::keys).map(summary).collect()
}

/// `over_base/KEY` for each key that has a `base/KEY`. Equal figures give 1, even if both are 0.
pub fn ratios_to_base(figures: &Figures) -> Figures {
    let ratio = |(key, &ours): (&String, &f64)| {
        let base = *figures.get(&format!("base/{key}"))?;
        Some((format!("over_base/{key}"), if ours == base { 1.0 } else { ours / base }))
    };
    figures.iter().filter_map(ratio).collect()
}

/// To four significant digits, but whole numbers stay exact.
pub fn rounded(value: f64) -> f64 {
    if value.abs() >= 1000.0 {
        value.round()
    } else {
        format!("{value:.3e}").parse().unwrap_or(value)
    }
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// Halfway between two values if it falls between them. One NaN makes it NaN: none is left out.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    if values.is_empty() || values.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = share * (sorted.len() - 1) as f64;
    sorted[rank.floor() as usize].midpoint(sorted[rank.ceil() as usize])
}
