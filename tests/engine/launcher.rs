//! The launcher that ships in the addon: `knack.sh`, or on Windows `knack.cmd`.

use knack_tests::{Launch, Sandbox, from_script, root};

/// As the release zip leaves it: never opened, and never imported.
fn new_game() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/game"), "my game");
    sandbox.copy_in(&root().join("addons"), "my game/addons");
    std::fs::remove_file(sandbox.path("my game/main.tscn")).unwrap();
    sandbox
}

#[test]
fn it_imports_and_trains_with_paths_from_the_callers_folder() {
    let sandbox = new_game();
    let train = ["train", "res://walker.tscn", "--run", "a & b", "--set", "rollout_steps=64"];
    let summary = sandbox.launcher("my game", &train).args(["--steps=128", "--json"]).succeed();
    assert_eq!(summary.json()["steps"], 128);
    assert_eq!(sandbox.json_lines("a & b/metrics.jsonl").len(), 2);
    sandbox
        .launcher("my game", &["eval", "res://walker.tscn", "--run", "none"])
        .fail_with(&["none"]);
    for (arguments, word) in
        [(&[][..], "sweep"), (&["play", "--help"], "--follow"), (&["--version"], "knack 0.")]
    {
        assert!(sandbox.launcher("my game", arguments).succeed().output.contains(word));
    }
}

#[test]
fn it_finds_the_godot_that_opened_the_project_and_names_what_is_missing() {
    let sandbox = new_game();
    let says = |code, words: &str, launcher: &mut std::process::Command| {
        let output = launcher.finish().expect(code, &[]).output;
        assert!(output.contains(words), "{output}");
    };
    says(2, "then a scene", &mut sandbox.launcher("my game", &["train", "--steps", "5"]));
    says(1, "cannot find Godot", sandbox.launcher("my game", &["--help"]).env("GODOT", "nowhere"));

    let godot = from_script("GODOT").replace('\\', "/");
    let notes = format!("[editor_metadata]\n\nexecutable_path=\"{godot}\"\n");
    sandbox.write("my game/.godot/editor/project_metadata.cfg", notes);
    says(0, "Commands:", sandbox.launcher("my game", &["--help"]).env_remove("GODOT"));

    std::fs::remove_dir_all(sandbox.path("my game/addons/knack/bin")).unwrap();
    let unloaded = sandbox.launcher("my game", &["train", "res://walker.tscn"]).finish();
    assert!(unloaded.code == Some(1) && unloaded.output.contains("cannot load Knack's library"));
}

#[test]
fn a_script_that_does_not_compile_is_warned_of() {
    let sandbox = new_game();
    sandbox.write("my game/bonus.gd", "extends Node\nvar helper = Unimported.new()\n");
    let walker = String::from_utf8(sandbox.read("my game/walker.tscn")).unwrap();
    let bonus =
        "[node name=\"Bonus\" type=\"Node\" parent=\".\"]\nscript = ExtResource(\"bonus\")\n";
    let script = "\n[ext_resource type=\"Script\" path=\"res://bonus.gd\" id=\"bonus\"]\n";
    sandbox.write("my game/walker.tscn", walker.replacen('\n', script, 1) + bonus);
    let trained =
        sandbox.launcher("my game", &["train", "res://walker.tscn", "--steps", "64"]).finish();
    let is_warning = |line: &&str| line.contains("does not compile") && line.contains("bonus.gd");
    assert!(trained.trouble().iter().any(is_warning), "{}", trained.output);
}
