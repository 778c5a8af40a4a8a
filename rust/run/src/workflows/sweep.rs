//! Plans the runs of a sweep over seeds and settings, and sums up their scores.

use anyhow::{Context, Result, ensure};
use knack_data::config::Config;
use knack_data::parameters;
use knack_infer::episode::Score;
use knack_infer::statistics::interval_of_mean;
use serde::Serialize;

const MAX_RUNS: usize = 1000;
const PARAMETER: &str = "param:";

/// One value of everything that is varied, each as `KEY=VALUE` or `param:NAME=VALUE`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Variant(pub Vec<String>);

impl Variant {
    /// For `train`.
    pub fn options(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|it| match it.strip_prefix(PARAMETER) {
            Some(parameter) => format!("--param={parameter}"),
            None => format!("--set={it}"),
        })
    }

    pub fn name(&self) -> String {
        if self.0.is_empty() { "as it is".into() } else { self.0.join(", ") }
    }
}

/// Every combination of the values in `varied`, each of which is `KEY=A,B`.
pub fn variants(varied: &[String], seeds: usize) -> Result<Vec<Variant>> {
    let (mut all, mut keys) = (vec![Variant::default()], Vec::new());
    for text in varied {
        let assignments = (|| {
            let (key, values) = text.rsplit_once('=').context("expected KEY=A,B")?;
            let key = key.trim();
            ensure!(!key.eq_ignore_ascii_case("seed"), "use --seeds for that");
            ensure!(!keys.contains(&key), "it is varied twice");
            keys.push(key);
            let assignments: Vec<_> =
                values.split(',').map(|it| format!("{key}={}", it.trim())).collect();
            for assignment in &assignments {
                match assignment.strip_prefix(PARAMETER) {
                    Some(parameter) => drop(parameters::assignment(parameter)?),
                    None => Config::default().assign(assignment)?,
                }
            }
            Ok(assignments)
        })();
        let assignments = assignments.with_context(|| format!("--vary {text:.80}"))?;
        ensure!(
            all.len() * assignments.len() * seeds <= MAX_RUNS,
            "a sweep has at most {MAX_RUNS} runs"
        );
        let extended = |Variant(base): &Variant| {
            Vec::from_iter(
                assignments.iter().map(|it| Variant([base, std::slice::from_ref(it)].concat())),
            )
        };
        all = all.iter().flat_map(extended).collect();
    }
    Ok(all)
}

/// A figure over several seeds. The interval is that of their mean, since runs differ far more
/// than the episodes of one do.
#[derive(Debug, Serialize)]
pub struct OverSeeds {
    pub mean: f64,
    pub interval: Option<[f64; 2]>,
    pub each: Vec<f64>,
}

impl OverSeeds {
    fn of(each: Vec<f64>) -> Self {
        let count = each.len() as f64;
        let mean = each.iter().sum::<f64>() / count;
        let deviation = (each.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / count).sqrt();
        Self { mean, interval: interval_of_mean(mean, deviation, each.len()), each }
    }

    pub fn returns(scores: &[Score]) -> Self {
        Self::of(scores.iter().map(|score| score.mean_return).collect())
    }

    pub fn success_rates(scores: &[Score]) -> Self {
        let rates = Self::of(scores.iter().map(|score| score.success_rate).collect());
        Self { interval: rates.interval.map(|ends| ends.map(|end| end.clamp(0.0, 1.0))), ..rates }
    }

    pub fn in_words(&self, show: impl Fn(f64) -> String) -> String {
        let likely =
            self.interval.map(|[low, high]| format!("likely {} to {}; ", show(low), show(high)));
        let each: Vec<_> = self.each.iter().copied().map(&show).collect();
        format!("{} ({}seeds {})", show(self.mean), likely.unwrap_or_default(), each.join(", "))
    }
}
