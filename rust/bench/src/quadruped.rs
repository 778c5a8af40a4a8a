//! A jointed body learns to walk and is taught a taste.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use anyhow::Result;

const JUDGES: &str = "res://examples/quadruped/judges";

pub fn walk(seed: u64) -> Result<Figures> {
    let engine = Engine::new("quadruped", seed)?;
    let training = engine.knack("train --run trained")?;
    let policy = "trained/default.best.knack";
    engine.keep(policy)?;
    let far = |player: &str| engine.evaluate(&format!("{player} --param nearest=10"));
    let score = far("--run trained")?;
    let judged = format!("--judge {JUDGES}/crouch.gd --no-pictures");
    let tuning = engine.knack(&format!(
        "tune --policy {policy} --run taught --library clips {judged} --temper mistaken"
    ))?;
    let fresh = format!("--episodes 100 --pairs 100 --library compared --seed {}", 2000 + seed);
    let compared =
        engine.knack_in("quadruped", &format!("compare --run taught {judged} {fresh}"))?;
    let mut all = figures([
        ("steps", training.number("steps")?),
        ("seconds", training.seconds),
        ("random_success_rate", far("--baselines random")?.number("success_rate")?),
        ("taught_success_rate", far("--run taught")?.number("success_rate")?),
        ("teaching_seconds", tuning.seconds),
    ]);
    all.extend(score.figures("", &["success_rate", "mean_length"])?);
    all.extend(tuning.figures("", &["labels"])?);
    all.extend(compared.figures("", &["score_before", "score_after", "win_rate", "task_kept"])?);
    Ok(all)
}
