use knack_data::settings::Settings;
use knack_infer::policy::Policy;
use knack_learn::{checkpoint, trainer::Trainer};
use knack_tests::{Launch, Sandbox};

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

fn mean_return(sandbox: &Sandbox, scene: &str, policies: &str) -> f64 {
    sandbox.knack(scene, &format!("eval {policies} --json")).succeed().json()["mean_return"]
        .as_f64()
        .unwrap()
}

#[test]
fn agents_learn_mixed_masked_actions_on_both_backends_and_not_at_a_rate_of_zero() {
    let sandbox = Sandbox::default();
    let score = |run: &str, options: &str| {
        sandbox
            .knack("aim", &format!("train --run {run} --steps 6000 {QUICK} {options}"))
            .succeed();
        mean_return(&sandbox, "aim", &format!("--run {run}"))
    };
    for seed in 1..=3 {
        assert!(score(&format!("fused{seed}"), &format!("--seed {seed}")) > 0.8);
    }
    assert!(score("stock", "--set backend=ndarray") > 0.8);
    assert!(score("control", "--set learning_rate=0") < 0.65);
}

#[test]
fn behaviors_learn_apart_with_settings_of_their_own() {
    let sandbox = Sandbox::default();
    sandbox.write(
        "my.toml",
        "\u{feff}hidden_size = 16\r\n[behavior.\"mirror/ed\"]\r\nhidden_size = 24\r\n",
    );
    let trained = sandbox
        .knack("aim:two", &format!("train --run r --steps 12000 --config my.toml {QUICK} --json"))
        .succeed();
    assert_eq!(trained.json()["steps"], 12000);
    let hidden_size =
        |file| Policy::from_bytes(&sandbox.read(file)).unwrap().model.trunk.hidden_size;
    assert_eq!(
        [hidden_size("r/default.best.knack"), hidden_size("r/mirror%2Fed.best.knack")],
        [16, 24]
    );
    assert!(mean_return(&sandbox, "aim:two", "--run r") > 0.8);
    let swapped = "--policy mirror/ed=r/default.best.knack default=r/mirror%2Fed.best.knack";
    assert!(mean_return(&sandbox, "aim:two", swapped) < 0.0);
}

#[test]
fn turn_based_players_learn_to_win_and_never_move_out_of_turn() {
    let sandbox = Sandbox::default();
    sandbox
        .knack("nim", &format!("train --run r --steps 20000 {QUICK} --set entropy_bonus=0.02"))
        .succeed();
    let scores = sandbox.knack("nim", "eval --run r --json").succeed().json();
    // From six stones, the first player wins against any defence.
    assert_eq!(scores["behaviors"]["first"]["success_rate"], 1.0);
    assert_eq!(scores["behaviors"]["second"]["success_rate"], 0.0);
}

#[test]
fn the_same_seed_gives_the_same_policy_on_real_physics() {
    let sandbox = Sandbox::default();
    let [first, again, other] = [("a", "1"), ("b", "1"), ("c", "2")].map(|(run, seed)| {
        let arguments = [
            "res://examples/guard/guard.tscn",
            "--",
            "--knack",
            "train",
            "--steps",
            "5000",
            "--run",
            run,
            "--seed",
            seed,
        ];
        sandbox.godot("godot_project").args(arguments).succeed();
        sandbox.read(&format!("{run}/default.last.knack"))
    });
    assert!(first == again && first != other);
}

#[test]
fn a_cut_episode_keeps_its_future_and_a_death_does_not() {
    let sandbox = Sandbox::default();
    let values = |variant: &str| {
        let options = format!("train --run {variant} --steps 30000 {QUICK} --set gamma=0.9");
        sandbox.knack(&format!("steady:{variant}"), &options).succeed();
        let last = sandbox.json_lines(&format!("{variant}/metrics.jsonl")).pop().unwrap();
        assert_eq!(
            (&last["rollout/reward_per_step"], &last["rollout/mean_return"]),
            (&1.0.into(), &5.0.into())
        );
        let bytes = sandbox.read(&format!("{variant}/default.checkpoint"));
        let mut trainer = Trainer::new(checkpoint::peek(&bytes).unwrap().0, Settings::default(), 0);
        checkpoint::restore(&mut trainer, &bytes).unwrap();
        (trainer.learner as Box<dyn std::any::Any>)
            .downcast::<knack_learn::ppo::Ppo>()
            .unwrap()
            .values(&[0.0, 4.0])
    };
    assert!((values("cut")[0] - 10.0).abs() < 0.2);
    let dying = values("dying");
    assert!((dying[0] - 4.095).abs() < 0.1 && (dying[1] - 1.0).abs() < 0.1, "{dying:?}");
}

#[test]
fn a_resumed_run_acts_as_before_and_goes_on_counting() {
    let sandbox = Sandbox::default();
    sandbox.knack("aim", &format!("train --run r --steps 1024 {QUICK}")).succeed();
    let before = ["r/default.last.knack", "r/default.checkpoint"].map(|file| sandbox.read(file));
    sandbox.knack("aim", "train --run r --resume").succeed();
    assert!(
        before == ["r/default.last.knack", "r/default.checkpoint"].map(|file| sandbox.read(file))
    );

    sandbox.knack("aim", "train --run r --resume --steps 2048").succeed();
    let rows = sandbox.json_lines("r/metrics.jsonl");
    assert_eq!(
        rows.iter().map(|row| row["step"].as_u64().unwrap() / 256).collect::<Vec<_>>(),
        [1, 2, 3, 4, 5, 6, 7, 8]
    );
    assert_eq!(
        (&rows[4]["train/updates"], &rows[4]["train/learning_rate"]),
        (&5.0.into(), &0.0015.into())
    );
}

