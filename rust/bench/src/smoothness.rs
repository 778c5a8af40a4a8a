//! What the setting `smoothness` does to each learner's motion, and what that costs the task.

use crate::engine::project;
use crate::figures::Figures;
use crate::game::Game;
use anyhow::Result;

/// Short, because the arm's episodes are.
const CLIPS: &str = "--judge res://bench/twitch.gd --no-pictures --pairs 200 --clip-steps 8";

/// A name, the example, and the options of `train`.
const CASES: [(&str, &str, &str); 6] = [
    ("ppo_choices", "cartpole", "--steps 200000"),
    ("dqn", "cartpole", "--steps 50000 --set algorithm=dqn"),
    ("ppo", "guard", "--steps 150000"),
    ("sac", "guard", "--steps 50000 --set algorithm=sac"),
    ("hindsight", "reach", "--steps 30000"),
    ("quadruped", "quadruped", ""),
];

/// Of those named, or of all.
pub fn compare(names: &[String], seed: u64) -> Result<Figures> {
    let (game, mut all) = (Game::with_knack(&project()?)?, Figures::new());
    for (name, example, options) in
        CASES.into_iter().filter(|it| names.is_empty() || names.contains(&it.0.into()))
    {
        let knack =
            |arguments: String| game.knack(&format!("examples/{example}/{example}"), &arguments);
        let fresh = format!("--seed {}", 1000 + seed);
        for (run, smoothness) in [("plain", 0), ("smooth", 1)] {
            knack(format!(
                "train --run {name}-{run} {options} --set smoothness={smoothness} --seed {seed}"
            ))?;
            let score = knack(format!("eval --run {name}-{run} --episodes 100 {fresh}"))?;
            all.extend(score.figures(&format!("{name}/{run}_"), &["mean_return", "success_rate"])?);
        }
        let [before, after] =
            ["plain", "smooth"].map(|run| format!("{name}-{run}/default.best.knack"));
        let compared = knack(format!(
            "compare --before {before} --after {after} {CLIPS} --library {name} {fresh}"
        ))?;
        all.insert(format!("{name}/plain_change"), -compared.number("before_score")?);
        all.insert(format!("{name}/smooth_change"), -compared.number("after_score")?);
    }
    Ok(all)
}
