//! What Knack adds to the engine's own time.

use crate::engine::Engine;
use crate::export::Export;
use crate::figures::{Figures, figures, median, quantile};
use crate::process::Outcome;
use anyhow::{Result, ensure};
use std::path::Path;

const GUARD_STEPS: u32 = 100_000;
const WORKER_STEPS: u32 = 40_000;
/// The guards' decision period, in ticks.
const PERIOD: usize = 4;

/// Training against its ceiling, the same scene with random actions. The control is the ceiling
/// again, so its distance from 1 is the noise. Training that waits for each update is known to be
/// slower, and shows what a loss looks like.
pub fn engine(seed: u64) -> Result<Figures> {
    let engine = Engine::new("guard", seed)?;
    let train =
        |run: &str| engine.knack_command(&format!("train --steps {GUARD_STEPS} --run {run}"));
    let play = |decisions: u32| {
        let mut godot = engine.script_command("random_guards.gd")?;
        godot.arg(format!("{decisions},{seed}"));
        anyhow::Ok(godot)
    };
    let [empty, training, ceiling, blocking, control] = Outcome::of_interleaved([
        play(0)?,
        train("trained")?,
        play(GUARD_STEPS)?,
        train("blocking --set policy_lag=0")?,
        play(GUARD_STEPS)?,
    ])?;
    ensure!(training.json["ticks_per_frame"] == 1, "the ceiling has one tick in each frame");
    // Godot's start and exit are left out, since they would pull every ratio towards 1.
    let rate = |run: &Outcome| anyhow::Ok(run.number("steps")? / (run.seconds - empty.seconds));
    Ok(figures([
        ("decisions_per_second", rate(&training)?),
        ("ceiling_decisions_per_second", rate(&ceiling)?),
        ("ceiling_fraction", rate(&training)? / rate(&ceiling)?),
        ("control_ceiling_fraction", rate(&control)? / rate(&ceiling)?),
        ("blocking_ceiling_fraction", rate(&blocking)? / rate(&ceiling)?),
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

/// What live training adds to a tick. The main thread's CPU time leaves out other programs, but
/// also any wait for a lock or a disk, so those are counted; the wall clock has all three.
/// The control goes on playing. The stalled run plays with a known fault, which must be found.
pub fn live(seed: u64) -> Result<Figures> {
    let (engine, mut figures) = (Engine::new("guard", seed)?.in_real_time(), Figures::new());
    for (prefix, mode) in [("control_", "play"), ("", "train"), ("stalled_", "stall")] {
        let run =
            engine.script("live.gd", &format!("{mode},{seed},{}", engine.path("r").display()))?;
        // A reset moves an agent's decisions to another tick of the period. So all that a whole
        // period takes beyond its median in play is charged to a single tick.
        let periods = |phase: &str, key: &str| -> Result<Vec<f64>> {
            let ticks: Vec<f64> = serde_json::from_value(run.json[phase][key].clone())?;
            Ok(ticks.chunks_exact(PERIOD).map(|period| period.iter().sum()).collect())
        };
        for clock in ["cpu_ms", "wall_ms"] {
            let (usual, after) = (median(&periods("before", clock)?), periods("after", clock)?);
            figures.insert(format!("{prefix}playing_{clock}"), usual);
            for (name, share) in [("median", 0.5), ("p99", 0.99), ("worst", 1.0)] {
                figures.insert(
                    format!("{prefix}{name}_added_{clock}"),
                    quantile(&after, share) - usual,
                );
            }
        }
        figures.insert(format!("{prefix}waits"), periods("after", "waits")?.iter().sum());
        if mode == "train" {
            figures.extend(run.figures("", &["updates", "dropped_rollouts"])?);
        }
    }
    ensure!(figures["updates"] > 0.0, "nothing was learned");
    let is_found = figures["stalled_p99_added_cpu_ms"] > 1.0 && figures["stalled_waits"] > 0.0;
    ensure!(is_found, "the stalls were missed, so the clocks do not work here: {figures:?}");
    Ok(figures)
}

pub fn workers(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let game =
        project.map_or_else(|| Export::of_example("guard"), |it| Export::new(it, None, true))?;
    let folder = tempfile::tempdir()?;
    let rate_with = |workers: u32| {
        let train = format!(
            "train --run {workers} --workers {workers} --steps {WORKER_STEPS} --seed {seed}"
        );
        let training = Outcome::of(&mut game.knack(folder.path(), &train))?;
        anyhow::Ok(training.number("steps")? / training.number("seconds")?)
    };
    let (one, two) = (rate_with(1)?, rate_with(2)?);
    Ok(figures([
        ("two_workers_decisions_per_second", two),
        ("decisions_per_second", one),
        ("two_workers_speedup", two / one),
    ]))
}
