//! A new project, from its install to an exported game.

use knack_tests::export::write_preset;
use knack_tests::{Launch, Sandbox, from_script, root};
use std::fs;
use std::process::Command;

const PLAYING: &str = "knack/playing_library=true";

fn trained_game() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/game"), "my game");
    sandbox.script(&["install", "my game"]).succeed();
    let train = ["train", "res://walker.tscn", "--project", "my game", "--run", "my game/run"];
    sandbox.script(&train).args(["--steps", "5000"]).succeed();
    sandbox.write("my game/walker.knack", sandbox.read("my game/run/default.best.knack"));
    sandbox
}

fn export(sandbox: &Sandbox, folder: &str, options: &str) -> Command {
    let project = sandbox.path("my game");
    write_preset(&project, "Linux", &from_script("GODOT_RELEASE_TEMPLATE"), options);
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    let mut godot = sandbox.godot(project);
    godot.args(["--export-release", "Game"]).arg(sandbox.path(folder).join("game"));
    godot
}

/// Into `out`, with each text in the preset replaced by another.
fn export_with(sandbox: &Sandbox, options: &str, changes: &[(&str, &str)]) -> Command {
    let godot = export(sandbox, "out", options);
    let preset = String::from_utf8(sandbox.read("my game/export_presets.cfg")).unwrap();
    let changed = changes.iter().fold(preset, |preset, (from, to)| preset.replace(from, to));
    sandbox.write("my game/export_presets.cfg", changed);
    godot
}

#[test]
fn an_exported_game_acts_as_its_project_does_with_either_library() {
    let sandbox = trained_game();
    export(&sandbox, "full", "").succeed();
    export(&sandbox, "small", PLAYING).succeed();
    let in_project = sandbox.godot(sandbox.path("my game")).succeed();
    fs::remove_dir_all(sandbox.path("my game")).unwrap();
    let game = |folder: &str| {
        let mut game = sandbox.command(sandbox.path(folder).join("game"));
        game.args(["--headless", "--fixed-fps", "60"]);
        game
    };

    let actions = in_project.lines_after("action ");
    assert!(actions.len() == 50 && actions[0] != actions[1]);
    for folder in ["full", "small"] {
        assert_eq!(game(folder).succeed().lines_after("action "), actions);
    }
    assert!(!String::from_utf8_lossy(&sandbox.read("full/game.pck")).contains("best.knack"));

    assert_eq!(game("full").args(["--", "live"]).succeed().lines_after("stopped "), ["steps 600"]);
    let eval = "-- --knack eval --policy res://walker.knack --episodes 1 --json".split(' ');
    assert_eq!(game("full").args(eval.clone()).succeed().json()["mean_length"], 20.0);
    game("small").args(eval).fail_with(&["playing library"]);

    let library = "libknack_playing.linux.x86_64.so";
    assert_eq!(knack_infer::files::names_in(&sandbox.path("small")), ["game", "game.pck", library]);
    assert!(sandbox.read(&format!("small/{library}")).len() <= 6_000_000);
}

#[test]
fn an_export_with_no_library_fails_and_says_what_to_do() {
    let sandbox = trained_game();
    let fails_with = |options: &str, words: &str| {
        let finished = export(&sandbox, "out", options).finish();
        let is_told = finished.trouble().iter().any(|line| line.contains(words));
        assert!(finished.code == Some(1) && is_told, "{}", finished.output);
    };
    fs::remove_file(sandbox.path("my game/addons/knack/bin/libknack_playing.linux.x86_64.so"))
        .unwrap();
    fails_with(PLAYING, "Install a release zip that has it");

    // The way out that the message names.
    export_with(&sandbox, PLAYING, &[("exclude_filter=\"", "exclude_filter=\"addons/knack/*")])
        .succeed();
}

#[test]
fn an_export_loses_neither_the_addon_nor_a_runs_policy_in_silence() {
    let sandbox = trained_game();
    let scene = String::from_utf8(sandbox.read("my game/main.tscn")).unwrap();
    sandbox.write("my game/main.tscn", scene.replace("walker.knack", "run/default.best.knack"));
    let chosen =
        ("\"all_resources\"", "\"scenes\"\nexport_files=PackedStringArray(\"res://main.tscn\")");
    let refused = export_with(&sandbox, "", &[chosen]).finish();
    assert!(
        refused.code == Some(1) && refused.output.contains("Add addons/knack/*"),
        "{}",
        refused.output
    );

    let included = ("include_filter=\"", "include_filter=\"addons/knack/*");
    for changes in [&[chosen, included][..], &[]] {
        export_with(&sandbox, "", changes).succeed();
        let played = sandbox
            .command(sandbox.path("out/game"))
            .args(["--headless", "--fixed-fps", "60"])
            .succeed();
        assert_eq!(played.lines_after("action ").len(), 50);
        assert!(sandbox.read("out/game.pck").len() < 1_000_000);
    }
}
