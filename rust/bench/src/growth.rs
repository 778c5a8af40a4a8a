//! How time and memory grow: over a very long run, and with ten times the usual size.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use crate::process::megabytes;
use anyhow::{Result, ensure};
use knack_data::library::{Library, LibraryFolder};
use serde_json::Value;
use std::ops::Range;
use std::process::Stdio;
use std::time::{Duration, Instant};

const SOAK_STEPS: f64 = 20e6;

/// `rss_growth` is the mean resident memory of the run's last tenth, over that of its second.
pub fn soak(seed: u64) -> Result<Figures> {
    let (engine, started) = (Engine::new("cartpole", seed)?, Instant::now());
    let mut godot = engine.script_command("churn.gd", "--knack");
    godot.args(format!("train --run r --steps {SOAK_STEPS} --seed {seed}").split(' '));
    let mut child = godot.env("LIBRARY", engine.path("clips")).stdout(Stdio::null()).spawn()?;
    let steps = || {
        let status = std::fs::read(engine.path("r/status.json")).ok()?;
        serde_json::from_slice::<Value>(&status).ok()?["steps"].as_f64()
    };
    let mut samples = Vec::new();
    while child.try_wait()?.is_none() {
        samples.extend(steps().zip(megabytes(child.id(), "VmRSS")));
        std::thread::sleep(Duration::from_millis(250));
    }
    ensure!(child.wait()?.success() && steps() >= Some(SOAK_STEPS), "the run ended early");
    let mean = |shares: Range<f64>| {
        let within = samples.iter().filter(|(steps, _)| shares.contains(&(steps / SOAK_STEPS)));
        within.clone().map(|(_, size)| size).sum::<f64>() / within.count() as f64
    };
    let (early, late) = (mean(0.1..0.2), mean(0.9..1.0));
    let clips = Library::open(LibraryFolder::new(engine.path("clips"))).clips().len();
    ensure!(clips > 0, "nothing was recorded");
    Ok(figures([
        ("steps", SOAK_STEPS),
        ("seconds", started.elapsed().as_secs_f64()),
        ("clips_kept", clips as f64),
        ("early_megabytes", early),
        ("late_megabytes", late),
        ("rss_growth", late / early - 1.0),
    ]))
}

pub fn tenfold(seed: u64) -> Result<Figures> {
    let mut figures = Figures::new();
    for times in [1, 10] {
        let engine = Engine::new("guard", seed)?;
        let (judge, clips, labels) = (engine.judge("corners"), 200 * times, 200 * times);
        let (width, rollout) = (64 * times, 2048 * times);
        let commands = [
            ("clips", format!("record --library many --clips {clips}")),
            ("labels", format!("label --library many --labels {labels} {judge} --temper mistaken")),
            ("fit", "probe --library many".into()),
            ("hidden_size", format!("train --run a --steps 20480 --set hidden_size={width}")),
            ("rollout", format!("train --run b --steps 40960 --set rollout_steps={rollout}")),
            ("inputs", format!("train --run c --steps 20480 --set observation_stack={times}")),
        ];
        // A guard's episodes are too short for long clips.
        let cartpole = Engine::new("cartpole", seed)?;
        let long_clips = format!("record --library long --clips 16 --clip-steps {}", 30 * times);
        let on_guard = commands.into_iter().map(|(name, command)| (name, &engine, command));
        for (name, engine, command) in on_guard.chain([("clip_steps", &cartpole, long_clips)]) {
            let outcome = engine.knack(&command)?;
            figures.insert(format!("{name}_x{times}_seconds"), outcome.seconds);
            figures.insert(format!("{name}_x{times}_megabytes"), outcome.peak_megabytes);
        }
    }
    Ok(figures)
}
