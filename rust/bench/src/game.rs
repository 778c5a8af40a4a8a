//! A copy of somebody else's project, with Knack installed in it.

use crate::engine::{self, root, variable};
use crate::figures::Figures;
use crate::process::{Outcome, output_of};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub struct Game(TempDir);

impl Game {
    pub fn copy(project: &Path) -> Result<Self> {
        ensure!(project.join("project.godot").exists(), "{project:?} is no Godot project");
        let game = Self(tempfile::tempdir()?);
        copy(project, &game.project())?;
        for made in [".godot", "addons/knack"] {
            let _ = fs::remove_dir_all(game.project().join(made));
        }
        Ok(game)
    }

    /// Imported, and with `rust/bench/scenes` as `res://bench`.
    pub fn with_knack(project: &Path) -> Result<Self> {
        Self::with_build(project, &engine::project()?)
    }

    /// The same with the addon that the project `build` has.
    pub fn with_build(project: &Path, build: &Path) -> Result<Self> {
        let game = Self::copy(project)?;
        game.install_knack(build)?;
        copy(&root()?.join("rust/bench/scenes"), &game.project().join("bench"))?;
        output_of(game.godot()?.arg("--import"))?;
        Ok(game)
    }

    /// Beside the project.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn project(&self) -> PathBuf {
        self.path("project")
    }

    pub fn install_knack(&self, build: &Path) -> Result<()> {
        let project = self.project();
        fs::create_dir_all(project.join("addons"))?;
        copy(&build.join("addons/knack"), &project.join("addons/knack"))?;
        // Without this list, the first import aborts as it exits.
        fs::create_dir(project.join(".godot"))?;
        let list = project.join(".godot/extension_list.cfg");
        Ok(fs::write(list, "res://addons/knack/knack.gdextension\n")?)
    }

    pub fn godot(&self) -> Result<Command> {
        let mut godot = Command::new(variable("GODOT")?);
        godot.args(["--headless", "--path"]).arg(self.project()).env("PWD", self.0.path());
        Ok(godot)
    }

    /// `arguments` are those of `scripts/set_up.gd`.
    pub fn set_up(&self, arguments: &str) -> Result<()> {
        let mut godot = self.godot()?;
        godot.arg("--script").arg(root()?.join("rust/bench/scripts/set_up.gd")).arg("--");
        Outcome::of(godot.args(arguments.split_whitespace())).map(drop)
    }

    pub fn knack(&self, scene: &str, arguments: &str) -> Result<Outcome> {
        Outcome::of(&mut self.knack_command(scene, arguments)?)
    }

    /// For the caller to start.
    pub fn knack_command(&self, scene: &str, arguments: &str) -> Result<Command> {
        let mut godot = self.godot()?;
        godot.args(["--fixed-fps", "60", &format!("res://{scene}.tscn"), "--", "--knack"]);
        godot.args(arguments.split_whitespace()).arg("--json");
        Ok(godot)
    }

    /// Saves a copy of a scene, in which the first of each text is replaced.
    pub fn edit(&self, scene: &str, copy: &str, changes: &[(&str, &str)]) -> Result<()> {
        let path = |scene: &str| self.project().join(format!("{scene}.tscn"));
        let mut text = fs::read_to_string(path(scene))?;
        for (old, new) in changes {
            ensure!(text.contains(old), "{scene} has no {old:?}");
            text = text.replacen(old, new, 1);
        }
        Ok(fs::write(path(copy), text)?)
    }

    /// Trains the run `PREFIXrun` with these options, and scores it on fresh episodes.
    pub fn learn(
        &self,
        scene: &str,
        (prefix, options): (&str, &str),
        scoring: &str,
        seed: u64,
    ) -> Result<Figures> {
        let training =
            self.knack(scene, &format!("train --run {prefix}run {options} --seed {seed}"))?;
        let score =
            self.knack(scene, &format!("eval --run {prefix}run {scoring} --seed {}", 1000 + seed))?;
        let mut figures = score.figures(prefix, &["mean_return", "success_rate"])?;
        figures.extend(training.figures(prefix, &["steps"])?);
        figures.insert(format!("{prefix}seconds"), training.seconds);
        Ok(figures)
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    output_of(Command::new("cp").arg("-RL").arg(from).arg(to)).map(drop)
}
