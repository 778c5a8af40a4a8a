//! Learning an example from its rewards, on default settings.

use crate::Figures;
use crate::engine::Engine;
use anyhow::Result;

const EPISODES: u32 = 200;

pub fn learn(example: &str, steps: u64, seed: u64) -> Result<Figures> {
    let engine = Engine::example(example)?;
    let training = engine.knack(&format!("train --run trained --steps {steps} --seed {seed}"))?;
    engine.knack(&format!(
        "train --run untrained --steps 2048 --seed {seed} --set learning_rate=0"
    ))?;
    let evaluate = |run| {
        engine.knack(&format!("eval --run {run} --episodes {EPISODES} --seed {}", 1000 + seed))
    };
    let (trained, untrained) = (evaluate("trained")?, evaluate("untrained")?);

    let mut figures = Figures::from([
        ("steps".into(), training.number("steps")?),
        ("seconds".into(), training.seconds),
    ]);
    for key in ["mean_return", "success_rate"] {
        figures.insert(key.into(), trained.number(key)?);
        figures.insert(format!("untrained_{key}"), untrained.number(key)?);
    }
    Ok(figures)
}
