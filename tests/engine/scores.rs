//! The score of a run is that of the policy that it hands over.

use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox, root};
use serde_json::Value;

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn eval(sandbox: &Sandbox, scene: &str, options: &str) -> f64 {
    let eval = format!("eval --episodes 200 --json {options}");
    number(&sandbox.knack(scene, &eval).succeed().json()["mean_return"])
}

#[test]
fn noise_is_shipped_where_it_helps_and_the_figure_is_what_eval_finds() {
    for seed in 1..=3 {
        for (scene, needs_noise) in [("scored:blind", true), ("scored", false)] {
            let sandbox = Sandbox::default();
            let train = format!("train --run r --steps 12000 --seed {seed} {QUICK} --json");
            let finished = sandbox.knack(scene, &train).succeed();
            let about = &finished.json()["behaviors"]["default"];
            let decisions: f64 = finished.lines_after("decisions: ")[0].parse().unwrap();
            assert!(
                number(&about["evaluation_steps"]) <= 1200.0 && decisions <= 13_200.0,
                "{about}"
            );

            let (figure, found) = (&about["shipped"], eval(&sandbox, scene, "--run r"));
            let [low, high] = [0, 1].map(|end| number(&figure["return_interval"][end]));
            assert_eq!(figure["is_held_out"], true);
            assert!(
                (number(&figure["mean_return"]) - found).abs() < high - low,
                "{found}, {figure}"
            );
            let other = if needs_noise { "--action-noise 0" } else { "--sample-actions" };
            let other = eval(&sandbox, scene, &format!("--run r {other}"));
            assert!(
                found > other + if needs_noise { 8.0 } else { -0.2 },
                "{found} against {other}"
            );
        }
    }
}

#[test]
fn quick_wins_meet_no_target() {
    let train = "train --steps 100000 --set target_success_rate=0.95 --set epochs=1 --json";
    let result = Sandbox::default().knack("lottery", train).succeed().json();
    assert_eq!(result["reason"], "steps");
    let shipped = &result["behaviors"]["default"]["shipped"];
    assert!(shipped["is_held_out"] == true && number(&shipped["episodes"]) > 50.0, "{shipped}");
    assert!((number(&shipped["success_rate"]) - 0.63).abs() < 0.2, "{shipped}");
}

#[test]
fn a_resume_says_that_the_reward_has_changed_and_ranks_by_the_new_one() {
    let sandbox = Sandbox::default();
    for (run, before, has_changed) in [("a", "scored:bonus", true), ("b", "scored", false)] {
        sandbox
            .knack(before, &format!("train --run {run} --steps 1024 --set learning_rate=0"))
            .succeed();
        let resume = format!("train --run {run} --resume --steps 10000 {QUICK}");
        let output = sandbox.knack("scored", &resume).succeed().output;
        assert_eq!(output.contains("The reward or the game has changed"), has_changed, "{output}");
        assert!(eval(&sandbox, "scored", &format!("--run {run}")) > -5.0);
    }
}

#[test]
fn a_resume_goes_on_with_the_reward_model() {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/fixtures/tuned_run_v1"), "tuned");
    let train = "train --run r --reward-model tuned/default.reward --steps 512";
    sandbox.knack("flawed:ruled", train).succeed();
    for run in ["r", "tuned"] {
        let resume = format!("train --run {run} --resume --steps 2048");
        sandbox.knack("flawed:ruled", &resume).succeed();
        let last = sandbox.json_lines(&format!("{run}/metrics.jsonl")).pop().unwrap();
        assert!(last["step"] == 2048 && number(&last["reward_model/spread"]) > 0.0, "{last}");
    }
    std::fs::remove_file(sandbox.path("r/default.reward")).unwrap();
    sandbox.knack("flawed:ruled", "train --run r --resume").fail_with(&["--reward-model"]);
}

#[test]
fn episodes_count_and_teach_though_the_game_takes_control_for_a_while() {
    let sandbox = Sandbox::default();
    let result = sandbox.knack("scored:stunned", "train --run r --steps 2000 --json").succeed();
    let about = &result.json()["behaviors"]["default"];
    for score in [&about["recent"], &about["shipped"]] {
        assert_eq!(
            (&score["mean_length"], &score["channels"]["alive"]),
            (&20.0.into(), &20.0.into())
        );
    }
    // Its 8 decisions are credited with the 17 ticks from the first of them on.
    let row = &sandbox.json_lines("r/metrics.jsonl")[0];
    assert!(number(&row["rollout/reward_per_step"]) > 0.5, "{row}");
}

#[test]
fn no_success_is_told_from_no_notion_of_it_and_an_input_that_never_varied_is_named() {
    let sandbox = Sandbox::default();
    let output = |scene, command| sandbox.knack(scene, command).succeed().output;
    assert!(
        output("lottery:rigged", "train --run a --steps 21000 --set epochs=1")
            .contains(" 0% success")
    );
    assert!(output("lottery:rigged", "eval --run a --episodes 5").contains(" 0% success"));
    let trained = output("scored", "train --run b --steps 600 --set curriculum=true");
    assert!(
        !trained.contains("% success") && trained.contains("curriculum cannot rise"),
        "{trained}"
    );
    assert!(trained.contains("ignores them: value 0 of \"health\"."), "{trained}");
    assert!(!output("scored", "eval --run b --episodes 5").contains("success"));
}

#[test]
fn a_game_with_no_episodes_is_scored_on_stretches_of_play() {
    let sandbox = Sandbox::default();
    let result = sandbox.knack("steady:endless", "train --run r --steps 12000 --json").succeed();
    let shipped = &result.json()["behaviors"]["default"]["shipped"];
    assert!(shipped["cut_episodes"] == shipped["episodes"] && number(&shipped["episodes"]) > 9.0);
    assert_eq!(shipped["mean_return"], shipped["mean_length"]);
    assert_eq!(Policy::from_bytes(&sandbox.read("r/default.best.knack")).unwrap().play.noise, 0.0);
}