#[test]
fn runs_without_a_name_get_folders_of_their_own_that_godot_ignores() {
    let sandbox = Sandbox::default();
    for options in ["--steps 100", "--steps 200", "--steps 300 --resume"] {
        sandbox.knack("aim", &format!("train {options}")).succeed();
    }
    let steps = |run: &str| {
        Policy::from_bytes(&sandbox.read(&format!("runs/{run}/default.last.knack"))).unwrap().steps
    };
    assert_eq!([steps("aim"), steps("aim-2")], [100, 300]);
    assert!(sandbox.path("runs/aim/.gdignore").exists());
}

#[test]
fn training_stops_at_a_target_score() {
    let sandbox = Sandbox::default();
    let result = sandbox
        .knack("aim", &format!("train --steps 0 --set target_return=0.6 {QUICK} --json"))
        .succeed()
        .json();
    assert_eq!(result["reason"], "target");
    assert!(result["behaviors"]["default"]["recent"]["mean_return"].as_f64().unwrap() >= 0.6);
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_and_the_progress_line_came_before() {
    let sandbox = Sandbox::default();
    let mut training = sandbox
        .knack("aim", &format!("train --run r --steps 1e9 {QUICK} --set autosave_seconds=9999"))
        .start();
    training.wait_until("a progress line", |it| {
        it.output().contains("steps/s | ") && it.output().contains("left | return")
    });
    sandbox.knack("aim", "train --run r --resume").fail_with(&["another run"]);
    training.signal("INT");
    assert!(training.finish().expect(130, &[]).output.contains("--resume"));
    let saved = checkpoint::peek(&sandbox.read("r/default.checkpoint")).unwrap().1.steps;
    assert!(saved > 256 && sandbox.json_lines("r/metrics.jsonl").pop().unwrap()["step"] == saved);
}

#[cfg(unix)]
#[test]
fn ctrl_c_cuts_a_long_update_short() {
    let sandbox = Sandbox::default();
    let options = "train --run r --set rollout_steps=64 --set minibatch_size=1 --set epochs=100000";
    let mut training = sandbox.knack("steady:cut", options).start();
    training.wait_until("the update", |it| it.output().contains("64 decisions"));
    training.signal("TERM");
    training.finish().expect(130, &[]);
    assert!(sandbox.path("r/default.checkpoint").exists());
}

#[test]
fn a_killed_run_resumes_from_its_autosave() {
    let sandbox = Sandbox::default();
    let mut training = sandbox
        .knack("aim", &format!("train --run r --steps 0 {QUICK} --set autosave_seconds=0"))
        .start();
    let saved_steps = || {
        std::fs::read(sandbox.path("r/default.checkpoint"))
            .map_or(0, |bytes| checkpoint::peek(&bytes).unwrap().1.steps)
    };
    training.wait_until("several saves", |_| saved_steps() > 1000);
    drop(training);
    let total = saved_steps() + 256;
    sandbox.knack("aim", &format!("train --run r --resume --steps {total}")).succeed();
    assert_eq!(sandbox.json_lines("r/metrics.jsonl").len() as u64, total / 256);
}

#[test]
fn eval_gives_each_agent_its_share_and_cuts_endless_episodes() {
    let sandbox = Sandbox::default();
    sandbox.knack("steady:uneven", "train --run r --steps 10").succeed();
    let score =
        sandbox.knack("steady:uneven", "eval --run r --episodes 10 --json").succeed().json();
    assert_eq!(
        (&score["episodes"], &score["mean_length"], &score["success_rate"]),
        (&10.into(), &26.0.into(), &0.0.into())
    );
    let endless = sandbox
        .knack("steady:endless", "eval --run r --episodes 2 --episode-limit 70 --json")
        .finish();
    assert_eq!(endless.expect(0, &["was cut at 70"]).json()["mean_return"], 70.0);
}

#[test]
fn a_policy_draws_its_actions_when_a_flag_or_its_settings_say_so() {
    let sandbox = Sandbox::default();
    sandbox.knack("aim", &format!("train --run r --steps 2000 {QUICK}")).succeed();
    let likeliest = mean_return(&sandbox, "aim", "--run r");
    let drawn = mean_return(&sandbox, "aim", "--run r --sample-actions");
    assert!(drawn < likeliest - 0.1, "{drawn} against {likeliest}");
    assert_eq!(mean_return(&sandbox, "aim:sampling", "--run r"), drawn);
}

#[test]
fn agents_that_spawn_and_die_train_and_are_evaluated() {
    let sandbox = Sandbox::default();
    sandbox.knack("aim:mortal", &format!("train --run r --steps 6000 {QUICK}")).succeed();
    assert!(mean_return(&sandbox, "aim:mortal", "--run r") > 0.8);
}

#[cfg(unix)]
#[test]
fn every_command_has_help() {
    for (command, word) in [
        ("train", "learning_rate"),
        ("eval", "--episodes"),
        ("play", "--run"),
        ("install", "PROJECT"),
        ("godot", "GODOT"),
        ("demo", "guard"),
    ] {
        let help = Sandbox::default().script(&[command, "--help"]).succeed().output;
        assert!(help.contains(&format!("Usage: knack {command}")) && help.contains(word), "{help}");
    }
}

#[cfg(unix)]
#[test]
fn the_demo_trains_and_evaluates() {
    let sandbox = Sandbox::default();
    let output = sandbox
        .script(&["demo"])
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .succeed()
        .output;
    assert!(
        output.contains("Finished at 100,000 steps") && output.contains("100 episodes"),
        "{output}"
    );
}
