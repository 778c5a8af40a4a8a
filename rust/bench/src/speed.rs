//! What Knack adds to the engine's own time.

use crate::engine::{Engine, Outcome};
use crate::export::Export;
use crate::figures::{Figures, figures};
use anyhow::Result;
use std::path::Path;

const GUARD_STEPS: u32 = 100_000;
const WORKER_STEPS: u32 = 40_000;

/// The ceiling has as many ticks in a frame as training chose.
pub fn engine(seed: u64) -> Result<Figures> {
    let engine = Engine::new("guard", seed)?;
    let training = engine.knack(&format!("train --run trained --steps {GUARD_STEPS}"))?;
    let terms = format!("{GUARD_STEPS},{},{seed}", training.json["ticks_per_frame"]);
    let ceiling = engine.script("random_guards.gd", &terms)?.number("decisions_per_second")?;
    Ok(figures([
        ("decisions_per_second", rate(&training)?),
        ("ceiling_decisions_per_second", ceiling),
        ("ceiling_fraction", rate(&training)? / ceiling),
        ("peak_megabytes", training.peak_megabytes),
    ]))
}

/// `linearity` is an agent's cost among 10,000 over its cost among 1,000.
pub fn crowd(seed: u64) -> Result<Figures> {
    let engine = Engine::new("cartpole", seed)?;
    let cost = |driver: &str, agents: u32| {
        engine.script("crowd.gd", &format!("{driver},{agents},{seed}"))?.number("agent_us")
    };
    let (ours, script) = (cost("knack", 1000)?, cost("script", 1000)?);
    let (ours_many, script_many) = (cost("knack", 10_000)?, cost("script", 10_000)?);
    Ok(figures([
        ("agent_us", ours),
        ("script_agent_us", script),
        ("overhead_ratio", ours / script),
        ("agent_us_at_10000", ours_many),
        ("overhead_ratio_at_10000", ours_many / script_many),
        ("linearity", ours_many / ours),
    ]))
}

/// The control never starts training, so it shows the machine's own jitter.
pub fn live(seed: u64) -> Result<Figures> {
    let engine = Engine::new("guard", seed)?.in_real_time();
    let timings = engine.script("live.gd", &format!("{seed},{}", engine.path("run").display()))?;
    let keys = ["p99_added_ms", "worst_added_ms", "playing_ms", "updates", "dropped_rollouts"];
    let control = engine.script("live.gd", &format!("{seed},"))?.number("p99_added_ms")?;
    let measured = keys.into_iter().map(|key| Ok((key.to_owned(), timings.number(key)?)));
    measured.chain([Ok(("control_p99_added_ms".into(), control))]).collect()
}

pub fn workers(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let game =
        project.map_or_else(|| Export::of_example("guard"), |it| Export::new(it, None, true))?;
    let folder = tempfile::tempdir()?;
    let rate_with = |workers: u32| {
        let train = format!(
            "train --run {workers} --workers {workers} --steps {WORKER_STEPS} --seed {seed}"
        );
        rate(&Outcome::of(&mut game.knack(folder.path(), &train))?)
    };
    let (one, two) = (rate_with(1)?, rate_with(2)?);
    Ok(figures([
        ("two_workers_decisions_per_second", two),
        ("decisions_per_second", one),
        ("two_workers_speedup", two / one),
    ]))
}

fn rate(training: &Outcome) -> Result<f64> {
    Ok(training.number("steps")? / training.number("seconds")?)
}
