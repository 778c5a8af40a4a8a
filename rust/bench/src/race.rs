//! Trains until the policy, as it ships, reaches a score. Training stands still while it is scored.

use crate::process::{Outcome, Process};
use anyhow::{Context, Result};
use knack_data::run_folder::RunFolder;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Shares of the limit: where the first look is, and how far apart the snapshots are.
const FIRST_LOOK: u64 = 64;
const SNAPSHOTS: u64 = 256;
/// How much further the next look is, before and after the policy is halfway to the score.
const STRIDES: [f64; 2] = [1.5, 1.2];

/// Gives one of Knack's commands on the scene, for the caller to start.
pub type Knack<'a> = &'a dyn Fn(&str) -> Result<Command>;

#[derive(Clone, Copy)]
pub enum Measure {
    Return,
    Success,
    /// The share of matches won against this player of `tournament`.
    WinsAgainst(&'static str),
}

#[derive(Clone, Copy)]
pub struct Race {
    pub measure: Measure,
    pub score: f64,
    /// For each look at a policy.
    pub episodes: u32,
    /// The run's `steps`.
    pub limit: u64,
}

/// Where a training stands.
pub struct Stage {
    pub steps: u64,
    pub seconds: f64,
    pub policies: Vec<PathBuf>,
    pub is_over: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub steps: f64,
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

impl Race {
    /// Knack's relative paths lie in `folder`. The seconds are those of its whole process.
    pub fn run(self, knack: Knack, folder: &Path, options: &str, seed: u64) -> Result<Look> {
        let (run, every) = (RunFolder::new(folder.join("run")), self.limit / SNAPSHOTS);
        let length = format!("--steps {} --set snapshot_steps={every}", self.limit);
        let train = format!("train --run run --seed {seed} {length} {options}");
        let mut training = Process::start(&mut knack(&train)?)?;
        self.follow(knack, seed, |due| {
            let seconds = training.run_until(|| newest_policies(&run).0 >= due)?;
            training.has_ended.then(|| training.output()).transpose()?;
            let (steps, policies) = newest_policies(&run);
            Ok(Stage { steps, seconds, policies, is_over: training.has_ended })
        })
    }

    /// A policy that never passes gets the steps and seconds of the whole run.
    pub fn follow(
        self,
        knack: Knack,
        seed: u64,
        mut train_until: impl FnMut(u64) -> Result<Stage>,
    ) -> Result<Look> {
        let (mut due, mut looks) = (self.limit / FIRST_LOOK, Vec::<Look>::new());
        loop {
            let Stage { steps, seconds, policies, is_over } = train_until(due)?;
            let score = |round: u64| {
                self.score(knack, &policies, 1_000_000 * seed + 2 * looks.len() as u64 + round)
            };
            let mut look =
                Look { steps: steps as f64, seconds, score: score(0)?, has_passed: false };
            // The first look to pass may be a lucky one, so other episodes have the last word.
            if look.score >= self.score {
                look.score = score(1)?;
                look.has_passed = look.score >= self.score;
            }
            eprint!("{}k {:.3}, ", steps / 1000, look.score);
            if look.has_passed {
                return Ok(looks.last().map_or(look, |last| last.crossing(look, self.score)));
            } else if is_over {
                return Ok(look);
            }
            looks.push(look);
            let is_halfway = look.score >= looks[0].score.midpoint(self.score);
            due = (look.steps * STRIDES[usize::from(is_halfway)]) as u64;
        }
    }

    fn score(self, knack: Knack, policies: &[PathBuf], seed: u64) -> Result<f64> {
        let (count, outcome) =
            (self.episodes, |it: String| Outcome::of(&mut knack(&format!("{it} --seed {seed}"))?));
        let key = match self.measure {
            Measure::Return => "mean_return",
            Measure::Success => "success_rate",
            // Rivals ship the best of their pool, and not a snapshot.
            Measure::WinsAgainst(rival) => {
                let table = outcome(format!(
                    "tournament --against run --players {rival} --matches {count}"
                ))?
                .json;
                let mut rows = table["players"].as_array().into_iter().flatten();
                let own = rows.find(|row| row["name"] == "run");
                let wins = own.and_then(|row| row["against"][rival]["wins"].as_f64());
                return Ok(wins.context("the tournament has no such pairing")? / f64::from(count));
            }
        };
        let given: String =
            policies.iter().map(|it| format!(" --policy {}", it.display())).collect();
        outcome(format!("eval {given} --episodes {count}"))?.number(key)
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
