//! Runs Knack's commands in headless Godot, in a folder that is thrown away.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use tempfile::TempDir;

const EPISODES: u32 = 200;
const PAIRS: u32 = 200;

pub struct Engine {
    example: &'static str,
    pub seed: u64,
    folder: TempDir,
}

pub struct Outcome {
    pub json: Value,
    /// Of the whole process, Godot's start included.
    pub seconds: f64,
}

impl Outcome {
    pub fn number(&self, key: &str) -> Result<f64> {
        self.json[key].as_f64().with_context(|| format!("there is no {key} in {}", self.json))
    }
}

impl Engine {
    pub fn new(example: &'static str, seed: u64) -> Result<Self> {
        Ok(Self { example, seed, folder: tempfile::tempdir()? })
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
        let scene = format!("res://examples/{}/{scene}.tscn", self.example);
        self.godot(
            [&scene, "--", "--knack"]
                .into_iter()
                .chain(arguments.split_whitespace())
                .chain(["--json"]),
        )
    }

    /// On episodes that training has not seen.
    pub fn evaluate(&self, arguments: &str) -> Result<Outcome> {
        self.knack_in(
            self.example,
            &format!("eval {arguments} --episodes {EPISODES} --seed {}", 1000 + self.seed),
        )
    }

    /// Of `policy` against the shipped one, on fresh clips, by the rule itself with no mistakes.
    pub fn compare(&self, policy: &str, taste: &str) -> Result<Outcome> {
        let (before, judge, seed) = (self.shipped_policy(), self.judge(taste), 2000 + self.seed);
        let clips = format!("--pairs {PAIRS} --library compared --no-pictures --seed {seed}");
        self.knack_in(
            self.example,
            &format!("compare --before {before} --after {policy} {judge} {clips}"),
        )
    }

    /// Runs a script of this crate, which ends with a line of JSON.
    pub fn script(&self, name: &str, argument: &str) -> Result<Outcome> {
        let script = root()?.join("rust/bench/scripts").join(name);
        self.godot(["--script", &script.to_string_lossy(), "--", argument])
    }

    fn godot<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Outcome> {
        let mut godot = Command::new(variable("GODOT")?);
        godot
            .args(["--headless", "--fixed-fps", "60", "--path"])
            .arg(root()?.join("godot_project"));
        let started = Instant::now();
        let output = godot.args(arguments).env("PWD", self.folder.path()).output()?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{godot:?}:\n{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(Outcome {
            json: serde_json::from_str(text.lines().last().unwrap_or_default())?,
            seconds,
        })
    }
}

fn variable(name: &str) -> Result<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).context("run this through scripts/bench")
}

fn root() -> Result<PathBuf> {
    variable("KNACK_ROOT")
}
