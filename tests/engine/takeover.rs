//! Games written for Godot RL Agents, and its files. The scene checks each call that it gets.

use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox};
use serde_json::{Value, json};
use std::collections::HashSet;

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

fn score(sandbox: &Sandbox, scene: &str, policies: &str) -> Value {
    sandbox.knack(scene, format!("eval --json {policies}").trim()).succeed().json()
}

fn shipped(sandbox: &Sandbox, variant: &str) -> Value {
    let mut game = sandbox.godot("tests/project");
    game.arg("res://scenes/takeover.tscn").env("VARIANT", variant);
    let played = [game.succeed(), game.with_playing_library().succeed()];
    let [full, playing] = played.map(|it| it.lines_after("shipped: ").concat());
    assert_eq!(playing, full);
    serde_json::from_str(&full).unwrap()
}

fn share_right(seen: &Value) -> f64 {
    let actions = seen["actions"].as_array().unwrap();
    actions.iter().filter(|action| action["was_right"] == true).count() as f64
        / actions.len() as f64
}

#[test]
fn each_policy_name_learns_at_the_games_own_pace_and_one_node_plays_them() {
    let sandbox = Sandbox::default();
    sandbox.knack("takeover", &format!("train --run r --steps 16000 {QUICK}")).succeed();
    let behavior = Policy::from_bytes(&sandbox.read("r/mirrored.best.knack")).unwrap().behavior;
    assert_eq!((behavior.decision_period, behavior.tick_rate), (3, 30));
    let first = &sandbox.json_lines("r/metrics.jsonl")[0];
    assert!(first["rollout/reward_per_step"].as_f64() < Some(0.5), "a stale reward was counted");

    let trained = score(&sandbox, "takeover", "--run r");
    assert_eq!(trained["mean_length"], 3.0);
    assert!(trained["mean_return"].as_f64() > Some(2.3), "{trained}");
    assert!(trained["success_rate"].as_f64() > Some(0.85), "{trained}");
    let swapped =
        "--policy mirrored=r/shared_policy.best.knack shared_policy=r/mirrored.best.knack";
    assert!(score(&sandbox, "takeover", swapped)["mean_return"].as_f64() < Some(0.0));

    let seen = shipped(&sandbox, "shipped");
    assert_eq!(seen["modes"], json!([3, false, "human"]));
    assert!(share_right(&seen) > 0.8, "{}", share_right(&seen));
}

#[test]
fn an_older_copy_learns_and_its_model_goes_out_as_onnx_comes_back_and_is_tuned() {
    let sandbox = Sandbox::default();
    let knack = |arguments: &str| sandbox.knack("takeover:older", arguments);
    knack(&format!("train --run r --steps 8000 {QUICK}")).succeed();
    let trained = score(&sandbox, "takeover:older", "--run r")["mean_return"].as_f64().unwrap();
    assert!(trained > 2.3);

    let export = "export --policy r/shared_policy.best.knack --output model.onnx --json";
    assert_eq!(knack(export).succeed().json()["actions"], json!(["side", "aim"]));
    knack(export).fail_with(&["exists already"]);
    knack("eval --policy model.onnx").fail_with(&["ONNX", "import"]);
    knack("import --onnx model.onnx --output back.knack").succeed();
    for (scene, policy) in [("takeover:older", "--policy back.knack"), ("takeover:model", "")] {
        let again = score(&sandbox, scene, policy)["mean_return"].as_f64().unwrap();
        assert!((again - trained).abs() < 1e-4, "{again} against {trained}");
    }
    assert!(share_right(&shipped(&sandbox, "shipped_model")) > 0.8);

    let tune = "tune --run t --library clips --judge res://judges/high.gd --clip-steps 2 --labels 10 --steps 1024 --set rollout_steps=256 --json";
    let tuned = sandbox.knack("takeover:model", tune).succeed().json();
    assert_eq!((&tuned["labels"], &tuned["steps"]), (&10.into(), &1024.into()));
    knack("export --policy t/shared_policy.best.knack --output tuned.onnx")
        .fail_with(&["previous_action"]);
}

#[test]
fn a_missing_model_names_the_export_filter() {
    Sandbox::default().knack("takeover:model", "eval").fail_with(&["model.onnx", "*.onnx.data"]);
}

#[test]
fn a_sync_that_is_not_deterministic_draws_choices_and_nothing_else() {
    let sandbox = Sandbox::default();
    let export = "export --policy r/shared_policy.best.knack --output model.onnx";
    for command in ["train --run r --steps 64", export] {
        sandbox.knack("takeover:older", command).succeed();
    }
    for (variant, sides) in [("shipped_still_model", 1), ("shipped_still_drawn_model", 2)] {
        let seen = shipped(&sandbox, variant);
        let alike = seen["actions"].as_array().unwrap().iter().filter(|it| it["is_first"] == true);
        let kinds = |name| alike.clone().map(|it| &it[name]).collect::<HashSet<_>>().len();
        assert_eq!([kinds("side"), kinds("aim")], [sides, 1], "{variant}");
    }
}

#[test]
fn the_audit_and_the_recorder_see_whole_episodes() {
    let sandbox = Sandbox::default();
    let audit = sandbox.knack("takeover", "audit --steps 0 --output audit").succeed();
    assert!(audit.output.contains("Behavior \"mirrored\""), "{}", audit.output);
    let random = audit.output.lines().find(|line| line.trim().starts_with("random")).unwrap();
    assert_eq!(random.split_whitespace().nth(4), Some("3.0"), "{}", audit.output);

    sandbox.knack("takeover:older", "train --run r --steps 64").succeed();
    let record = "record --run r --library clips --clips 24 --clip-steps 3 --seed 1 --json";
    assert_eq!(sandbox.knack("takeover:older", record).succeed().json()["clips"], 24);
}

#[test]
fn demonstrations_are_imported_once_and_cloned() {
    let sandbox = Sandbox::default();
    let episode = |index: usize| {
        let marks = [0, 1, 2, 3].map(|step| ((4 * index + step) as f64 * 0.37).sin() * 0.8);
        let seen = [0, 1, 2, 3].map(|step| json!([50.0 * marks[step], step == 0, 3]));
        json!([
            seen,
            marks[..3].iter().map(|&mark| json!([u8::from(mark > 0.0), mark])).collect::<Vec<_>>()
        ])
    };
    sandbox.write(
        "demos.json",
        format!("\u{feff}{}\r\n", json!((0..100).map(episode).collect::<Vec<_>>())),
    );
    let knack = |arguments: &str| sandbox.knack("takeover:older", arguments);
    for _ in 0..2 {
        let import = "import --demonstrations demos.json --library clips --json";
        assert_eq!(knack(import).succeed().json()["steps"], 300);
        assert_eq!(std::fs::read_dir(sandbox.path("clips/kept")).unwrap().count(), 100);
    }
    knack("clone --library clips --output clone.knack --set clone_updates=400").succeed();
    let cloned = score(&sandbox, "takeover:older", "--policy clone.knack");
    assert!(cloned["mean_return"].as_f64() > Some(2.5), "{cloned}");
    knack("import --demonstrations demos.json --library clips --action-order sorted")
        .fail_with(&["episode 1", "\"side\""]);
}
