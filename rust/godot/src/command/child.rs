//! Runs one of Knack's commands in another process of this game.

use super::renderer::UNSEEN_OPTIONS;
use anyhow::{Context, Result, ensure};
use godot::classes::{Os, ProjectSettings, ResourceLoader};
use godot::prelude::*;
use knack_data::parameters::Parameters;
use knack_infer::files;
use knack_play::engine;
use serde_json::Value;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

const MAX_LOG_BYTES: u64 = 1 << 30;

/// Starts a headless copy of this game, on `scene` or the present one, up to and with `--knack`.
pub fn same_game(engine_options: &[&str], scene: Option<&str>) -> Command {
    let os = Os::singleton();
    let mut command = Command::new(os.get_executable_path().to_string());
    command.args(if engine::is_unseen() { UNSEEN_OPTIONS } else { &["--headless"] });
    command.args(["--fixed-fps", "60"]).args(engine_options);
    // An exported game can start only its main scene.
    if !os.has_feature("template") {
        // Not as an argument, in which Godot would turn `%20` into a space.
        command.current_dir(ProjectSettings::singleton().globalize_path("res://").to_string());
        command.args(["--path", "."]);
        command.args(scene.map(str::to_owned).or_else(engine::current_scene_file));
    }
    let own = os.get_cmdline_user_args().to_vec();
    command.arg("--").args(own.iter().map(GString::to_string).take_while(|it| it != "--knack"));
    command.arg("--knack");
    command
}

pub fn parameter_options(parameters: &Parameters) -> impl Iterator<Item = String> {
    parameters.iter().map(|(name, schedule)| format!("--param={name}={schedule}"))
}

/// For the option `--eval-scene`.
pub fn check_scene(scene: &str) -> Result<()> {
    ensure!(
        !Os::singleton().has_feature("template"),
        "--eval-scene: an exported game has only its main scene"
    );
    ensure!(ResourceLoader::singleton().exists(scene), "--eval-scene: there is no scene {scene}");
    Ok(())
}

/// It is ended when this is dropped.
pub struct ChildCommand {
    process: Child,
    log: PathBuf,
}

impl ChildCommand {
    pub fn start(scene: Option<&str>, arguments: &[OsString], log: PathBuf) -> Result<Self> {
        let output =
            File::create(&log).with_context(|| format!("cannot write {}", log.display()))?;
        let mut command = same_game(&["--no-header"], scene);
        command.args(arguments).arg("--json");
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        Ok(Self { process: command.spawn().context("cannot start another Godot")?, log })
    }

    /// Its JSON report, once it has ended.
    pub fn poll(&mut self) -> Result<Option<Value>> {
        let Some(status) = self.process.try_wait()? else { return Ok(None) };
        let bytes = files::read(&self.log, MAX_LOG_BYTES)?;
        let text = String::from_utf8_lossy(&bytes);
        let cause = text.lines().find_map(|line| line.strip_prefix("Knack: error: "));
        let report = text
            .lines()
            .rev()
            .find_map(|line| serde_json::from_str(line).ok().filter(Value::is_object));
        let failure = || {
            format!(
                "{}; see {}",
                cause.map_or(status.to_string(), str::to_owned),
                self.log.display()
            )
        };
        report.filter(|_| status.success()).with_context(failure).map(Some)
    }

    pub fn wait(&mut self) -> Result<Value> {
        self.process.wait()?;
        self.poll()?.context("it did not end")
    }
}

impl Drop for ChildCommand {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}
