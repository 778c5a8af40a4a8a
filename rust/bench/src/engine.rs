//! Runs Knack's commands in headless Godot, in a folder that is thrown away.

use crate::process::Outcome;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const EPISODES: u32 = 200;
const PAIRS: u32 = 200;

pub struct Engine {
    example: &'static str,
    pub seed: u64,
    godot: PathBuf,
    project: PathBuf,
    scripts: PathBuf,
    folder: TempDir,
    is_in_real_time: bool,
}

impl Engine {
    pub fn new(example: &'static str, seed: u64) -> Result<Self> {
        Self::in_project(&project()?, example, seed)
    }

    /// With the examples and the build of Knack that are in `project`.
    pub fn in_project(project: &Path, example: &'static str, seed: u64) -> Result<Self> {
        Ok(Self {
            example,
            seed,
            godot: variable("GODOT")?,
            project: project.into(),
            scripts: root()?.join("rust/bench/scripts"),
            folder: tempfile::tempdir()?,
            is_in_real_time: false,
        })
    }

    pub fn in_real_time(self) -> Self {
        Self { is_in_real_time: true, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Copies a policy to `runs/`. The examples ship those of seed 1.
    pub fn keep(&self, policy: &str) -> Result<()> {
        std::fs::create_dir_all("runs")?;
        Ok(std::fs::copy(self.path(policy), format!("runs/{}-{}.knack", self.example, self.seed))
            .map(drop)?)
    }

    pub fn shipped_policy(&self) -> String {
        format!("res://examples/{0}/{0}.knack", self.example)
    }

    pub fn judge(&self, taste: &str) -> String {
        format!("--judge res://examples/{}/judges/{taste}.gd", self.example)
    }

    /// A command with this experiment's seed. Relative paths lie in this engine's folder.
    pub fn knack(&self, arguments: &str) -> Result<Outcome> {
        self.knack_in(self.example, &format!("{arguments} --seed {}", self.seed))
    }

    pub fn knack_in(&self, scene: &str, arguments: &str) -> Result<Outcome> {
        Outcome::of(&mut self.command_in(scene, arguments))
    }

    /// For the caller to start.
    pub fn knack_command(&self, arguments: &str) -> Command {
        self.command_in(self.example, &format!("{arguments} --seed {}", self.seed))
    }

    fn command_in(&self, scene: &str, arguments: &str) -> Command {
        let mut godot = self.command();
        godot.arg(format!("res://examples/{}/{scene}.tscn", self.example)).args(["--", "--knack"]);
        godot.args(arguments.split_whitespace()).arg("--json");
        godot
    }

    /// On episodes that training has not seen.
    pub fn evaluate(&self, arguments: &str) -> Result<Outcome> {
        let episodes = format!("--episodes {EPISODES} --seed {}", 1000 + self.seed);
        self.knack_in(self.example, &format!("eval {arguments} {episodes}"))
    }

    pub fn success_rate(&self, policy: &str) -> Result<f64> {
        self.evaluate(&format!("--policy {policy}"))?.number("success_rate")
    }

    /// Of `policy` against the shipped one, on fresh clips, by the rule itself with no mistakes.
    pub fn compare(&self, policy: &str, taste: &str) -> Result<Outcome> {
        let (before, judge, seed) = (self.shipped_policy(), self.judge(taste), 2000 + self.seed);
        let clips = format!("--pairs {PAIRS} --library compared --no-pictures --seed {seed}");
        let compare = format!("compare --before {before} --after {policy} {judge} {clips}");
        self.knack_in(self.example, &compare)
    }

    /// Runs a script of this crate, which ends with a line of JSON.
    pub fn script(&self, name: &str, argument: &str) -> Result<Outcome> {
        Outcome::of(&mut self.script_command(name, argument))
    }

    /// For the caller to start.
    pub fn script_command(&self, name: &str, argument: &str) -> Command {
        let mut godot = self.command();
        godot.arg("--script").arg(self.scripts.join(name)).args(["--", argument]);
        godot
    }

    /// Headless Godot in the examples' project.
    fn command(&self) -> Command {
        let mut godot = Command::new(&self.godot);
        godot.args(["--headless", "--path"]).arg(&self.project);
        if !self.is_in_real_time {
            godot.args(["--fixed-fps", "60"]);
        }
        godot.env("PWD", self.folder.path());
        godot
    }
}

/// One of this crate's Python scripts.
pub fn python(script: &str) -> Result<Command> {
    let mut python = Command::new(variable("KNACK_PYTHON")?);
    python.arg(root()?.join("rust/bench/python").join(script));
    Ok(python)
}

pub fn variable(name: &str) -> Result<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).context("run this through scripts/bench")
}

/// The examples, with the build of Knack that is measured.
pub fn project() -> Result<PathBuf> {
    variable("KNACK_PROJECT")
}

pub fn root() -> Result<PathBuf> {
    variable("KNACK_ROOT")
}
