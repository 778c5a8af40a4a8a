//! Snapshots, other scenes, sweeps, the skill dial, and the strict mode.

use knack_data::run_folder::RunFolder;
use knack_tests::{Launch, Sandbox, wait_until};
use serde_json::Value;

fn returns(report: &Value) -> Vec<f64> {
    report["players"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["mean_return"].as_f64().unwrap())
        .collect()
}

#[test]
fn a_strict_evaluation_fails_on_a_threshold_and_on_any_script_error() {
    let sandbox = Sandbox::default();
    sandbox.knack("pellets", "train --run r --steps 4000").succeed();
    let eval = |scene, options: &str| {
        sandbox.knack(scene, &format!("eval --run r --episodes 5 --json {options}")).finish()
    };
    assert_eq!(eval("pellets", "--min-return 1").expect(0, &[]).json()["playtest"]["passed"], true);

    let missed = eval("pellets:far", "--min-return 2.5 --output missed").expect(1, &[]).json();
    assert!(missed["playtest"]["reasons"][0].to_string().contains("below 2.5"));
    let failures = missed["playtest"]["failures"].as_array().unwrap();
    assert!(failures.len() == 5 && failures.iter().all(|it| it["clip"].is_string()));
    assert_eq!(String::from_utf8(sandbox.read("missed/episodes.csv")).unwrap().lines().count(), 6);

    eval("pellets:faulty", "--seed=1").expect(0, &["SCRIPT ERROR"]);
    let broken = eval("pellets:faulty", "--strict").expect(1, &["SCRIPT ERROR"]).json();
    assert!(broken["playtest"]["failures"][0]["failure"].to_string().contains("pellets_walker.gd"));
}

#[test]
fn the_seed_of_a_failure_repeats_its_episode() {
    let sandbox = Sandbox::default();
    sandbox.knack("station", "train --run r --steps 600").succeed();
    let failures = |options: &str| {
        let arguments = format!("eval --run r --min-return 0 --no-pictures --json {options}");
        sandbox.knack("station", &arguments).finish().expect(1, &[]).json()["playtest"]["failures"]
            .take()
    };
    let all = failures("--episodes 4");
    assert_ne!(all[2]["channels"], all[3]["channels"], "{all}");
    assert_eq!(failures(&format!("--episodes 1 --seed {}", all[3]["seed"]))[0], all[3]);
}

#[test]
fn a_run_keeps_snapshots_and_is_scored_on_another_scene() {
    let sandbox = Sandbox::default();
    let arguments = "train --run r --steps 4096 --set snapshot_steps=2048 --eval-scene res://scenes/station.tscn --json";
    let trained = sandbox.knack("station", arguments).succeed().json();
    assert!(trained["eval_scene"]["mean_return"].as_f64().unwrap() < 0.0);
    let scores =
        sandbox.knack("station", "eval --run r --snapshots --episodes 4 --json").succeed().json();
    assert!(
        returns(&scores).len() >= 2
            && scores["players"][1]["player"].to_string().contains("step 2,")
    );
    sandbox.knack("station", "train --eval-scene res://missing.tscn").fail_with(&["missing.tscn"]);
}

#[test]
fn a_run_keeps_its_folder_locked_until_its_status_says_how_it_ended() {
    let sandbox = Sandbox::default();
    let arguments = "train --run r --steps 4096 --eval-scene res://scenes/station.tscn";
    let folder = RunFolder::new(sandbox.path("r"));
    let training = sandbox.knack("station", arguments).start();
    wait_until("a status", || sandbox.path("r/status.json").exists());
    wait_until("the folder to be free", || !folder.is_locked());
    assert_eq!(sandbox.json_lines("r/status.json")[0]["state"], "done");
    training.finish().expect(0, &[]);
}

#[test]
fn a_sweep_gives_each_variant_an_interval_over_its_seeds() {
    let sandbox = Sandbox::default();
    let arguments =
        "sweep --seeds 2 --steps 600 --episodes 5 --vary param:toll=0,100 --output s --json";
    let report = sandbox.knack("station", arguments).succeed().json();
    let [free, dear] = [0, 1].map(|at| &report["results"][at]["return"]);
    assert!(free["mean"].as_f64().unwrap() > -50.0 && dear["mean"].as_f64().unwrap() < -300.0);
    assert!(free["each"][0] != free["each"][1] && free["interval"].is_array());
    sandbox.knack("station", arguments).fail_with(&["not empty"]);
    sandbox.knack("station", "sweep --vary gama=0.9,0.99").fail_with(&["gamma"]);
    sandbox.knack("station", "sweep --vary param:tol=1,2").fail_with(&["\"toll\""]);
}

#[test]
fn less_skill_gives_a_lower_score() {
    let scene = ["res://examples/shortcut/shortcut.tscn", "--", "--knack"];
    let sandbox = Sandbox::default();
    let mut eval = sandbox.godot("godot_project");
    eval.args(scene)
        .args("eval --skill 1,0.5,0 --baselines random --episodes 64 --json".split(' '));
    let earned = returns(&eval.succeed().json());
    assert!(earned[..3].is_sorted_by(|a, b| a > b) && earned[1] > earned[3], "{earned:?}");
}
