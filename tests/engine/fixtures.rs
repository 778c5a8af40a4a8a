//! What an earlier version stored still opens. Add a fixture for each new format version, and
//! never change one.

use knack_infer::distribution::Squash;
use knack_infer::policy::{HeadKind, Policy};
use knack_tests::{Launch, Sandbox, root};

fn with_fixture(name: &str, copy: &str) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/fixtures").join(name), copy);
    sandbox
}

#[test]
fn a_version_1_run_plays_and_resumes() {
    let sandbox = with_fixture("run_v1", "r");
    let score = sandbox.knack("aim", "eval --run r --json").succeed().json();
    assert!(score["mean_return"].as_f64().unwrap() > 0.8);
    let rows = sandbox.json_lines("r/metrics.jsonl");
    sandbox.knack("aim", "train --run r --resume --steps 5120").succeed();
    let resumed = sandbox.json_lines("r/metrics.jsonl");
    assert_eq!((&resumed[..rows.len()], resumed.len()), (&rows[..], rows.len() + 1));
    assert!(resumed[rows.len()]["rollout/mean_return"].as_f64().unwrap() > 0.6);
}

#[test]
fn a_version_1_off_policy_run_resumes_with_its_buffer() {
    let sandbox = with_fixture("goal_run_v1", "r");
    sandbox.knack("seek", "train --run r --resume --steps 3200").succeed();
    let rows = sandbox.json_lines("r/metrics.jsonl");
    let [before, after] =
        [2, 1].map(|back| rows[rows.len() - back]["train/gradient_steps"].as_f64());
    assert_eq!(after, before.map(|steps| steps + 128.0), "it had to warm up again");
    let score = sandbox.knack("seek", "eval --run r --json").succeed().json();
    assert!(score["success_rate"].as_f64().unwrap() > 0.7, "{score}");
}

#[test]
fn a_version_1_tuning_resumes_on_its_library_and_its_reward_model_trains() {
    let sandbox = with_fixture("tuned_run_v1", "r");
    sandbox.copy_in(&root().join("tests/fixtures/library_v1"), "clips");
    let model = "train --run other --reward-model r/default.reward --steps 2048";
    sandbox.knack("flawed:ruled", model).succeed();
    assert!(
        sandbox.json_lines("other/metrics.jsonl")[0]["reward_model/spread"].as_f64() > Some(0.0)
    );
    let tune = "tune --run r --resume --library clips --steps 1536 --clip-steps 4 --json";
    let result = sandbox.knack("flawed:ruled", tune).succeed().json();
    assert_eq!((&result["labels"], &result["steps"]), (&10.into(), &1536.into()));
    let rows = sandbox.json_lines("r/metrics.jsonl");
    assert!(rows[rows.len() - 1]["policy/kl_to_ref"].as_f64() > Some(0.0));
}

#[test]
fn a_version_1_policy_that_was_imported_from_onnx_plays() {
    let sandbox = with_fixture("imported_v1", "r");
    assert_eq!(Policy::from_bytes(&sandbox.read("r/policy.knack")).unwrap().squash, Squash::Clamp);
    let score = sandbox.knack("takeover:older", "eval --policy r/policy.knack --json").succeed();
    assert!(score.json()["mean_return"].as_f64().unwrap() > 2.1);
}

#[test]
fn a_version_2_run_plays_with_its_noise_and_resumes_with_its_scores() {
    let sandbox = with_fixture("run_v2", "r");
    let score = sandbox.knack("scored:blind", "eval --run r --json").succeed().json();
    assert!(score["mean_return"].as_f64() > Some(11.0), "{score}");
    let resumed = sandbox.knack("scored:blind", "train --run r --resume --json").succeed().json();
    let shipped = &resumed["behaviors"]["default"]["shipped"];
    assert_eq!((&shipped["episodes"], &shipped["action_noise"]), (&12.into(), &1.0.into()));
}

#[test]
fn a_version_2_run_of_dqn_resumes_with_the_rows_that_it_carries() {
    let sandbox = with_fixture("dqn_run_v2", "r");
    assert_eq!(
        Policy::from_bytes(&sandbox.read("r/default.best.knack")).unwrap().head,
        HeadKind::Values
    );
    sandbox.knack("scored", "train --run r --resume --steps 1200").succeed();
    let last = sandbox.json_lines("r/metrics.jsonl").pop().unwrap();
    assert!(last["train/gradient_steps"].as_f64() > Some(0.0), "{last}");
}

#[test]
fn a_version_2_reward_model_trains_and_its_policy_has_a_dial() {
    let sandbox = with_fixture("taught_run_v2", "r");
    let moves = |style| {
        let judged = "--judge res://judges/seen.gd --clip-steps 6 --no-pictures --library clips";
        let compare =
            format!("compare --run r {judged} --pairs 1 --episodes 64 --style {style} --json");
        sandbox.knack("tightrope", &compare).succeed().json()["score_after"].as_f64().unwrap()
    };
    assert!(moves(0).abs() < 0.02 && moves(1) > 0.1);
    let train = "train --run other --reward-model r/default.reward --steps 2048";
    sandbox.knack("tightrope", train).succeed();
    assert!(
        sandbox.json_lines("other/metrics.jsonl")[0]["reward_model/weight"].as_f64() > Some(0.0)
    );
}

#[test]
fn a_version_2_policy_that_reads_a_grid_as_plain_values_plays_resumes_and_carries_on() {
    let (sandbox, scene) = (with_fixture("grid_run_v2", "r"), "sights:grid_sensor");
    for (run, train) in
        [("r", ""), ("on", "--start-from r --steps 512"), ("r", "--resume --steps 4608")]
    {
        if !train.is_empty() {
            sandbox.knack(scene, &format!("train --run {run} {train}")).succeed();
        }
        let last = format!("{run}/default.last.knack");
        assert!(Policy::from_bytes(&sandbox.read(&last)).unwrap().model.is_flat());
        let score = sandbox.knack(scene, &format!("eval --policy {last} --json")).succeed().json();
        assert!(score["success_rate"].as_f64() > Some(0.95), "{train}: {score}");
    }
}

#[test]
fn a_version_3_run_with_a_memory_and_every_encoder_plays_and_resumes_with_its_reward_model() {
    let sandbox = with_fixture("kinds_run_v3", "r");
    let score = sandbox.knack("cued:kinds", "eval --run r --json").succeed().json();
    assert!(score["success_rate"].as_f64() > Some(0.9), "{score}");
    let rows = sandbox.json_lines("r/metrics.jsonl");
    let steps = rows[rows.len() - 1]["step"].as_u64().unwrap() + 1024;
    sandbox.knack("cued:kinds", &format!("train --run r --resume --steps {steps}")).succeed();
    let last = sandbox.json_lines("r/metrics.jsonl").pop().unwrap();
    assert!(last["step"] == steps && last["reward_model/weight"].as_f64() > Some(0.0), "{last}");
}

#[test]
fn a_version_1_league_resumes_with_its_pool_and_its_results() {
    let sandbox = with_fixture("league_run_v1", "r");
    let read =
        || serde_json::from_slice::<serde_json::Value>(&sandbox.read("r/league.json")).unwrap();
    let before = read();
    let run =
        sandbox.knack("rivals", "train --run r --resume --steps 9000 --json").succeed().json();
    assert_eq!(run["behaviors"]["default"]["advice"], serde_json::json!([]));
    for key in ["pool", "results"] {
        let count = |league: &serde_json::Value| league[key].as_array().unwrap().len();
        assert!(count(&read()) > count(&before) && count(&before) > 2, "{key}");
    }
}
