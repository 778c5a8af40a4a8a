//! The agent that is made of nodes alone, the tiler, and following a run.

use knack_tests::{Finished, Launch, Sandbox};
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
    // The first episodes to end are the lucky ones, so each agent must have had one.
    let first = rows.iter().find(|row| row["rollout/episodes"].as_f64() >= Some(16.0)).unwrap();
    let before = first["rollout/success_rate"].as_f64().unwrap();
    let score = first_agent(&sandbox, "eval --run r --json").succeed().json();
    assert!(before < 0.6 && score["success_rate"].as_f64().unwrap() > 0.9, "{before}, {score}");
    let status = &sandbox.json_lines("r/status.json")[0];
    assert_eq!((&status["state"], &status["reason"]), (&"done".into(), &"steps".into()));
    first_agent(&sandbox, "record --run r --clips 20 --clip-steps 5 --library clips").succeed();
    assert!(!knack_infer::files::names_in(&sandbox.path("clips/stages")).is_empty());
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

/// The different episodes that the arenas of `reloading.gd` report.
fn episodes_of(finished: &Finished) -> Vec<&str> {
    let mut episodes = finished.lines_after("ended ");
    episodes.sort_unstable();
    episodes.dedup();
    episodes
}

#[test]
fn a_reload_restarts_only_the_arenas_that_ask_for_it() {
    let cases = [("ended", true, 1), ("unended", false, 1), ("same_file", true, 8)];
    for (variant, success, ticks) in cases {
        let scene = format!("reloading:{variant}");
        let arguments = format!("train --steps 150 --set ticks_per_frame={ticks}");
        let finished = Sandbox::default().knack(&scene, &arguments).succeed();
        let wins = ["Arena2", "Arena3"].map(|arena| format!("{arena} 3 {success}"));
        // The first reload cuts the main scene's episode, and a fifth world takes its place.
        let others = ["Arena4 10 false", "Arena5 10 false", "root 3 false"];
        assert_eq!(episodes_of(&finished), [&[&*wins[0], &*wins[1]][..], &others].concat());
        let count =
            |episode| finished.lines_after("ended ").iter().filter(|it| **it == episode).count();
        let counts = wins.each_ref().map(|win| count(win.as_str()));
        assert!(counts[0] > 5 && counts[0].abs_diff(counts[1]) <= 1, "{counts:?}");
        assert_eq!(count("root 3 false"), 1);
    }
}

#[test]
fn a_tiler_warns_of_what_reaches_all_arenas_and_leaves_with_its_scene() {
    let train = |variant| Sandbox::default().knack(variant, "train --steps 60").finish();
    let untraceable = train("reloading:untraceable").expect(0, &["cannot tell for which arena"]);
    assert!(episodes_of(&untraceable).iter().all(|episode| episode.ends_with(" 3 false")));
    let strays = ["Area2D under current_scene", "Area3D under the root"];
    let shared = train("reloading:shared").expect(0, &[strays[0], strays[1], "pauses the tree"]);
    assert!(shared.trouble().iter().all(|line| line.contains("res://scenes/reloading.gd:")));
    let changed = train("reloading:other_file").expect(0, &[]);
    assert_eq!((changed.lines_after("ended ").len(), changed.lines_after("sees ").len()), (4, 5));
}

#[test]
fn a_sensor_gives_the_same_velocity_at_any_speed_up() {
    for ticks in [1, 8] {
        let arguments = format!("train --steps 20 --set ticks_per_frame={ticks}");
        let finished = Sandbox::default().knack("drifting", &arguments).succeed();
        assert_eq!(finished.lines_after("speed "), ["60"]);
    }
}
