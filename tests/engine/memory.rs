//! The setting `memory`, in each way of training and playing.

use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox};

const QUICK: &str =
    "--set memory=true --set rollout_steps=512 --set minibatch_size=128 --set learning_rate=0.003";

fn success(sandbox: &Sandbox, scene: &str, policy: &str) -> f64 {
    let eval = format!("eval --policy {policy} --episodes 200 --json");
    sandbox.knack(scene, &eval).succeed().json()["success_rate"].as_f64().unwrap()
}

#[test]
fn agents_that_take_turns_and_are_replaced_each_remember_their_own_cue() {
    for seed in 1..=2 {
        let sandbox = Sandbox::default();
        for (run, memory) in [("with", true), ("without", false)] {
            let train = format!(
                "train --run {run} --steps 15000 --seed {seed} {QUICK} --set memory={memory}"
            );
            sandbox.knack("cued:turns", &train).succeed();
            let rate = success(&sandbox, "cued:turns", &format!("{run}/default.last.knack"));
            assert!(if memory { rate > 0.95 } else { rate < 0.65 }, "seed {seed}, {run}: {rate}");
        }
    }
}

#[test]
fn it_learns_with_workers_across_a_resume_and_repeats() {
    let sandbox = Sandbox::default();
    for run in ["a", "b"] {
        sandbox
            .knack("cued", &format!("train --run {run} --steps 5000 --workers 2 {QUICK}"))
            .succeed();
        sandbox
            .knack("cued", &format!("train --run {run} --steps 15000 --workers 2 --resume"))
            .succeed();
    }
    assert_eq!(sandbox.read("a/default.last.knack"), sandbox.read("b/default.last.knack"));
    assert!(success(&sandbox, "cued", "a/default.last.knack") > 0.95);
    sandbox
        .knack("cued", "train --run a --resume --set memory=false")
        .fail_with(&["memory is false here but true in the checkpoint"]);
    sandbox
        .knack("cued", "export --policy a/default.last.knack --output a.onnx")
        .fail_with(&["memory"]);
}

#[test]
fn a_run_that_stalls_says_so_and_goes_on_with_a_memory() {
    let sandbox = Sandbox::default();
    let output =
        sandbox.knack("cued", "train --run flat --steps 110000 --set epochs=2").succeed().output;
    assert!(output.contains("Set memory to true"), "{output}");
    let output = sandbox
        .knack("cued:remembering", "train --run flat --resume --steps 112048")
        .succeed()
        .output;
    assert!(output.contains("does not use the agent's setting memory"), "{output}");
    let train = format!("train --run on --start-from flat --steps 50000 {QUICK}");
    let output = sandbox.knack("cued", &train).succeed().output;
    assert!(output.contains("Added: a memory"), "{output}");
    assert!(success(&sandbox, "cued", "on/default.last.knack") > 0.95);
}

#[test]
fn grpo_learns_with_it_and_other_learners_refuse_it() {
    let sandbox = Sandbox::default();
    sandbox
        .knack("cued:alone", &format!("train --run r --steps 20000 {QUICK} --set advantages=grpo"))
        .succeed();
    assert!(success(&sandbox, "cued:alone", "r/default.last.knack") > 0.95);
    let train = "train --run refused --set memory=true";
    sandbox
        .knack("cued", &format!("{train} --set algorithm=sac"))
        .fail_with(&["memory needs PPO", "sac"]);
    sandbox.knack("seek", train).fail_with(&["memory needs PPO", "HerGoalEnv"]);
}

#[test]
fn a_clone_of_a_script_remembers() {
    let sandbox = Sandbox::default();
    sandbox
        .knack(
            "cued",
            "record --manual --library clips --clips 400 --clip-steps 3 --seed 1 --no-pictures",
        )
        .succeed();
    let clone =
        "clone --library clips --output clone.knack --set memory=true --set clone_updates=600";
    sandbox.knack("cued", clone).succeed();
    assert!(success(&sandbox, "cued", "clone.knack") > 0.95);
}

#[test]
fn a_taste_is_taught_and_the_cue_is_still_remembered_at_every_style() {
    let sandbox = Sandbox::default();
    sandbox.knack("cued", &format!("train --run base --steps 15000 {QUICK}")).succeed();
    let judged = "--judge res://judges/seen.gd --clip-steps 4 --no-pictures";
    let tune = format!(
        "tune --policy base/default.last.knack --run r --library clips {judged} --steps 20000 --set labels=30 --set critic_warmup_steps=1024"
    );
    sandbox.knack("cued", &tune).succeed();
    let compare =
        format!("compare --run r {judged} --library compared --pairs 1 --episodes 64 --json");
    let compared = sandbox.knack("cued", &compare).succeed().json();
    let [before, after] =
        ["score_before", "score_after"].map(|key| compared[key].as_f64().unwrap());
    assert!(after > before + 0.2, "{compared}");
    for style in [0.0, 0.5, 1.0] {
        assert!(success(&sandbox, "cued", &format!("r/default.best.knack --style {style}")) > 0.9);
    }
    let dpo = "dpo --policy base/default.last.knack --library clips --output dpo.knack --set dpo_updates=20";
    sandbox.knack("cued", dpo).succeed();
    assert!(Policy::from_bytes(&sandbox.read("dpo.knack")).unwrap().model.has_memory);
}
