//! Teaching the steady scene's agent, whose task does not care what it does, to move right.

use crate::record::library;
use knack_data::labels::{Choice, Judge, Label};
use knack_infer::policy::Policy;
use knack_tests::{Finished, Launch, Sandbox};
use serde_json::Value;

const HIGH: &str = "--judge res://judges/high.gd";
const QUICK: &str = "--clip-steps 6 --no-pictures --steps 6000 --set rollout_steps=256 --set critic_warmup_steps=512 \
    --set first_round_labels=20 --set round_labels=10 --set snapshot_steps=2048";

fn with_baseline() -> Sandbox {
    let sandbox = Sandbox::default();
    run(&sandbox, "train --run base --steps 256");
    sandbox
}

fn command(sandbox: &Sandbox, arguments: &str) -> std::process::Command {
    sandbox.knack(
        "steady:endless",
        &arguments
            .replace("BASE", "base/default.best.knack")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
    )
}

fn run(sandbox: &Sandbox, arguments: &str) -> Finished {
    command(sandbox, &format!("{arguments} --json")).succeed()
}

fn win_rate(sandbox: &Sandbox, policies: &str) -> f64 {
    run(
        sandbox,
        &format!(
            "compare {policies} {HIGH} --library compared --clip-steps 6 --no-pictures --pairs 10 --seed 1"
        ),
    )
    .json()["win_rate"]
        .as_f64()
        .unwrap()
}

fn status(sandbox: &Sandbox, run: &str) -> Value {
    std::fs::read(sandbox.path(&format!("{run}/status.json")))
        .map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
}

#[test]
fn every_scripted_judge_goes_round_the_loop_and_teaches_the_taste() {
    let sandbox = with_baseline();
    let baseline = sandbox.read("base/default.best.knack");
    for temper in ["perfect", "stochastic", "mistaken", "skipping", "tying", "myopic"] {
        let result = run(&sandbox, &format!("tune --policy BASE --run {temper} --library {temper}-clips --labels 40 {HIGH} --temper {temper} {QUICK}")).json();
        assert_eq!((&result["labels"], &result["steps"]), (&40.into(), &6000.into()));
        assert_eq!(win_rate(&sandbox, &format!("--run {temper}")), 1.0, "{temper}");
        assert!(
            library(&sandbox, &format!("{temper}-clips"))
                .labels()
                .iter()
                .all(|label| label.judge == Judge::Script && !label.reason.is_empty())
        );
    }
    assert_eq!(win_rate(&sandbox, "--before perfect/default.best.knack --after BASE"), 0.0);
    assert!(sandbox.read("base/default.best.knack") == baseline);
    let last = sandbox.json_lines("perfect/metrics.jsonl").pop().unwrap();
    assert!(
        ["policy/kl_to_ref", "reward_model/spread", "reward_model/mean_reward"]
            .iter()
            .all(|tag| last[tag].is_number()),
        "{last}"
    );

    run(
        &sandbox,
        &format!("tune --policy BASE --run again --library again-clips --labels 40 {HIGH} {QUICK}"),
    );
    assert!(sandbox.read("again/default.last.knack") == sandbox.read("perfect/default.last.knack"));
}

#[test]
fn training_waits_for_a_person_and_can_be_told_to_finish() {
    let sandbox = with_baseline();
    let mut tuning =
        command(&sandbox, &format!("tune --policy BASE --run r --library clips {QUICK} --json"))
            .start();
    let mut answer_round = |steps_before: Option<u64>| {
        let is_new =
            |status: Value| status["state"] == "waiting" && status["steps"].as_u64() > steps_before;
        tuning.wait_until("the wait for labels", |_| is_new(status(&sandbox, "r")));
        let (steps, mut library) =
            (status(&sandbox, "r")["steps"].as_u64(), library(&sandbox, "clips"));
        for (a, b) in library.requested_pairs() {
            let [of_a, of_b] =
                [a, b].map(|id| library.folder.read_clip(id).unwrap().actions.iter().sum::<f32>());
            library
                .add_label(Label::new(
                    a,
                    b,
                    if of_a > of_b { Choice::A } else { Choice::B },
                    "script",
                ))
                .unwrap();
        }
        steps
    };
    let first = answer_round(None);
    let second = answer_round(first);
    assert!(first == Some(0) && second < Some(1000));
    sandbox.write("r/control", "finish");
    let finished = tuning.finish().expect(0, &[]);
    assert!(
        finished.output.contains("Waiting for 20 more labels") && finished.json()["steps"] == 6000
    );
    assert!(
        status(&sandbox, "r")["state"] == "done"
            && library(&sandbox, "clips").requested_pairs().is_empty()
    );
    assert_eq!(win_rate(&sandbox, "--run r"), 1.0);
}

