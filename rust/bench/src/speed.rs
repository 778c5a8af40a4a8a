//! What Knack adds to the engine's own time.

use crate::engine::{Engine, project};
use crate::export::Export;
use crate::figures::{Figures, figures, quantile};
use crate::process::Outcome;
use anyhow::{Context, Result, ensure};
use std::path::Path;

const GUARD_STEPS: u32 = 100_000;
const WORKER_STEPS: u32 = 40_000;
/// The guards' decision period, in ticks.
const PERIOD: usize = 4;

/// Training against its ceiling, the same scene with random actions. The control is the ceiling
/// again, so its distance from 1 is the noise. Training that waits for each update is known to be
/// slower, and shows what a loss looks like. The build in the project `base` joins the same turns.
pub fn engine(base: Option<&Path>, seed: u64) -> Result<Figures> {
    let ours = Engine::new("guard", seed)?;
    let base = base.map(|project| Engine::in_project(project, "guard", seed)).transpose()?;
    let train = |engine: &Engine, run: &str| {
        engine.knack_command(&format!("train --steps {GUARD_STEPS} --run {run}"))
    };
    let play = |engine: &Engine, decisions: u32| {
        engine.script_command("random_guards.gd", &format!("{decisions},{seed}"))
    };
    let mut commands = vec![
        ("empty", play(&ours, 0)),
        ("training", train(&ours, "trained")),
        ("ceiling", play(&ours, GUARD_STEPS)),
        ("blocking", train(&ours, "blocking --set policy_lag=0")),
        ("control", play(&ours, GUARD_STEPS)),
    ];
    if let Some(base) = &base {
        commands.extend([("base_empty", play(base, 0)), ("base", train(base, "trained"))]);
    }
    let runs = Outcome::of_interleaved(commands)?;
    ensure!(runs["training"].json["ticks_per_frame"] == 1, "the ceiling has one tick in a frame");
    // Godot's start and exit are left out, since they would pull every ratio towards 1.
    let rate = |run: &str, empty: &str| {
        anyhow::Ok(runs[run].number("steps")? / (runs[run].seconds - runs[empty].seconds))
    };
    let (training, ceiling) = (rate("training", "empty")?, rate("ceiling", "empty")?);
    let mut figures = figures([
        ("decisions_per_second", training),
        ("ceiling_decisions_per_second", ceiling),
        ("ceiling_fraction", training / ceiling),
        ("control_ceiling_fraction", rate("control", "empty")? / ceiling),
        ("blocking_ceiling_fraction", rate("blocking", "empty")? / ceiling),
        ("peak_megabytes", runs["training"].peak_megabytes),
    ]);
    if base.is_some() {
        figures.insert("base/decisions_per_second".into(), rate("base", "base_empty")?);
        figures.insert("base/peak_megabytes".into(), runs["base"].peak_megabytes);
    }
    Ok(figures)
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

/// What Knack takes of the main thread in live training, beside a game that goes on playing. The
/// control is that game again, so what it adds is the noise. The stalled game plays with a known
/// fault, which must be found.
///
/// All run at the same time, and start with an untrained policy. A trained one would be no fair
/// baseline: its episodes end sooner, which spreads the decisions over more ticks and costs more.
pub fn live(base: Option<&Path>, seed: u64) -> Result<Figures> {
    let prepare = |project: &Path| {
        let engine = Engine::in_project(project, "guard", seed)?;
        engine.knack("train --run untrained --steps 2048 --set learning_rate=0")?;
        anyhow::Ok(engine.in_real_time())
    };
    let (ours, base) = (prepare(&project()?)?, base.map(prepare).transpose()?);
    let game = |engine: &Engine, mode: &str| {
        engine.script_command("live.gd", &format!("{mode},{seed},{}", engine.path("").display()))
    };
    let mut commands = vec![
        ("", game(&ours, "train")),
        ("playing_", game(&ours, "play")),
        ("control_", game(&ours, "play")),
        ("stalled_", game(&ours, "stall")),
    ];
    if let Some(base) = &base {
        commands.extend([("base/", game(base, "train")), ("base/playing_", game(base, "play"))]);
    }
    let runs = Outcome::of_simultaneous(commands)?;
    let mut figures = runs[""].figures("", &["updates", "dropped_rollouts"])?;
    for (prefix, run) in &runs {
        // A reset moves an agent's decisions to another tick, so only whole periods compare.
        let ticks: Vec<f64> = serde_json::from_value(run.json["tick_ms"].clone())?;
        let periods: Vec<f64> = ticks.chunks_exact(PERIOD).map(|it| it.iter().sum()).collect();
        // Training starts in the first period, which would hide every later stall from `worst`.
        let (first, later) = periods.split_first().context("no tick was measured")?;
        figures.insert(format!("{prefix}first_period_ms"), *first);
        for (name, share) in [("median", 0.5), ("p99", 0.99), ("worst", 1.0)] {
            figures.insert(format!("{prefix}{name}_period_ms"), quantile(later, share));
        }
        figures.extend(run.figures(prefix, &["waits"])?);
    }
    for prefix in ["", "control_", "stalled_"] {
        let added = figures[&format!("{prefix}p99_period_ms")] - figures["playing_p99_period_ms"];
        figures.insert(format!("{prefix}p99_added_ms"), added);
    }
    ensure!(figures["updates"] > 0.0, "nothing was learned");
    let is_found = figures["stalled_p99_added_ms"] > 1.0 && figures["stalled_waits"] > 0.0;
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
