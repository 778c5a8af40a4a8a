use knack_tests::{Launch, Sandbox, from_script, root};

#[test]
fn each_example_plays_well_with_the_policy_that_it_ships() {
    for (name, key, least) in [
        ("cartpole", "mean_return", 475.0),
        ("pendulum", "mean_return", -190.0),
        ("guard", "success_rate", 0.95),
        ("forager", "success_rate", 0.9),
        ("first_agent", "success_rate", 0.9),
        ("shortcut", "lawful_success_rate", 0.9),
        ("reach", "success_rate", 0.85),
        ("bit_flip", "success_rate", 0.8),
        ("push", "success_rate", 0.8),
        ("pick_and_place", "success_rate", 0.7),
        ("slide", "success_rate", 0.5),
        ("door", "success_rate", 1.0),
    ] {
        let scene = format!("res://examples/{name}/{name}.tscn");
        let score = Sandbox::default()
            .godot("godot_project")
            .args([&scene, "--", "--knack", "eval", "--json"])
            .succeed()
            .json();
        assert!(score[key].as_f64().unwrap() >= least, "{name}: {score}");
    }
}

#[test]
fn a_new_project_is_installed_trained_and_exported_and_acts_the_same() {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/game"), "my game");
    let preset = String::from_utf8(sandbox.read("my game/export_presets.cfg")).unwrap();
    sandbox.write(
        "my game/export_presets.cfg",
        preset.replace("TEMPLATE", &from_script("GODOT_RELEASE_TEMPLATE")),
    );
    sandbox.script(&["install", "my game"]).succeed();
    sandbox
        .script(&[
            "train",
            "res://walker.tscn",
            "--project",
            "my game",
            "--run",
            "my game/run",
            "--steps",
            "5000",
        ])
        .succeed();
    sandbox.write("my game/walker.knack", sandbox.read("my game/run/default.best.knack"));

    let project = sandbox.path("my game");
    std::fs::create_dir(sandbox.path("out")).unwrap();
    sandbox
        .godot(&project)
        .arg("--export-release")
        .arg("Linux")
        .arg(sandbox.path("out/game"))
        .succeed();
    let in_project = sandbox.godot(&project).succeed();
    std::fs::remove_dir_all(&project).unwrap();
    let exported = || {
        let mut game = sandbox.command(sandbox.path("out/game"));
        game.args(["--headless", "--fixed-fps", "60"]);
        game
    };

    let actions = in_project.lines_after("action ");
    assert!(actions.len() == 50 && actions[0] != actions[1]);
    assert_eq!(exported().succeed().lines_after("action "), actions);
    assert!(!String::from_utf8_lossy(&sandbox.read("out/game.pck")).contains("best.knack"));

    assert_eq!(exported().args(["--", "live"]).succeed().lines_after("stopped "), ["steps 600"]);
    let score = exported()
        .args([
            "--",
            "--knack",
            "eval",
            "--policy",
            "res://walker.knack",
            "--episodes",
            "1",
            "--json",
        ])
        .succeed()
        .json();
    assert_eq!(score["mean_length"], 20.0);
}
