//! Trains one task until its policy reaches the score. Training stands still while a policy is scored.

use super::tasks::{Measure, Task};
use crate::game::Game;
use crate::process::Process;
use anyhow::{Context, Result};
use knack_data::run_folder::RunFolder;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Shares of a task's limit: where the first look is, and how far apart the snapshots are.
const FIRST_LOOK: u64 = 64;
const SNAPSHOTS: u64 = 256;
/// How much further the next look is, before and after the policy is halfway to the score.
const STRIDES: [f64; 2] = [1.5, 1.2];

#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    pub steps: f64,
    /// Of the training process, from its start.
    pub seconds: f64,
    pub score: f64,
    pub has_passed: bool,
}

impl Look {
    /// Where the line from this look to a later one crosses `score`.
    fn crossing(self, later: Self, score: f64) -> Self {
        let share = ((score - self.score) / (later.score - self.score)).clamp(0.0, 1.0);
        Self {
            steps: self.steps + share * (later.steps - self.steps),
            seconds: self.seconds + share * (later.seconds - self.seconds),
            ..later
        }
    }
}

/// A policy that never passes gets the steps and seconds of the whole run.
pub fn run(task: &Task, (game, scene): (&Game, &str), options: &str, seed: u64) -> Result<Look> {
    let folder = RunFolder::new(game.path("run"));
    let (steps, every) = (task.limit, task.limit / SNAPSHOTS);
    let train = format!(
        "train --run run --seed {seed} --steps {steps} --set snapshot_steps={every} {options}"
    );
    let mut training = Process::start(&mut game.knack_command(scene, &train)?)?;
    let (mut due, mut looks) = (task.limit / FIRST_LOOK, Vec::<Look>::new());
    loop {
        let seconds = training.run_until(|| newest_policies(&folder).0 >= due)?;
        let (steps, policies) = newest_policies(&folder);
        let score = |round: u64| {
            score(task, (game, scene), &policies, 1_000_000 * seed + 2 * looks.len() as u64 + round)
        };
        let mut look = Look { steps: steps as f64, seconds, score: score(0)?, has_passed: false };
        // The first look to pass may be a lucky one, so other episodes have the last word.
        if look.score >= task.score {
            look.score = score(1)?;
            look.has_passed = look.score >= task.score;
        }
        eprint!("{}k {:.3}, ", steps / 1000, look.score);
        if look.has_passed {
            return Ok(looks.last().map_or(look, |last| last.crossing(look, task.score)));
        } else if training.has_ended {
            return training.output().map(|_| look);
        }
        looks.push(look);
        let is_halfway = look.score >= looks[0].score.midpoint(task.score);
        due = (look.steps * STRIDES[usize::from(is_halfway)]) as u64;
    }
}

/// The last snapshot of each behaviour, after the sum of their steps.
fn newest_policies(run: &RunFolder) -> (u64, Vec<PathBuf>) {
    let mut newest = BTreeMap::new();
    for steps in run.snapshots() {
        for policy in run.snapshot(steps).best_policies() {
            newest.insert(policy.file_name().map(ToOwned::to_owned), (steps, policy));
        }
    }
    (newest.values().map(|it| it.0).sum(), newest.into_values().map(|it| it.1).collect())
}

fn score(
    task: &Task,
    (game, scene): (&Game, &str),
    policies: &[PathBuf],
    seed: u64,
) -> Result<f64> {
    let count = task.episodes;
    let key = match task.measure {
        Measure::Return => "mean_return",
        Measure::Success => "success_rate",
        // Rivals ship the best of their pool, and not a snapshot.
        Measure::WinsAgainst(rival) => {
            let options =
                format!("--against run --players {rival} --matches {count} --seed {seed}");
            let table = game.knack(scene, &format!("tournament {options}"))?.json;
            let mut rows = table["players"].as_array().into_iter().flatten();
            let wins =
                rows.find(|row| row["name"] == "run").map(|row| &row["against"][rival]["wins"]);
            return Ok(wins.and_then(|it| it.as_f64()).context("no wins")? / f64::from(count));
        }
    };
    let given: String = policies.iter().map(|it| format!(" --policy {}", it.display())).collect();
    game.knack(scene, &format!("eval {given} --episodes {count} --seed {seed}"))?.number(key)
}
