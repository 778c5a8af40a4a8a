//! Learning an example from its rewards, on default settings.

use crate::engine::{Engine, Outcome};
use crate::{Figures, figures};
use anyhow::Result;

pub fn learn(example: &'static str, steps: u64, seed: u64) -> Result<Figures> {
    learn_with(example, steps, "", seed)
}

pub fn learn_with(example: &'static str, steps: u64, options: &str, seed: u64) -> Result<Figures> {
    let engine = Engine::new(example, seed)?;
    let training = engine.knack(&format!("train --run trained --steps {steps} {options}"))?;
    engine.keep("trained/default.best.knack")?;
    let (trained, untrained) = (engine.evaluate("--run trained")?, untrained(&engine)?);
    let mut figures =
        figures([("steps", training.number("steps")?), ("seconds", training.seconds)]);
    for key in ["mean_return", "success_rate"] {
        figures.insert(key.into(), trained.number(key)?);
        figures.insert(format!("untrained_{key}"), untrained.number(key)?);
    }
    Ok(figures)
}

/// The control: a policy that has kept its first weights.
fn untrained(engine: &Engine) -> Result<Outcome> {
    engine.knack("train --run untrained --steps 2048 --set learning_rate=0")?;
    engine.evaluate("--run untrained")
}
