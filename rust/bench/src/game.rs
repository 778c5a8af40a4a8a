//! A copy of somebody else's project, with Knack installed in it.

use crate::engine::{self, root, variable};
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
        let game = Self::copy(project)?;
        game.install_knack()?;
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

    pub fn install_knack(&self) -> Result<()> {
        let project = self.project();
        fs::create_dir_all(project.join("addons"))?;
        copy(&engine::project()?.join("addons/knack"), &project.join("addons/knack"))?;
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
        let mut godot = self.godot()?;
        godot.args(["--fixed-fps", "60", &format!("res://{scene}.tscn"), "--", "--knack"]);
        Outcome::of(godot.args(arguments.split_whitespace()).arg("--json"))
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    output_of(Command::new("cp").arg("-RL").arg(from).arg(to)).map(drop)
}
