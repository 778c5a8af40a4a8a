//! Learning an example from its rewards, on default settings.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use anyhow::{Context, Result};

/// The control is a policy that has kept its first weights.
pub fn learn(example: &'static str, steps: u64, options: &str, seed: u64) -> Result<Figures> {
    let engine = Engine::new(example, seed)?;
    let training = engine.knack(&format!("train --run trained --steps {steps} {options}"))?;
    let behaviors = training.json["behaviors"].as_object();
    let behavior = behaviors.and_then(|all| all.keys().next()).context("no behavior learned")?;
    engine.keep(&format!("trained/{behavior}.best.knack"))?;
    engine.knack("train --run untrained --steps 2048 --set learning_rate=0")?;
    let mut figures =
        figures([("steps", training.number("steps")?), ("seconds", training.seconds)]);
    for (run, prefix) in [("trained", ""), ("untrained", "untrained_")] {
        let score = engine.evaluate(&format!("--run {run}"))?;
        figures.extend(score.figures(prefix, &["mean_return", "success_rate"])?);
    }
    Ok(figures)
}
