//! A release build of a project, which is how Godot RL Agents runs fastest, made from a copy of it.

use crate::engine::{self, variable};
use crate::game::Game;
use crate::process::output_of;
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Export(Game);

impl Export {
    pub fn new(project: &Path, main_scene: Option<&str>, has_knack: bool) -> Result<Self> {
        let export = Self(Game::copy(project)?);
        let copy = export.0.project();
        if let Some(scene) = main_scene {
            let settings = fs::read_to_string(copy.join("project.godot"))?;
            let more = format!("\n[application]\nrun/main_scene=\"{scene}\"\n");
            fs::write(copy.join("project.godot"), settings + &more)?;
        }
        // With scripts as text, Knack can warn of what goes by the wall clock.
        let preset = format!(
            "[preset.0]\nname=\"Linux\"\nplatform=\"Linux\"\nexport_filter=\"all_resources\"\n\
            include_filter=\"\"\nexclude_filter=\"\"\nscript_export_mode=0\n\
            [preset.0.options]\ncustom_template/release={:?}\nbinary_format/architecture=\"x86_64\"\n",
            variable("GODOT_RELEASE_TEMPLATE")?
        );
        fs::write(copy.join("export_presets.cfg"), preset)?;
        if has_knack {
            export.0.install_knack(&engine::project()?)?;
        }
        output_of(export.0.godot()?.arg("--import"))?;
        output_of(export.0.godot()?.args(["--export-release", "Linux"]).arg(export.game()))?;
        Ok(export)
    }

    pub fn of_example(name: &str) -> Result<Self> {
        let scene = format!("res://examples/{name}/{name}.tscn");
        Self::new(&engine::project()?, Some(&scene), true)
    }

    pub fn game(&self) -> PathBuf {
        self.0.path("game.x86_64")
    }

    /// Relative paths in `arguments` lie in `folder`.
    pub fn knack(&self, folder: &Path, arguments: &str) -> Command {
        let mut game = Command::new(self.game());
        game.args(["--headless", "--fixed-fps", "60", "--", "--knack"]);
        game.args(arguments.split_whitespace()).arg("--json").env("PWD", folder);
        game
    }
}
