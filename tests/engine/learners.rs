use knack_tests::{Launch, Sandbox};

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

fn success(sandbox: &Sandbox, scene: &str, run: &str) -> f64 {
    let eval = format!("eval --policy {run}/default.last.knack --json");
    sandbox.knack(scene, &eval).succeed().json()["success_rate"].as_f64().unwrap()
}

#[test]
fn a_constant_input_has_no_effect_in_play_and_a_faint_one_is_learned() {
    for seed in 1..=2 {
        let sandbox = Sandbox::default();
        for (run, trained, played) in
            [("a", "lamps", "lamps:drained"), ("b", "lamps:faint", "lamps:faint")]
        {
            sandbox
                .knack(trained, &format!("train --run {run} --steps 4096 --seed {seed} {QUICK}"))
                .succeed();
            assert!(success(&sandbox, played, run) > 0.95, "{played}, seed {seed}");
        }
        // The lamps do have an effect: in another unit they cannot be told apart.
        assert!(success(&sandbox, "lamps:faint", "a") < 0.6);
    }
}

#[test]
fn dqn_learns_from_runs_that_are_each_shorter_than_its_warm_up() {
    let sandbox = Sandbox::default();
    let first = "train --run r --steps 500 --set algorithm=dqn --set minibatch_size=64";
    let output = sandbox.knack("lamps", first).succeed().output;
    assert!(output.contains("will not change in these 500 steps"), "{output}");
    for steps in [1000, 1500, 2000] {
        let output = sandbox
            .knack("lamps", &format!("train --run r --resume --steps {steps}"))
            .succeed()
            .output;
        assert_eq!(output.contains("will not change"), steps == 1000, "{output}");
    }
    assert_eq!(
        sandbox.json_lines("r/metrics.jsonl").pop().unwrap()["train/gradient_steps"],
        1000.0
    );
    assert!(success(&sandbox, "lamps", "r") > 0.95);
}

#[test]
fn a_starting_policy_keeps_its_network_and_its_kind_of_head_and_says_so() {
    let sandbox = Sandbox::default();
    sandbox.knack("lamps", "train --run a --steps 64 --set algorithm=dqn").succeed();
    let train = "train --run b --steps 64 --start-from a/default.last.knack";
    sandbox
        .knack("lamps", &format!("{train} --set hidden_size=16"))
        .fail_with(&["hidden_size is 16 here but 64 in the starting policy"]);
    sandbox
        .knack("lamps", &format!("{train} --set algorithm=ppo"))
        .fail_with(&["trained by DQN", "set algorithm to dqn"]);
    let output = sandbox.knack("lamps:narrow", train).succeed().output;
    assert!(output.contains("hidden_size is 8 here but 64"), "{output}");
}
