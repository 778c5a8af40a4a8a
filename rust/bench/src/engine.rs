//! Runs Knack's commands in headless Godot, in a folder that is thrown away.

use crate::figures::Figures;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::TempDir;

const EPISODES: u32 = 200;
const PAIRS: u32 = 200;

pub struct Engine {
    example: &'static str,
    pub seed: u64,
    folder: TempDir,
    is_in_real_time: bool,
}

pub struct Outcome {
    pub json: Value,
    /// Of the whole process, Godot's start included.
    pub seconds: f64,
    /// Resident; 0 on a system that does not tell.
    pub peak_megabytes: f64,
}

impl Outcome {
    /// Runs a program that prints a line of JSON.
    pub fn of(command: &mut Command) -> Result<Self> {
        let started = Instant::now();
        let (text, peak_megabytes) = watch(command)?;
        let json = text
            .lines()
            .rev()
            .find_map(|line| serde_json::from_str(line).ok().filter(Value::is_object));
        let json = json.with_context(|| format!("{command:?} printed no JSON:\n{text}"))?;
        Ok(Self { json, seconds: started.elapsed().as_secs_f64(), peak_megabytes })
    }

    pub fn number(&self, key: &str) -> Result<f64> {
        self.json[key].as_f64().with_context(|| format!("there is no {key} in {}", self.json))
    }

    pub fn figures(&self, prefix: &str, keys: &[&str]) -> Result<Figures> {
        keys.iter().map(|key| Ok((format!("{prefix}{key}"), self.number(key)?))).collect()
    }
}

impl Engine {
    pub fn new(example: &'static str, seed: u64) -> Result<Self> {
        Ok(Self { example, seed, folder: tempfile::tempdir()?, is_in_real_time: false })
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
        Outcome::of(&mut self.command_in(scene, arguments)?)
    }

    /// For the caller to start.
    pub fn knack_command(&self, arguments: &str) -> Result<Command> {
        self.command_in(self.example, &format!("{arguments} --seed {}", self.seed))
    }

    fn command_in(&self, scene: &str, arguments: &str) -> Result<Command> {
        let mut godot = self.command()?;
        godot.arg(format!("res://examples/{}/{scene}.tscn", self.example)).args(["--", "--knack"]);
        godot.args(arguments.split_whitespace()).arg("--json");
        Ok(godot)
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
        Outcome::of(self.command()?.args(arguments))
    }

    /// Headless Godot in the examples' project.
    pub fn command(&self) -> Result<Command> {
        let mut godot = Command::new(variable("GODOT")?);
        godot.args(["--headless", "--path"]).arg(root()?.join("godot_project"));
        if !self.is_in_real_time {
            godot.args(["--fixed-fps", "60"]);
        }
        godot.env("PWD", self.folder.path());
        Ok(godot)
    }
}

/// What a program that succeeds prints.
pub fn output_of(command: &mut Command) -> Result<String> {
    Ok(watch(command)?.0)
}

/// Also gives its peak memory in megabytes.
fn watch(command: &mut Command) -> Result<(String, f64)> {
    let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let (mut child, mut peak) = (command.spawn().with_context(|| format!("{command:?}"))?, 0.0);
    let status = loop {
        peak = megabytes(child.id(), "VmHWM").unwrap_or(peak);
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    };
    let [output, errors] = [&mut output, &mut errors].map(|file| {
        let mut bytes = Vec::new();
        drop(file.rewind().and_then(|()| file.read_to_end(&mut bytes)));
        String::from_utf8_lossy(&bytes).into_owned()
    });
    ensure!(status.success(), "{command:?}:\n{errors}");
    Ok((output, peak))
}

/// A figure of Linux's `/proc/PID/status`.
pub fn megabytes(process: u32, key: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(key))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? * 1024.0 / 1e6)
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

pub fn root() -> Result<PathBuf> {
    variable("KNACK_ROOT")
}
