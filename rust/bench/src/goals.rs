//! Reaching goals with hindsight and without, and finding a far reward with curiosity and without.

use crate::engine::Engine;
use crate::plot::{Chart, Curve};
use crate::{Figures, figures};
use anyhow::Result;

const GOALS: u32 = 100;

pub struct Task {
    example: &'static str,
    target: f64,
    step_limit: u64,
    /// Training stops for an evaluation this often.
    stage: u64,
}

pub const REACH: Task = Task { example: "reach", target: 0.95, step_limit: 20_000, stage: 2500 };
pub const BIT_FLIP: Task =
    Task { example: "bit_flip", target: 0.9, step_limit: 400_000, stage: 10_000 };
pub const PUSH: Task = Task { example: "push", target: 0.9, step_limit: 500_000, stage: 25_000 };
pub const PICK_AND_PLACE: Task =
    Task { example: "pick_and_place", target: 0.8, step_limit: 1_000_000, stage: 25_000 };
pub const SLIDE: Task =
    Task { example: "slide", target: 0.6, step_limit: 1_000_000, stage: 25_000 };

pub const CHART: Chart = Chart {
    title: "Success on 100 fresh goals, a line for each seed",
    across: "steps",
    is_logarithmic: false,
    lowest_percent: 0,
};

struct Course<'a> {
    engine: &'a Engine,
    task: &'a Task,
    run: &'static str,
    options: &'static str,
    /// In training processes, with their starts and their checkpoints.
    seconds: f64,
    steps: u64,
    points: Vec<(f64, f64)>,
}

impl<'a> Course<'a> {
    fn new(engine: &'a Engine, task: &'a Task, run: &'static str, options: &'static str) -> Self {
        Self { engine, task, run, options, seconds: 0.0, steps: 0, points: Vec::new() }
    }

    /// Trains for one more stage, and gives the success after it.
    fn advance(&mut self) -> Result<f64> {
        let resume = if self.steps > 0 { "--resume" } else { "" };
        self.steps += self.task.stage;
        let Self { run, steps, options, .. } = self;
        let keep = "--set save_replay=true --set autosave_seconds=86400";
        self.seconds += self
            .engine
            .knack(&format!("train --run {run} --steps {steps} {resume} {keep} {options}"))?
            .seconds;
        let success = self.success(0)?;
        self.points.push((self.steps as f64, success));
        Ok(success)
    }

    /// No two evaluations share their goals.
    fn success(&self, attempt: u64) -> Result<f64> {
        let seed = 100 * self.steps + 10 * self.engine.seed + attempt;
        let arguments = format!(
            "eval --policy {}/default.last.knack --episodes {GOALS} --seed {seed}",
            self.run
        );
        self.engine.knack_in(self.task.example, &arguments)?.number("success_rate")
    }
}

/// The control trains for as many steps as hindsight took.
pub fn learn(task: &Task, seed: u64, curves: &mut Vec<Curve>) -> Result<Figures> {
    let engine = Engine::new(task.example, seed)?;
    let mut with = Course::new(&engine, task, "with", "");
    let success = loop {
        let mut success = with.advance()?;
        if success >= task.target {
            success = with.success(1)?;
        }
        eprintln!("{} steps, {:.0} s: {success}", with.steps, with.seconds);
        if success >= task.target || with.steps >= task.step_limit {
            break success;
        }
    };
    engine.keep("with/default.last.knack")?;
    let (mut without, mut control) =
        (Course::new(&engine, task, "without", "--set hindsight_goals=0"), 0.0);
    while without.steps < with.steps {
        control = without.advance()?;
    }
    curves.push(Curve { name: "with hindsight", points: with.points });
    curves.push(Curve { name: "without", points: without.points });
    Ok(figures([
        ("success_rate", success),
        ("steps", with.steps as f64),
        ("seconds", with.seconds),
        ("success_rate_without_her", control),
    ]))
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
        ("success_rate_without_curiosity", success("incurious")?),
    ]))
}
