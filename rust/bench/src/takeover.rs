//! Games written for Godot RL Agents, trained unchanged on default settings, beside that tool itself.

use crate::engine::python;
use crate::export::Export;
use crate::figures::{Figures, figures};
use crate::process::Outcome;
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A reward a decision is the mean over this many.
const WINDOW: f64 = 8192.0;
const PEER_STEP_LIMIT: u32 = 500_000;

pub struct Task {
    /// The reward a decision that is timed, and the one at which training stops.
    targets: Option<(f64, f64)>,
    /// Copies of the game, for Knack and for the peer.
    workers: u32,
}

pub const BALL_CHASE: Task = Task { targets: Some((0.3, 0.5)), workers: 1 };
pub const JUMPER_HARD: Task = Task { targets: Some((3.5, 3.5)), workers: 2 };
pub const ANY_GAME: Task = Task { targets: None, workers: 1 };

/// After an update: the steps and seconds so far, and the reward a decision.
#[derive(Clone, Copy)]
struct Point {
    steps: f64,
    seconds: f64,
    reward: f64,
}

impl Task {
    /// `loop_…` is by the training loop's own clock, without Godot's start or the final scoring.
    pub fn run(&self, project: Option<&Path>, has_peer: bool, seed: u64) -> Result<Figures> {
        let project = project.context("name the game's project with --game")?;
        let (game, folder) = (Export::new(project, None, true)?, tempfile::tempdir()?);
        let knack = |arguments: &str| Outcome::of(&mut game.knack(folder.path(), arguments));
        let (run, is_over) = (folder.path().join("trained"), AtomicBool::new(false));
        let training = std::thread::scope(|scope| {
            scope.spawn(|| self.stop_at_last_target(&run, &is_over));
            let training =
                knack(&format!("train --run trained --seed {seed} --workers {}", self.workers));
            is_over.store(true, Relaxed);
            training
        })?;
        let points = curve(&run);
        let last = points.last().context("the run made no update")?;
        let mut figures = figures([
            ("steps", training.number("steps")?),
            ("loop_decisions_per_second", training.number("steps")? / last.seconds),
            ("reward_per_decision", last.reward),
        ]);

        knack(&format!("train --run untrained --seed {seed} --steps 8192 --set learning_rate=0"))?;
        for (run, prefix) in [
            ("trained", ""),
            ("trained --sample-actions", "sampled_"),
            ("untrained --sample-actions", "untrained_sampled_"),
        ] {
            let evaluation = format!(
                "eval --run {run} --episodes 64 --episode-limit 1000 --seed {}",
                1000 + seed
            );
            let score = knack(&evaluation)?;
            let (earned, length) = (score.number("mean_return")?, score.number("mean_length")?);
            figures.insert(format!("{prefix}mean_return"), earned);
            figures.insert(format!("{prefix}fresh_reward_per_decision"), earned / length);
        }
        let Some((target, _)) = self.targets else { return Ok(figures) };
        let reached = points.iter().find(|point| point.reward >= target);
        figures.insert(
            "loop_seconds_to_target".into(),
            reached.map_or(f64::INFINITY, |it| it.seconds),
        );
        figures.insert("steps_to_target".into(), reached.map_or(f64::INFINITY, |it| it.steps));
        if has_peer {
            figures.extend(self.peer(&Export::new(project, None, false)?, target, seed)?);
        }
        Ok(figures)
    }

    fn stop_at_last_target(&self, run: &Path, is_over: &AtomicBool) {
        let Some((_, target)) = self.targets else { return };
        while !is_over.load(Relaxed) {
            if curve(run).last().is_some_and(|point| point.reward >= target) {
                return drop(std::fs::write(run.join("control"), "stop"));
            }
            std::thread::sleep(Duration::from_millis(250));
        }
    }

    fn peer(&self, game: &Export, target: f64, seed: u64) -> Result<Figures> {
        let processes = self.workers;
        let options = format!(
            "--seed {seed} --steps {PEER_STEP_LIMIT} --target {target} --processes {processes}"
        );
        let peer = Outcome::of(python("peer.py")?.arg(game.game()).args(options.split(' ')))?;
        let (seconds, steps) = (peer.number("seconds")?, peer.number("steps")?);
        let if_reached = |value| if peer.json["reached"] == true { value } else { f64::INFINITY };
        Ok(figures([
            ("peer_loop_seconds_to_target", if_reached(seconds)),
            ("peer_steps_to_target", if_reached(steps)),
            ("peer_loop_decisions_per_second", steps / seconds),
        ]))
    }
}

/// Of the run's first behaviour, from the first full window on.
fn curve(run: &Path) -> Vec<Point> {
    let text = std::fs::read_to_string(run.join("metrics.jsonl")).unwrap_or_default();
    let rows: Vec<Value> =
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    // The steps and the sum of the rewards, after each update.
    let (mut sums, mut points) = (vec![(0.0, 0.0)], Vec::new());
    for row in rows.iter().filter(|row| row["behavior"] == rows[0]["behavior"]) {
        let number = |key: &str| row[key].as_f64().unwrap_or(f64::NAN);
        let (steps, (before, sum)) = (number("step"), sums[sums.len() - 1]);
        let sum = sum + (steps - before) * number("rollout/reward_per_step");
        sums.push((steps, sum));
        if let Some((start, earlier)) = sums.iter().rfind(|(start, _)| steps - start >= WINDOW) {
            let reward = (sum - earlier) / (steps - start);
            points.push(Point { steps, seconds: number("time/seconds"), reward });
        }
    }
    points
}
