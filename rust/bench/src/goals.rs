//! Reaching goals with hindsight and without, and finding a far reward with curiosity and without.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use crate::plot::Chart;
use anyhow::Result;

const GOALS: u32 = 100;

pub struct Task {
    example: &'static str,
    /// Training stops for an evaluation after each this many steps.
    stage: u64,
    /// The steps after which the two sides are compared: a whole number of stages.
    budget: u64,
    target: f64,
    /// A target that is not met in this many steps is missed.
    step_limit: u64,
}

pub const REACH: Task = Task::new("reach", 2500, 20_000, 0.95, 20_000);
pub const BIT_FLIP: Task = Task::new("bit_flip", 10_000, 100_000, 0.9, 400_000);
pub const PUSH: Task = Task::new("push", 25_000, 250_000, 0.9, 500_000);
pub const PICK_AND_PLACE: Task = Task::new("pick_and_place", 25_000, 250_000, 0.8, 1_000_000);
pub const SLIDE: Task = Task::new("slide", 25_000, 1_000_000, 0.6, 1_000_000);

pub const CHART: Chart = Chart {
    title: "Success on 100 fresh goals",
    x_label: "steps",
    curves: [("success_rate", "with hindsight"), ("no_hindsight_success_rate", "without")],
};

impl Task {
    const fn new(example: &'static str, stage: u64, budget: u64, target: f64, limit: u64) -> Self {
        Self { example, stage, budget, target, step_limit: limit }
    }

    /// The first evaluation to meet the target may be a lucky high of a curve that swings.
    /// So success is that of the last policy at the budget, with hindsight and without.
    pub fn learn(&self, seed: u64) -> Result<Figures> {
        let engine = Engine::new(self.example, seed)?;
        let mut figures = figures([("budget_steps", self.budget as f64)]);
        figures.extend(self.train(&engine, true)?);
        figures.extend(self.train(&engine, false)?);
        Ok(figures)
    }

    /// The seconds are those of the training processes, with their starts and their checkpoints.
    fn train(&self, engine: &Engine, has_hindsight: bool) -> Result<Figures> {
        let (prefix, options) =
            if has_hindsight { ("", "") } else { ("no_hindsight_", "--set hindsight_goals=0") };
        let keep = "--set save_replay=true --set autosave_seconds=86400";
        let train = format!("train --run {prefix}run {keep} {options}");
        let policy = format!("{prefix}run/default.last.knack");
        let (mut figures, mut steps, mut seconds, mut met) = (Figures::new(), 0, 0.0, None);
        while steps < self.budget || has_hindsight && met.is_none() && steps < self.step_limit {
            let resume = if steps > 0 { "--resume" } else { "" };
            steps += self.stage;
            seconds += engine.knack(&format!("{train} --steps {steps} {resume}"))?.seconds;
            // No two evaluations share their goals.
            let evaluate = |attempt: u64| {
                let seed = 100 * steps + 10 * engine.seed + attempt;
                let eval = format!("eval --policy {policy} --episodes {GOALS} --seed {seed}");
                engine.knack_in(self.example, &eval)?.number("success_rate")
            };
            let success = evaluate(0)?;
            eprintln!("{prefix}run, {steps} steps, {seconds:.0} s: {success}");
            if has_hindsight && met.is_none() && success >= self.target {
                let confirmed = evaluate(1)?;
                met = (confirmed >= self.target).then_some((steps as f64, seconds, confirmed));
            }
            if steps <= self.budget {
                figures.insert(format!("{prefix}success_rate@{steps}"), success);
            }
            if steps == self.budget {
                let score = engine.success_rate(&policy)?;
                figures.insert(format!("{prefix}success_rate_at_budget"), score);
                figures.insert(format!("{prefix}seconds_to_budget"), seconds);
                has_hindsight.then(|| engine.keep(&policy)).transpose()?;
            }
        }
        if has_hindsight {
            let (steps, seconds, success) = met.unwrap_or((f64::INFINITY, f64::INFINITY, f64::NAN));
            figures.insert("success_rate_at_target".into(), success);
            figures.insert("steps_to_target".into(), steps);
            figures.insert("seconds_to_target".into(), seconds);
        }
        Ok(figures)
    }
}

pub fn door(seed: u64) -> Result<Figures> {
    let engine = Engine::new("door", seed)?;
    let training = engine.knack("train --run curious")?;
    engine.keep("curious/default.best.knack")?;
    engine.knack("train --run incurious --set curiosity_weight=0")?;
    let success = |run: &str| engine.evaluate(&format!("--run {run}"))?.number("success_rate");
    Ok(figures([
        ("steps", training.number("steps")?),
        ("seconds", training.seconds),
        ("success_rate", success("curious")?),
        ("incurious_success_rate", success("incurious")?),
    ]))
}
