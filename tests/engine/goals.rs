use knack_tests::{Launch, Sandbox};

const SMALL: &str = "--set hidden_size=32 --set minibatch_size=64 --set warmup_steps=200";

fn success(sandbox: &Sandbox, scene: &str, options: &str) -> f64 {
    sandbox.knack(scene, &format!("eval {options} --json")).succeed().json()["success_rate"]
        .as_f64()
        .unwrap()
}

#[test]
fn goals_are_learned_by_distance_or_by_a_scripted_rule_and_not_without_hindsight() {
    for seed in 1..=3 {
        let sandbox = Sandbox::default();
        let learn = |scene: &str, run: &str, options: &str| {
            sandbox
                .knack(
                    scene,
                    &format!("train --run {run} --steps 10000 --seed {seed} {SMALL}{options}"),
                )
                .succeed();
            success(&sandbox, scene, &format!("--policy {run}/default.last.knack"))
        };
        let rates = [
            learn("seek", "a", ""),
            learn("seek:scripted", "b", ""),
            learn("seek", "c", " --set hindsight_goals=0"),
        ];
        assert!(rates[0] > 0.8 && rates[1] > 0.8 && rates[2] < 0.4, "seed {seed}: {rates:?}");
        assert!(
            success(&sandbox, "seek", "--policy a/default.last.knack --goal-tolerance 0.01") < 0.2
        );
        let last = sandbox.json_lines("a/metrics.jsonl").pop().unwrap();
        assert_eq!(
            (&last["step"], &last["train/gradient_steps"]),
            (&10_000.into(), &2450.0.into())
        );
        assert!(last["rollout/success_rate"].as_f64().unwrap() > 0.5);
    }
}

#[test]
fn demonstrations_or_a_curriculum_do_what_the_sparse_reward_cannot() {
    let (sandbox, sparse) = (Sandbox::default(), format!("{SMALL} --set hindsight_goals=0"));
    let record = "record --manual --library shown --clips 100 --clip-steps 4 --no-pictures";
    sandbox.knack("seek", &format!("{record} --seed 1")).succeed();
    sandbox
        .knack("seek", &format!("train --run a --steps 5000 {sparse} --demonstrations shown"))
        .succeed();
    sandbox.knack("seek", "train --run a --steps 10000 --resume").succeed();
    assert!(success(&sandbox, "seek", "--policy a/default.last.knack") > 0.6);

    sandbox
        .knack("seek", &format!("train --run b --steps 20000 {sparse} --set curriculum=true"))
        .succeed();
    let rows = sandbox.json_lines("b/metrics.jsonl");
    let difficulty: Vec<_> =
        rows.iter().map(|row| row["rollout/difficulty"].as_f64().unwrap()).collect();
    assert!(
        difficulty.is_sorted() && difficulty[0] < 0.3 && difficulty[rows.len() - 1] == 1.0,
        "{difficulty:?}"
    );
    assert!(success(&sandbox, "seek", "--policy b/default.last.knack") > 0.6);
}

#[test]
fn a_goal_that_cannot_be_learned_is_refused_before_training() {
    let sandbox = Sandbox::default();
    for (scene, options, words) in [
        ("seek:unequal", "", &["\"Goal\"", "has 2 values and the desired goal 3"][..]),
        ("seek:zero", "", &["\"Goal\"", "tolerance is 0", "above 0"]),
        ("seek:empty", "", &["\"Goal\"", "desired_goal_node is empty", "_desired_goal()"]),
        ("seek:freed", "", &["\"Goal\"", "desired_goal_node was freed"]),
        ("seek:unlike", "", &["HerGoalEnv is set up differently"]),
        ("seek", " --set algorithm=ppo", &["PPO cannot", "hindsight", "set algorithm"]),
        ("seek", " --set algorithm=dqn", &["DQN", "\"move\" is continuous"]),
        ("seek:scripted", " --set goal_strategy=random", &["random", "_is_goal_reached"]),
        (
            "seek",
            " --steps 0 --set replay_size=1e12",
            &["replay buffer would take", "lower replay_size"],
        ),
        ("seek", " --demonstrations nowhere", &["no clips"]),
    ] {
        sandbox
            .knack(scene, &format!("train --run r{options}"))
            .fail_with(&[words, &["/Agent"]].concat());
        assert!(!sandbox.path("r/default.checkpoint").exists());
    }
}

#[test]
fn a_goal_in_the_observation_is_pointed_out() {
    let output = Sandbox::default().knack("seek:leak", "train --steps 900").succeed().output;
    assert!(output.contains("Value 0 of the observation gives the desired goal away"), "{output}");
}
