//! The examples with the release zip in them, and `trial/trial.gd` as their main scene.

use knack_infer::files::names_in;
use knack_infer::policy::Policy;
use knack_tests::export::write_preset;
use knack_tests::{Finished, Launch, Sandbox, from_script, root};
use serde_json::{Map, Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub const PLAYING: &str = "knack/playing_library=true";
pub const HEADLESS: [&str; 3] = ["--headless", "--fixed-fps", "60"];

pub struct Game {
    pub sandbox: Sandbox,
    pub project: PathBuf,
}

impl Game {
    pub fn new() -> Self {
        let sandbox = Sandbox::default();
        let project = sandbox.path("game");
        for part in ["examples", "shared", "icon.svg"] {
            sandbox.copy_in(&root().join("godot_project").join(part), &format!("game/{part}"));
        }
        sandbox.copy_in(&root().join("tests/platforms/trial"), "game/trial");
        sandbox.command("unzip").args(["-q", &from_script("KNACK_ZIP"), "-d", "game"]).succeed();
        let settings = fs::read_to_string(root().join("godot_project/project.godot")).unwrap();
        let own = "[application]\nrun/main_scene=\"res://trial/trial.tscn\"\n[debug]\ngdscript/warnings/untyped_declaration=0\n";
        sandbox.write("game/project.godot", settings + own);

        let behavior = |name: String| {
            let bytes = fs::read(project.join(format!("examples/{name}/{name}.knack"))).ok()?;
            Some((name, json!(Policy::from_bytes(&bytes).unwrap().behavior)))
        };
        // No example has a list, a grid or an image.
        fs::create_dir(project.join("examples/kinds")).unwrap();
        sandbox.copy_in(
            &root().join("tests/fixtures/kinds_run_v3/default.last.knack"),
            "game/examples/kinds/kinds.knack",
        );
        let behaviors: Map<_, _> =
            names_in(&project.join("examples")).into_iter().filter_map(behavior).collect();
        sandbox.write("game/trial/behaviors.json", json!(behaviors).to_string());
        sandbox.launcher("game", &["--help"]).succeed();
        Self { sandbox, project }
    }

    /// Exports with this machine's Godot. `template` names a variable, and `file` is in the sandbox.
    pub fn export(&self, platform: &str, template: &str, options: &str, file: &str) -> Command {
        write_preset(&self.project, platform, &from_script(template), options);
        let file = self.sandbox.path(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let mut godot = self.sandbox.godot(&self.project);
        godot.args(["--export-release", "Game"]).arg(file);
        godot
    }

    pub fn expect_size(&self, library: &str, megabytes: usize) {
        let size = self.sandbox.read(library).len();
        println!("{library}: {size} bytes");
        assert!(size <= megabytes * 1_000_000);
    }

    /// Holds the trial's `actions` against those of the full library on this machine.
    pub fn expect_same_actions(&self, place: &str, elsewhere: &Finished) {
        let values = |trial: &Finished| -> Vec<f64> {
            let rows = |line| serde_json::from_str::<Vec<Vec<f64>>>(line).unwrap().concat();
            trial.lines_after("actions ").into_iter().flat_map(rows).collect()
        };
        let here = self.sandbox.godot(&self.project).args(["--", "actions"]).succeed();
        let (here, there) = (values(&here), values(elsewhere));
        assert!(here.iter().filter(|value| (0.01..0.99).contains(&value.abs())).count() > 500);
        assert_eq!(here.len(), there.len());
        let largest = here.iter().zip(&there).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        println!("{place}: {} action values differ by at most {largest:e}", here.len());
        assert!(largest <= 1e-5);
    }
}

pub fn report(trial: &Finished, name: &str) -> Value {
    let line = trial.lines_after(&format!("{name} ")).concat();
    serde_json::from_str(&line).unwrap_or_else(|_| panic!("no {name} in:\n{}", trial.output))
}

pub fn expect_good_patrol(place: &str, trial: &Finished) {
    let patrol = report(trial, "patrol");
    println!("{place}: {patrol}");
    let [rounds, successes] = ["rounds", "successes"].map(|key| patrol[key].as_f64().unwrap());
    assert!(rounds >= 100.0 && successes / rounds >= 0.95);
}
