//! Cameras, with a renderer that the command arranges on a machine with no display.

use knack_tests::{Finished, Launch, Sandbox};
use std::process::Command;

const QUICK: &str = "--steps 2048 --set rollout_steps=256 --set minibatch_size=64";

fn without_display(sandbox: &Sandbox, scene: &str, arguments: &str) -> Command {
    let mut command = sandbox.knack(scene, arguments);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

fn run(sandbox: &Sandbox, scene: &str, arguments: &str) -> Finished {
    without_display(sandbox, scene, &format!("{arguments} --json")).succeed()
}

fn success(sandbox: &Sandbox, scene: &str, behavior: &str) -> f64 {
    let eval = format!("eval --policy r/{behavior}.last.knack");
    run(sandbox, scene, &eval).json()["success_rate"].as_f64().unwrap()
}

#[test]
fn a_mark_is_found_in_2d_and_in_3d_and_another_size_is_refused() {
    for (scene, workers) in [("sights:camera_sensor", 2), ("sights:camera_sensor:3d", 1)] {
        let sandbox = Sandbox::default();
        run(&sandbox, scene, &format!("train --run r {QUICK} --workers {workers}"));
        assert!(success(&sandbox, scene, "default") > 0.95, "{scene}");
        for command in ["eval --run r", "train --run r --resume"] {
            let mut wide = without_display(&sandbox, &format!("{scene}:wide"), command);
            wide.fail_with(&["\"eye\" is an image of 16x12", "12x16"]);
        }
    }
}

#[test]
fn a_game_of_godot_rl_agents_learns_from_its_own_viewport() {
    let sandbox = Sandbox::default();
    run(&sandbox, "takeover:image", &format!("train --run r {QUICK}"));
    assert!(success(&sandbox, "takeover:image", "shared_policy") > 0.9);
}

#[test]
fn a_script_s_viewport_is_drawn_for_it_and_an_image_that_is_never_drawn_is_named() {
    let sandbox = Sandbox::default();
    without_display(&sandbox, "sights:viewport", "train --run r").fail_with(&["--render"]);
    for (run_name, variant) in [("r", "viewport"), ("other", "stale")] {
        let output = run(
            &sandbox,
            &format!("sights:{variant}"),
            &format!("train --run {run_name} {QUICK} --render"),
        )
        .output;
        assert_eq!(output.contains("has never changed"), variant == "stale", "{output}");
    }
    let score = run(&sandbox, "sights:viewport", "eval --run r --render").json();
    assert!(score["success_rate"].as_f64() > Some(0.95), "{score}");
}

#[test]
fn the_engine_s_own_options_still_hold_with_the_renderer() {
    let sandbox = Sandbox::default();
    let mut godot = sandbox.godot("tests/project");
    godot.env("VARIANT", "camera_sensor").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    godot.arg("--log-file").arg(sandbox.path("log")).arg("res://scenes/sights.tscn");
    godot.args("-- --knack train --run r --steps 64".split(' ')).succeed();
    assert!(String::from_utf8(sandbox.read("log")).unwrap().contains("Training \"default\""));
}

#[test]
fn with_no_way_to_a_renderer_it_says_how_before_it_trains() {
    let sandbox = Sandbox::default();
    let mut train = without_display(&sandbox, "sights:camera_sensor", "train --run r");
    train.env("PATH", sandbox.path("")).fail_with(&["a camera needs a renderer", "Xvfb"]);
    assert!(!sandbox.path("r/default.checkpoint").exists());
}

#[test]
fn a_camera_that_comes_late_asks_for_the_option_that_mends_it() {
    let (sandbox, scene) = (Sandbox::default(), "sights:camera_sensor:late");
    without_display(&sandbox, scene, "train --run a").fail_with(&["\"Eye\"", "--render"]);
    run(&sandbox, scene, "train --run b --steps 512 --render");
}

#[test]
fn a_camera_sees_its_own_world_and_leaves_notifiers_to_the_screen() {
    let sandbox = Sandbox::default();
    let output = run(&sandbox, "pictures", "eval --baselines idle --episodes 1").output;
    assert!(output.contains("all pictures were checked"), "{output}");
}
