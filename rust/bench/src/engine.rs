//! Runs Knack's commands in headless Godot, in a folder that is thrown away.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use tempfile::TempDir;

pub struct Engine {
    scene: String,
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
    pub fn example(name: &str) -> Result<Self> {
        Ok(Self {
            scene: format!("res://examples/{name}/{name}.tscn"),
            folder: tempfile::tempdir()?,
        })
    }

    /// Relative paths in `arguments` lie in this engine's folder.
    pub fn knack(&self, arguments: &str) -> Result<Outcome> {
        let variable = |name| std::env::var_os(name).context("run this through scripts/bench");
        let mut godot = Command::new(variable("GODOT")?);
        godot.args(["--headless", "--fixed-fps", "60", "--path"]);
        godot.arg(PathBuf::from(variable("KNACK_ROOT")?).join("godot_project"));
        godot.args([&self.scene, "--", "--knack"]).args(arguments.split_whitespace()).arg("--json");
        let started = Instant::now();
        let output = godot.env("PWD", self.folder.path()).output()?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(
            output.status.success(),
            "{arguments}:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(Outcome {
            json: serde_json::from_str(text.lines().last().unwrap_or_default())?,
            seconds,
        })
    }
}