#[test]
fn a_run_rolls_back_to_a_snapshot_and_keeps_what_came_after() {
    let sandbox = with_baseline();
    run(
        &sandbox,
        &format!("tune --policy BASE --run r --library clips --labels 20 {HIGH} {QUICK}"),
    );
    let (snapshot, last) =
        (sandbox.read("r/snapshots/2048/default.last.knack"), sandbox.read("r/default.last.knack"));
    command(&sandbox, "tune --run r --library clips --roll-back 5")
        .fail_with(&["no snapshot at 5", "[2048, 4096]"]);
    let output = run(&sandbox, "tune --run r --library clips --roll-back 2048 --steps 2048").output;
    assert!(sandbox.read("r/default.last.knack") == snapshot);
    let aside =
        output.lines().find_map(|line| line.split_once("What came after is in ")).unwrap().1;
    assert!(sandbox.read(&format!("{aside}/default.last.knack")) == last);
    run(&sandbox, "tune --run r --library clips --resume --steps 3072 --clip-steps 6");
    assert_eq!(Policy::from_bytes(&sandbox.read("r/default.last.knack")).unwrap().steps, 3072);
}

#[test]
fn gaming_is_warned_of_and_can_stop_the_run() {
    let sandbox = with_baseline();
    let options =
        "--set kl_budget=0 --set learning_rate=0.02 --set clip_range=5 --set stop_on_gaming=true";
    let result = run(
        &sandbox,
        &format!("tune --policy BASE --run r --library clips --labels 20 {HIGH} {QUICK} {options}"),
    )
    .json();
    assert!(
        result["reason"] == "gaming"
            && result["warnings"][0].as_str().unwrap().contains("may be gaming"),
        "{result}"
    );
}

#[test]
fn stored_labels_serve_the_probe_dpo_and_any_training() {
    let sandbox = with_baseline();
    run(
        &sandbox,
        "record --run base --library clips --clips 200 --clip-steps 6 --no-pictures --seed 1",
    );
    run(&sandbox, &format!("label --library clips --labels 150 {HIGH}"));
    let probed = run(&sandbox, "probe --library clips --curve --save taste.reward").json();
    let clips = library(&sandbox, "clips");
    let height = |listed: &Value| {
        clips
            .folder
            .read_clip(serde_json::from_value(listed["id"].clone()).unwrap())
            .unwrap()
            .actions
            .iter()
            .sum::<f32>()
    };
    assert!(height(&probed["best"][0]) > 2.0 && height(&probed["worst"][0]) < -2.0);
    assert!(
        probed["accuracy"]["share"].as_f64().unwrap() > 0.8 && probed["curve"][0]["labels"] == 25
    );

    // Only the mark is checked: it need not move a model on which 150 labels agree.
    let top = probed["best"][0]["id"].as_str().unwrap();
    let corrected = run(&sandbox, &format!("probe --library clips --wrong {top}")).json();
    let clips = library(&sandbox, "clips");
    let marks = clips.labels().iter().filter(|it| it.choice == Choice::Wrong);
    assert_eq!(Vec::from_iter(marks.map(|it| it.a.to_string())), [top]);
    assert_eq!(corrected["labels"], 151);

    run(&sandbox, "dpo --policy BASE --library clips --output dpo.knack");
    assert_eq!(win_rate(&sandbox, "--before BASE --after dpo.knack"), 1.0);
    run(
        &sandbox,
        "train --run paid --reward-model taste.reward --steps 3000 --set rollout_steps=256",
    );
    assert_eq!(win_rate(&sandbox, "--before BASE --after paid/default.best.knack"), 1.0);
}

