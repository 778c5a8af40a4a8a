//! Teaching thirteen tastes on three scenes, each measured against the best that is known.

use crate::engine::Engine;
use crate::figures::{Figures, median, quantile};
use crate::process::Outcome;
use anyhow::{Context, Result, ensure};
use std::sync::Mutex;

/// For a written reward: three times the steps of `tune`, or twice for the slowest scene.
const CEILING_STEPS: [(&str, u32); 3] =
    [("guard", 600_000), ("hopper", 400_000), ("reach", 240_000)];

pub struct Taste {
    example: &'static str,
    judge: &'static str,
    /// The judge's best known mean score with the task kept. docs/benchmarks.md says where each is from.
    ceiling: f64,
}

const fn taste(example: &'static str, judge: &'static str, ceiling: f64) -> Taste {
    Taste { example, judge, ceiling }
}

/// The slowest come first, so that the cores finish together.
const TASTES: [Taste; 13] = [
    taste("hopper", "grounded", -0.016),
    taste("hopper", "resolute", 0.751),
    taste("guard", "smooth", -0.04),
    taste("guard", "walls", -0.115),
    taste("guard", "corners", -0.023),
    taste("guard", "sentry", -0.021),
    taste("guard", "stroll", -0.01),
    taste("guard", "gaze", -0.05),
    taste("guard", "pause", -0.05),
    taste("guard", "scan", 0.97),
    taste("guard", "weave", 0.439),
    taste("reach", "gentle", -0.036),
    taste("reach", "robotic", -0.545),
];

/// Those with these names, or all.
fn chosen(names: &[String]) -> Result<Vec<&'static Taste>> {
    for name in names {
        ensure!(TASTES.iter().any(|it| it.judge == name), "there is no taste {name:?}");
    }
    Ok(TASTES
        .iter()
        .filter(|it| names.is_empty() || names.iter().any(|name| name == it.judge))
        .collect())
}

impl Taste {
    /// Gives the outcome of `tune`, and that of comparing its result with the shipped policy.
    fn teach(&self, seed: u64, options: &str) -> Result<(Outcome, Outcome)> {
        let engine = Engine::new(self.example, seed)?;
        let judged = format!("--no-pictures {}", engine.judge(self.judge));
        let tuning =
            engine.knack(&format!("tune --run taught --library clips {judged} {options}"))?;
        let episodes = match self.example {
            "reach" => 2000,
            "hopper" => 100,
            _ => 200,
        };
        let fresh =
            format!("--episodes {episodes} --pairs 1 --library compared --seed {}", 2000 + seed);
        Ok((
            tuning,
            engine.knack_in(self.example, &format!("compare --run taught {judged} {fresh}"))?,
        ))
    }

    fn gain(&self, compared: &Outcome) -> Result<f64> {
        let before = compared.number("score_before")?;
        Ok((compared.number("score_after")? - before) / (self.ceiling - before))
    }
}

/// One on each core.
fn for_each(
    tastes: Vec<&Taste>,
    measure: impl Fn(&Taste) -> Result<Figures> + Sync,
) -> Result<Figures> {
    let (waiting, all) = (Mutex::new(tastes.into_iter()), Mutex::new(Figures::new()));
    let work = || -> Result<()> {
        while let Some(taste) = waiting.lock().ok().and_then(|mut waiting| waiting.next()) {
            let figures = measure(taste)?
                .into_iter()
                .map(|(key, value)| (format!("{}/{key}", taste.judge), value));
            let figures: Figures = figures.collect();
            eprintln!("{figures:.3?}");
            all.lock().ok().context("another taste failed")?.extend(figures);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().ok().context("a taste panicked")?)
    })?;
    all.into_inner().ok().context("a taste failed")
}

fn values(figures: &Figures, key: &str) -> Vec<f64> {
    figures
        .iter()
        .filter(|(name, _)| name.ends_with(&format!("/{key}")))
        .map(|(_, &value)| value)
        .collect()
}

fn measure(tastes: Vec<&Taste>, seed: u64, options: &str) -> Result<Figures> {
    let mut figures = for_each(tastes, |taste| {
        let (tuning, compared) = taste.teach(seed, options)?;
        let mut figures = compared.figures("", &["score_before", "score_after", "task_kept"])?;
        figures.extend(tuning.figures("", &["labels", "seconds"])?);
        figures.insert("gain".into(), taste.gain(&compared)?);
        figures.insert("has_pattern".into(), f64::from(tuning.json["has_pattern"] == true));
        // The old policy has no dial, and keeps all of its task.
        figures.insert(
            "dial_kept".into(),
            tuning.json["task"]["kept_along_dial"].as_f64().unwrap_or(1.0),
        );
        Ok(figures)
    })?;
    let summaries = [
        ("labels", quantile(&values(&figures, "labels"), 1.0)),
        ("median_gain", median(&values(&figures, "gain"))),
        ("worst_gain", quantile(&values(&figures, "gain"), 0.0)),
        ("worst_task_kept", quantile(&values(&figures, "task_kept"), 0.0)),
        ("worst_dial_kept", quantile(&values(&figures, "dial_kept"), 0.0)),
        ("median_seconds", median(&values(&figures, "seconds"))),
        ("patterns", values(&figures, "has_pattern").iter().sum()),
    ];
    figures.extend(summaries.map(|(key, value)| (key.to_owned(), value)));
    Ok(figures)
}

/// The control has one taste of each scene, since shuffled labels are the same whatever the taste.
pub fn taught(names: &[String], labels: Option<u32>, seed: u64) -> Result<Figures> {
    let labels = labels.map(|labels| format!("--labels {labels}")).unwrap_or_default();
    let mut figures = measure(chosen(names)?, seed, &format!("--temper mistaken {labels}"))?;
    if names.is_empty() {
        let mut controls = chosen(names)?;
        controls.dedup_by_key(|taste| taste.example);
        let control = measure(controls, seed, &format!("--temper shuffled {labels}"))?;
        let keys = ["patterns", "median_gain", "worst_task_kept"];
        figures.extend(keys.map(|key| (format!("shuffled_{key}"), control[key])));
    }
    Ok(figures)
}

/// Each judge's rule as the reward itself, under the same promise.
pub fn ceilings(names: &[String], seed: u64) -> Result<Figures> {
    for_each(chosen(names)?, |taste| {
        let (_, steps) = CEILING_STEPS
            .iter()
            .find(|(example, _)| *example == taste.example)
            .context("no steps")?;
        let (_, compared) = taste.teach(seed, &format!("--as-reward --steps {steps}"))?;
        compared.figures("", &["score_before", "score_after", "task_kept"])
    })
}
