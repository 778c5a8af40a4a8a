//! A jointed body learns to walk and is taught a taste.

use crate::demos::by_player;
use crate::engine::Engine;
use crate::figures::{Figures, figures};
use anyhow::Result;

const JUDGES: &str = "res://examples/quadruped/judges";
const TASTES: [&str; 2] = ["proud", "crouch"];

/// With the tastes that are named, or with all.
pub fn walk(tastes: &[String], seed: u64) -> Result<Figures> {
    let engine = Engine::new("quadruped", seed)?;
    let training = engine.knack("train --run trained")?;
    let policy = "trained/default.best.knack";
    engine.keep(policy)?;
    let far = |player: &str| engine.evaluate(&format!("{player} --param nearest=10"));
    let score = far("--run trained --baselines random")?;
    let mut all = figures([("steps", training.number("steps")?), ("seconds", training.seconds)]);
    all.extend(score.figures("", &["success_rate", "mean_length"])?);
    all.extend(by_player(&score, "success_rate")?.into_iter().filter(|it| it.0.contains("random")));
    for taste in TASTES.into_iter().filter(|&it| tastes.is_empty() || tastes.contains(&it.into())) {
        let judged = format!("--run {taste} --judge {JUDGES}/{taste}.gd --no-pictures");
        let tuning = engine.knack(&format!(
            "tune --policy {policy} --library {taste}-clips {judged} --temper mistaken"
        ))?;
        let fresh = format!("--episodes 100 --pairs 100 --seed {}", 2000 + seed);
        let compared = engine.knack_in(
            "quadruped",
            &format!("compare --library {taste}-compared {judged} {fresh}"),
        )?;
        let prefix = format!("{taste}/");
        all.extend(tuning.figures(&prefix, &["labels"])?);
        all.extend(compared.figures(&prefix, &["score_before", "score_after", "win_rate"])?);
        all.extend(far(&format!("--run {taste}"))?.figures(&prefix, &["success_rate"])?);
    }
    Ok(all)
}
