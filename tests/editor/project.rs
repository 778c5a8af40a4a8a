//! A temporary project: a copy of the examples, or an empty one with the release zip in it.

use crate::desktop::Desktop;
use crate::window::Window;
use knack_tests::{Launch, Sandbox, from_script, root};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const GUARD: &str = "res://examples/guard/guard.tscn";
pub const FORAGER: &str = "res://examples/forager/forager.tscn";
pub const NO_AGENT: &str = "res://no_agent.tscn";
/// The virtual screen is drawn in software.
const CHEAP_RENDERING: &str = "[rendering]
anti_aliasing/quality/msaa_3d=0
lights_and_shadows/directional_shadow/size=256
lights_and_shadows/directional_shadow/soft_shadow_filter_quality=0";

const EMPTY_PROJECT: &str = "config_version=5
[rendering]
renderer/rendering_method=\"gl_compatibility\"";

pub struct Project {
    pub sandbox: Sandbox,
    pub folder: PathBuf,
}

impl Project {
    pub fn copy_examples() -> Self {
        let sandbox = Sandbox::default();
        sandbox.copy_in(&root().join("godot_project"), "examples");
        let project = Self { folder: sandbox.path("examples"), sandbox };
        // Whatever was recorded or arranged in the original.
        for leftover in ["knack_library", ".godot/editor"] {
            drop(std::fs::remove_dir_all(project.folder.join(leftover)));
        }
        project
            .write("no_agent.tscn", "[gd_scene format=3]\n[node name=\"Empty\" type=\"Node2D\"]\n");
        project.add_settings(CHEAP_RENDERING);
        project.with_lookout()
    }

    pub fn unzip_addon() -> Self {
        let sandbox = Sandbox::default();
        let project = Self { folder: sandbox.path("my gäme"), sandbox };
        std::fs::create_dir(&project.folder).unwrap();
        project.write("project.godot", EMPTY_PROJECT);
        std::fs::copy(root().join("godot_project/icon.svg"), project.folder.join("icon.svg"))
            .unwrap();
        let zip = from_script("KNACK_ZIP");
        project.sandbox.command("unzip").args(["-q", &zip, "-d"]).arg(&project.folder).succeed();
        project.with_lookout()
    }

    fn with_lookout(self) -> Self {
        let place = self.folder.join("addons/lookout");
        self.sandbox.copy_in(&root().join("tests/editor/lookout"), place.to_str().unwrap());
        self.add_settings(
            "[editor_plugins]\nenabled=PackedStringArray(\"res://addons/lookout/plugin.cfg\")",
        );
        self
    }

    pub fn commands(&self) -> usize {
        commands_on(&self.folder).len()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.join(name), text).unwrap();
    }

    /// The tutorial's scene with no policy, as `level.tscn`.
    pub fn write_untrained_level(&self) {
        let example = root().join("godot_project/examples/first_agent/first_agent.tscn");
        let example = std::fs::read_to_string(example).unwrap();
        let untrained = example.lines().filter(|line| !line.contains("policy"));
        self.write("level.tscn", &untrained.collect::<Vec<_>>().join("\n"));
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap()
    }

    pub fn add_settings(&self, settings: &str) {
        let before = self.read("project.godot");
        self.write("project.godot", &format!("{before}\n{settings}\n"));
    }

    pub fn record(&self, scene: &str, library: &Path) {
        let command =
            [scene, "--", "--knack", "record", "--clips", "14", "--seed", "1", "--library"];
        self.sandbox.godot(&self.folder).args(command).arg(library).succeed();
    }

    /// Returns when the editor has opened the scene and is ready for input.
    pub fn open_editor<'a>(&self, desktop: &'a Desktop, scene: &str) -> Window<'a> {
        self.open_editor_with(self.sandbox.command(from_script("GODOT")), desktop, scene)
    }

    /// `command` starts Godot.
    pub fn open_editor_with<'a>(
        &self,
        mut command: Command,
        desktop: &'a Desktop,
        scene: &str,
    ) -> Window<'a> {
        command.args(["--editor", "--language", "en", "--path"]).arg(&self.folder).arg(scene);
        let editor = Window::open(desktop, command);
        let title = Path::new(scene).file_stem().unwrap().to_str().unwrap();
        editor.area(&format!("Tab {title}"));
        editor.settle();
        editor
    }
}

// A run outlives its editor, so a test that fails would leave it going.
impl Drop for Project {
    fn drop(&mut self) {
        for id in commands_on(&self.folder) {
            drop(Command::new("sh").args(["-c", &format!("kill -KILL {id}")]).status());
        }
    }
}

/// The ids of the commands that are running on the project in `folder`.
pub fn commands_on(folder: &Path) -> Vec<String> {
    let is_ours = |id: &String| {
        let line = std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        // A worker is started in the project's folder, and not told of it.
        let place = std::fs::read_link(format!("/proc/{id}/cwd")).unwrap_or_default();
        let is_here = line.contains(folder.to_str().unwrap()) || place == folder;
        is_here && line.contains("--knack")
    };
    knack_infer::files::names_in(Path::new("/proc")).into_iter().filter(is_ours).collect()
}

pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path, extension));
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Every label that was ever written to the library, those taken back included.
pub fn written_labels(library: &Path) -> Vec<Value> {
    let files = files_in(&library.join("labels"), "jsonl");
    let text: String = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    records.filter(|record| record["choice"].is_string()).collect()
}

pub fn written_choices(library: &Path) -> Vec<String> {
    written_labels(library).iter().map(|label| label["choice"].as_str().unwrap().into()).collect()
}
