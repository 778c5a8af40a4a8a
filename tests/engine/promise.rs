//! Teaching a taste that conflicts with the task: the tightrope's agent must not move too far right.

use crate::record::library;
use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox};
use serde_json::Value;

const JUDGED: &str = "--judge res://judges/seen.gd --clip-steps 6 --no-pictures";
const TUNE: &str = "tune --policy base/default.best.knack --run r --library clips --steps 40000";

fn with_baseline() -> Sandbox {
    let sandbox = Sandbox::default();
    run(
        &sandbox,
        "tightrope",
        "train --run base --steps 512 --set learning_rate=0 --set action_noise=0",
    );
    sandbox
}

fn run(sandbox: &Sandbox, scene: &str, arguments: &str) -> Value {
    sandbox.knack(scene, &format!("{} --json", arguments.trim_end())).succeed().json()
}

/// The mean move on fresh episodes, and the share of the task that is kept.
fn play(sandbox: &Sandbox, policy: &str) -> (f64, f64) {
    let policies = format!("--before base/default.best.knack --after {policy}");
    let compare =
        format!("compare {policies} {JUDGED} --library compared --pairs 1 --episodes 400 --seed 7");
    let compared = run(sandbox, "tightrope", &compare);
    (compared["score_after"].as_f64().unwrap(), compared["task_kept"].as_f64().unwrap())
}

#[test]
fn the_taste_goes_as_far_as_the_task_allows_and_has_a_dial() {
    let sandbox = with_baseline();
    let result = run(&sandbox, "tightrope", &format!("{TUNE} {JUDGED} --temper mistaken"));
    assert!(result["labels"] == 50 && result["has_pattern"] == true, "{result}");
    assert!(result["task"]["has_conflict"] == true, "{result}");
    let [none, half, whole] = [0.0, 0.5, 1.0]
        .map(|style| play(&sandbox, &format!("r/default.best.knack --style {style}")));
    assert!(
        none.0.abs() < 0.02 && whole.0 > 0.1 && (half.0 - whole.0 / 2.0).abs() < 0.02,
        "{none:?} {half:?} {whole:?}"
    );
    assert!([none, half, whole].iter().all(|(_, kept)| *kept >= 0.95));

    // The control: with no promise, the same labels cost the task.
    let unprotected =
        TUNE.replace("--run r", "--run free") + " --set protect_task=false --set kl_budget=0";
    run(&sandbox, "tightrope", &format!("{unprotected} {JUDGED}"));
    assert!(play(&sandbox, "free/default.best.knack").1 < 0.5);
    let success = |scene, options| {
        run(&sandbox, scene, &format!("eval --run free --episodes 16 {options}"))["success_rate"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(
        [success("tightrope:plain", ""), success("tightrope:plain", "--style 1")],
        [1.0, 0.0]
    );

    run(
        &sandbox,
        "tightrope",
        "dpo --policy base/default.best.knack --library clips --output dpo.knack",
    );
    assert!(play(&sandbox, "dpo.knack").1 >= 0.95);

    // The run remembers its library, and gets steps for its new labels.
    let more = run(&sandbox, "tightrope", &format!("tune --run r --resume --labels 52 {JUDGED}"));
    assert!(more["steps"] == 60_000 && library(&sandbox, "clips").labels().len() == 52, "{more}");
}

#[test]
fn shuffled_labels_leave_the_policy_as_it_was_and_say_so() {
    let sandbox = with_baseline();
    let finished = sandbox
        .knack(
            "tightrope",
            &format!("{TUNE} {JUDGED} --temper shuffled --json").replace(" --steps 40000", ""),
        )
        .succeed();
    assert!(
        finished.json()["reason"] == "no_pattern" && finished.output.contains("found no pattern")
    );
    let [best, baseline] = ["best", "baseline"]
        .map(|kind| Policy::from_bytes(&sandbox.read(&format!("r/default.{kind}.knack"))).unwrap());
    assert_eq!(best.parameters, baseline.parameters);
}

#[test]
fn an_episode_that_a_quick_round_cuts_short_is_left_out_of_the_score() {
    let sandbox = Sandbox::default();
    run(&sandbox, "tightrope:slow", "train --run base --steps 512 --set learning_rate=0");
    let rounds =
        "--labels 30 --set round_labels=1 --set doubt_weak_model=false --set rollout_steps=300";
    let tune = TUNE.replace("40000", "6000");
    run(&sandbox, "tightrope:slow", &format!("{tune} {JUDGED} {rounds} --set score_window=2000"));
    assert_eq!(sandbox.json_lines("r/metrics.jsonl").pop().unwrap()["rollout/mean_length"], 8.0);
}

#[test]
fn a_written_taste_needs_no_labels() {
    let sandbox = with_baseline();
    let result = run(&sandbox, "tightrope", &format!("{TUNE} {JUDGED} --as-reward"));
    let (movement, kept) = play(&sandbox, "r/default.best.knack");
    assert!(result["labels"] == 0 && movement > 0.1 && kept >= 0.95, "{movement} {kept} {result}");
}

#[test]
fn the_takes_of_a_situation_begin_alike_and_a_guess_can_be_struck_out() {
    let sandbox = with_baseline();
    run(
        &sandbox,
        "tightrope",
        "record --run base --takes --library clips --clips 160 --clip-steps 4 --no-pictures --seed 1",
    );
    run(&sandbox, "tightrope", "label --library clips --judge res://judges/seen.gd");
    let clips = library(&sandbox, "clips");
    for label in clips.labels() {
        let [a, b] = [label.a, label.b].map(|id| clips.folder.read_clip(id).unwrap());
        assert!(a.actions != b.actions && (a.observation(0)[0] - b.observation(0)[0]).abs() < 0.05);
    }
    let guess = |options| {
        run(&sandbox, "tightrope", &format!("probe --library clips {options}"))["guesses"][0]["words"].clone()
    };
    let first = guess("");
    assert!(
        first.is_string() && guess("--strike 1") != first && guess("--unstrike") == first,
        "{first}"
    );
    sandbox.knack("tightrope", "probe --library clips --strike 9").fail_with(&["no guess 9"]);
}
