//! Workers, threads and several ticks in a frame: what they must not change.

use knack_tests::{Launch, Sandbox};

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

#[test]
fn workers_feed_one_learner_and_the_run_can_be_repeated() {
    let sandbox = Sandbox::default();
    let [first, again, alone] = [("a", 3), ("b", 3), ("c", 1)].map(|(run, workers)| {
        let train = format!("train --run {run} --steps 12000 --workers {workers} {QUICK} --json");
        assert_eq!(sandbox.knack("aim:two", &train).succeed().json()["steps"], 12000);
        sandbox.read(&format!("{run}/default.last.knack"))
    });
    assert!(first == again && first != alone);
    let score = sandbox.knack("aim:two", "eval --run a --json").succeed().json();
    assert!(score["mean_return"].as_f64() > Some(0.8), "{score}");

    sandbox.knack("seek", "train --run goals --steps 4000 --workers 2 --set hidden_size=32 --set updates_per_step=0.5").succeed();
    let score = sandbox.knack("seek", "eval --run goals --json").succeed().json();
    assert!(score["success_rate"].as_f64() > Some(0.7), "{score}");
}

#[test]
fn a_long_run_of_a_game_with_physics_gets_workers_unless_they_fail() {
    let sandbox = Sandbox::default();
    let train = |scene, run: &str, options: &str| {
        let quick = "--set epochs=1 --set hidden_size=8";
        sandbox.knack(scene, &format!("train --run {run} --json {options} {quick}")).finish()
    };
    let has_cores = std::thread::available_parallelism().unwrap().get() > 1;
    for (scene, run, options, has_workers) in [
        ("laden", "a", "--steps 64000", has_cores),
        ("laden", "b", "--steps 64000", has_cores),
        ("laden", "short", "--steps 6000", false),
        ("laden", "alone", "--steps 64000 --workers 1", false),
        ("framed", "light", "--steps 64000", false),
    ] {
        let workers = train(scene, run, options).expect(0, &[]).json()["workers"].as_u64();
        assert_eq!(workers > Some(1), has_workers, "{run}");
    }
    assert!(sandbox.read("a/default.last.knack") == sandbox.read("b/default.last.knack"));
    if has_cores {
        let failing = train("laden:worker_crash", "c", "--steps 64000");
        let summary = failing.expect(0, &["goes on with one copy", "was replaced"]).json();
        assert_eq!((&summary["workers"], &summary["steps"]), (&1.into(), &64000.into()));
    }
}

#[test]
fn the_costliest_script_is_named_and_hears_nothing_of_being_timed() {
    let summary =
        Sandbox::default().knack("laden:slow", "train --steps 10000 --json").succeed().json();
    let first = &summary["time"]["costliest"][0];
    assert_eq!((&first["name"], &first["nodes"]), (&"sluggard.gd".into(), &2.into()), "{summary}");
    let words = summary["time"]["costliest_in_words"].as_str().unwrap();
    assert!(words.contains("sluggard.gd (Foe9 and 1 more)") && words.contains("KnackLeaveOut"));
}

#[test]
fn each_copy_of_a_turn_based_game_makes_its_share_of_moves_from_the_curriculums_start() {
    let sandbox = Sandbox::default();
    let train = format!("train --steps 3000 --workers 3 {QUICK} --set curriculum=true");
    sandbox.knack("relay", &train).succeed();
    let files = knack_infer::files::names_in(&sandbox.path("moves"));
    let moves: Vec<_> = files.iter().map(|it| sandbox.read(&format!("moves/{it}")).len()).collect();
    // The first copy also scores the policy, with up to 300 moves.
    assert!(moves.len() == 3 && moves.iter().all(|it| (900..1400).contains(it)), "{moves:?}");
}

#[test]
fn a_worker_that_quits_or_waits_for_a_behavior_of_its_own_is_named_as_such() {
    let sandbox = Sandbox::default();
    let train = "train --steps 0 --workers 2";
    let expected =
        ["since its game calls quit()", "since its game called quit(), and was replaced"];
    sandbox.knack("relay:worker_quits", train).finish().expect(1, &expected);

    let mut run = sandbox.knack("relay:stranger", &format!("{train} --run r")).start();
    run.wait_until("the warning", |run| run.output().contains("behavior \"stranger\""));
    sandbox.write("r/control", "stop");
    run.finish().expect(0, &["stands still"]);
}

#[test]
fn a_workers_fault_and_one_that_cannot_start_end_the_run() {
    let sandbox = Sandbox::default();
    let train = "train --steps 0 --workers 2";
    sandbox.knack("framed:worker_fault", train).fail_with(&["worker 2", "NaN"]);
    sandbox
        .knack("framed:worker_crash", train)
        .finish()
        .expect(1, &["keeps dying", "was replaced"]);
    sandbox
        .knack("aim", &format!("{train} --set advantages=grpo"))
        .fail_with(&["GRPO", "--workers"]);
}

#[test]
fn a_frame_has_one_tick_unless_a_setting_asks_for_more() {
    let sandbox = Sandbox::default();
    let train = |run: &str, options: &str| {
        let train = format!("train --run {run} --steps 2000 {QUICK} --json {options}");
        let summary = sandbox.knack("framed", &train).succeed().json();
        let time = &summary["time"];
        let parts = ["engine", "hooks", "inference", "recording", "waiting"]
            .map(|part| time[part].as_f64());
        assert!(parts.iter().all(Option::is_some) && time["learning"].as_f64() > Some(0.0));
        assert!(time["advice"].as_str().unwrap().contains("sets the pace"));
        (summary["ticks_per_frame"].clone(), sandbox.read(&format!("{run}/default.last.knack")))
    };
    let (ticks, policy) = train("a", "--set learner_threads=1");
    assert_eq!(ticks, 1);
    assert!(train("b", "--set ticks_per_frame=3 --set learner_threads=2") == (3.into(), policy));
}
