//! The agent that is made of nodes alone, the tiler, and following a run.

use knack_tests::{Launch, Sandbox};
use std::process::Command;

fn first_agent(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.godot("godot_project");
    command
        .args(["res://examples/first_agent/first_agent.tscn", "--", "--knack"])
        .args(arguments.split(' '));
    command
}

#[test]
fn copies_see_only_their_own_world_and_exist_only_in_commands() {
    let sandbox = Sandbox::default();
    let finished = sandbox.knack("tiled", "train --steps 40").succeed();
    assert_eq!(finished.lines_after("sees "), ["[1, 1]", "[2, 2]", "[3, 3]", "[4, 4]", "[5, 5]"]);
    let played = sandbox
        .godot("tests/project")
        .args(["res://scenes/tiled.tscn", "--quit-after", "9"])
        .succeed();
    assert_eq!(played.lines_after("sees "), ["[1, 1]"]);
    sandbox.knack("tiled:too_many", "train").fail_with(&["/root/Tiled/Tiler", "from 1 to 1024"]);
}

#[test]
fn an_agent_with_no_script_learns_and_its_copies_can_be_recorded() {
    let sandbox = Sandbox::default();
    first_agent(&sandbox, "train --run r --steps 30000 --set observation_stack=2").succeed();
    let rows = sandbox.json_lines("r/metrics.jsonl");
    let before = rows.iter().find_map(|row| row["rollout/success_rate"].as_f64()).unwrap();
    let score = first_agent(&sandbox, "eval --run r --json").succeed().json();
    assert!(before < 0.6 && score["success_rate"].as_f64().unwrap() > 0.9, "{before}, {score}");
    let status = &sandbox.json_lines("r/status.json")[0];
    assert_eq!((&status["state"], &status["reason"]), (&"done".into(), &"steps".into()));
    first_agent(&sandbox, "record --run r --clips 20 --clip-steps 5 --library clips").succeed();
    assert!(!knack_core::files::names_in(&sandbox.path("clips/stages")).is_empty());
}

#[test]
fn play_follows_a_run_as_it_saves_newer_policies() {
    let sandbox = Sandbox::default();
    sandbox.knack("aim", "train --run r --steps 2048").succeed();
    let mut playing = sandbox.knack("aim", "play --run r --follow").start();
    playing.wait_until("the first policy", |it| it.output().contains("policy of step 2048"));
    sandbox.knack("aim", "train --run r --resume --steps 4096").succeed();
    playing.wait_until("the next policy", |it| it.output().contains("policy of step 4096"));
}
