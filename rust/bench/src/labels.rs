//! What labels and demonstrations are worth, against other ways to say the same.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use anyhow::{Context, Result};

/// The learned taste against a hand-written penalty, both from the shipped policy for as many steps.
pub fn smooth_cartpole(seed: u64) -> Result<Figures> {
    let engine = Engine::new("cartpole", seed)?;
    let tuning = engine.knack(&format!(
        "tune --run learned --library clips --no-pictures {} --temper mistaken",
        engine.judge("smooth")
    ))?;
    let (start, steps) = (engine.shipped_policy(), tuning.number("steps")?);
    engine.knack_in("smooth", &format!("train --run written --start-from {start} --steps {steps} --set previous_action=true --seed {seed}"))?;
    // The judge's score is minus the share of steps at which the push changes.
    let changes = |run: &str| engine.compare(&format!("{run}/default.best.knack"), "smooth");
    let (learned, written) = (changes("learned")?, changes("written")?);
    let (before, learned) = (-learned.number("before_score")?, -learned.number("after_score")?);
    let written = -written.number("after_score")?;
    Ok(figures([
        ("labels", tuning.number("labels")?),
        ("baseline_changes", before),
        ("learned_changes", learned),
        ("written_changes", written),
        ("gain_ratio", (before - learned) / (before - written)),
        ("mean_return", engine.evaluate("--run learned")?.number("mean_return")?),
    ]))
}

pub fn labels_only(seed: u64) -> Result<Figures> {
    let engine = Engine::new("pendulum", seed)?;
    let judge = engine.judge("true_reward");
    let tune = |run: &str, temper: &str| {
        let options = format!(
            "--from-scratch --labels 200 --set task_reward_weight=0 {judge} --temper {temper}"
        );
        engine.knack(&format!("tune --run {run} --library {run}-clips --no-pictures {options}"))
    };
    let tuning = tune("labels", "mistaken")?;
    tune("control", "shuffled")?;
    engine.knack("train --run truth")?;
    // An untrained policy explores at random.
    let random = engine.knack("train --run random --steps 20480 --set learning_rate=0")?;
    let random = random.json["behaviors"]["default"]["recent"]["mean_return"]
        .as_f64()
        .context("no episode ended")?;
    let mean_return = |run: &str| engine.evaluate(&format!("--run {run}"))?.number("mean_return");
    let (labels, truth) = (mean_return("labels")?, mean_return("truth")?);
    Ok(figures([
        ("labels", tuning.number("labels")?),
        ("mean_return", labels),
        ("random_mean_return", random),
        ("true_reward_mean_return", truth),
        ("score_ratio", (labels - random) / (truth - random)),
        ("control_score_ratio", (mean_return("control")? - random) / (truth - random)),
    ]))
}

/// The shipped guard stands in for a person, for a minute's worth of clips.
pub fn noisy_demonstrations(seed: u64) -> Result<Figures> {
    let (engine, mut figures) = (Engine::new("guard", seed)?, Figures::new());
    engine.knack("record --library shown --clips 30 --exact --no-pictures")?;
    engine.knack("clone --library shown --output cloning.knack")?;
    engine
        .knack("dpo --library shown --demonstrations --policy cloning.knack --output dpo.knack")?;
    for method in ["cloning", "dpo"] {
        for noise in ["0", "0.5", "1"] {
            let score = engine.success_rate(&format!("{method}.knack --observation-noise {noise}"));
            figures.insert(format!("{method}_success_rate_at_noise_{noise}"), score?);
        }
    }
    Ok(figures)
}