#[test]
fn a_model_answers_later_and_its_agreement_with_people_is_shown() {
    let sandbox = with_baseline();
    run(
        &sandbox,
        "record --run base --library clips --clips 20 --clip-steps 6 --no-pictures --seed 1",
    );
    let mut clips = library(&sandbox, "clips");
    let mut ids: Vec<_> = clips.clips().map(|(id, _)| id).collect();
    ids.sort_by(|a, b| {
        [a, b]
            .map(|id| clips.folder.read_clip(*id).unwrap().action(0)[0])
            .into_iter()
            .reduce(|a, b| a - b)
            .unwrap()
            .total_cmp(&0.0)
    });
    for (pair, choice) in ids.chunks(2).zip([Choice::B, Choice::B, Choice::B, Choice::A]) {
        clips.add_label(Label::new(pair[0], pair[1], choice, "script")).unwrap();
    }
    let model = "--judge res://judges/slow_model.gd";
    let checked = run(&sandbox, &format!("label --library clips --check {model}")).json();
    assert_eq!((&checked["judge_pairs"], &checked["judge_agreement"]), (&4.into(), &0.75.into()));
    assert_eq!(library(&sandbox, "clips").labels().len(), 4, "the check stored labels");

    run(
        &sandbox,
        &format!("tune --policy BASE --run r --library more --labels 30 {model} {QUICK}"),
    );
    let compared = run(
        &sandbox,
        &format!(
            "compare --run r --library more --clip-steps 6 --no-pictures --pairs 9 --seed 1 {model}"
        ),
    )
    .json();
    assert!(library(&sandbox, "more").labels().iter().all(|label| label.judge == Judge::Model));
    assert!(compared["win_rate"] == 1.0 && compared["low"].as_f64().unwrap() < 0.75);
}

#[test]
fn a_persons_play_is_cloned_and_training_goes_on_from_the_clone() {
    let sandbox = Sandbox::default();
    let aim = |arguments: &str| sandbox.knack("aim", &format!("{arguments} --json"));
    let score = |policy: &str| {
        aim(&format!("eval --policy {policy}")).succeed().json()["mean_return"].as_f64().unwrap()
    };
    aim("record --manual --library shown --clips 20 --clip-steps 1 --no-pictures --seed 2")
        .succeed();
    aim("clone --library shown --output clone.knack").fail_with(&["20 decisions", "record more"]);
    aim("record --manual --library shown --clips 300 --clip-steps 1 --no-pictures --seed 1")
        .succeed();
    aim("clone --library shown --output clone.knack").succeed();
    aim("clone --library shown --output clone.knack").fail_with(&["exists already"]);
    aim("dpo --library shown --demonstrations --policy clone.knack --output dpo.knack").succeed();
    aim("train --run r --start-from clone.knack --steps 10240").succeed();
    assert!(
        ["clone.knack", "dpo.knack", "r/default.last.knack"]
            .iter()
            .all(|policy| score(policy) > 0.75)
    );
    assert!(score("clone.knack --observation-noise 3") < 0.5);
}

#[test]
fn what_cannot_teach_gets_advice() {
    let sandbox = with_baseline();
    let refused = |arguments: &str, words: &[&str]| {
        drop(command(&sandbox, arguments).env("VERDICT", "tie").fail_with(words))
    };
    refused("probe --library clips", &["no clips", "record"]);
    run(
        &sandbox,
        "record --run base --library clips --clips 20 --clip-steps 6 --no-pictures --seed 1",
    );
    refused("probe --library clips", &["no labels", "compare"]);
    refused("dpo --library clips --output new.knack", &["no policy to start from", "--policy"]);
    refused("tune --library clips --run r", &["no policy to start from"]);
    refused("dpo --policy BASE --library clips --output BASE", &["exists already"]);
    refused("tune --policy BASE --library clips --run base", &["holds a run"]);
    refused("label --library clips --judge res://nowhere.gd", &["nowhere.gd", "no such script"]);
    refused("label --library clips --judge res://scenes/aim.gd", &["must extend KnackJudge"]);
    let undecided = "--judge res://judges/undecided.gd";
    refused(
        &format!("tune --policy BASE --run r --library clips --labels 30 {undecided} {QUICK}"),
        &["every label is a tie"],
    );
    command(&sandbox, &format!("label --library clips {undecided}"))
        .env("VERDICT", "maybe")
        .fail_with(&["give_verdict", "maybe"]);

    run(&sandbox, &format!("label --library clips --labels 38 {HIGH}"));
    assert!(
        run(&sandbox, "probe --library clips").output.contains("too few labels to hold some out")
    );
    sandbox.knack("aim", "train --run other --steps 10").succeed();
    refused(
        "dpo --policy other/default.best.knack --library clips --output new.knack",
        &["cannot be used", "action"],
    );
}
