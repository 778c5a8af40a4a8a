//! Workers, threads and several ticks in a frame: what they must not change.

use knack_tests::{Launch, Running, Sandbox, wait_until};
use std::process::Command;

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

fn children_of(run: &Running) -> Vec<String> {
    let path = format!("/proc/{0}/task/{0}/children", run.id());
    std::fs::read_to_string(path).unwrap_or_default().split_whitespace().map(String::from).collect()
}

/// Of its main thread: such as S for asleep, T for stopped and Z for dead.
fn state_of(process: &str) -> Option<char> {
    let about = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    about.rsplit_once(") ")?.1.chars().next()
}

fn is_alive(process: &str) -> bool {
    state_of(process).is_some_and(|state| state != 'Z')
}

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

    let mut run = sandbox.knack("relay:stranger", train).start();
    run.wait_until("the warning", |run| run.output().contains("behavior \"stranger\""));
    run.signal("INT");
    run.finish().expect(130, &["stands still"]);
}

#[test]
fn a_worker_that_dies_is_replaced_and_none_outlives_a_run_that_is_killed() {
    let sandbox = Sandbox::default();
    let mut run = sandbox.knack("aim", "train --run r --steps 0 --workers 2").start();
    run.wait_until("a checkpoint", |_| sandbox.path("r/default.checkpoint").exists());
    let first = children_of(&run);
    // It dies with a report still unread, so that the run answers into a closed pipe.
    run.signal("STOP");
    run.wait_until("the stop", |run| state_of(&run.id().to_string()) == Some('T'));
    run.wait_until("the worker to run out of orders", |_| state_of(&first[0]) == Some('S'));
    assert!(Command::new("kill").arg("-KILL").args(&first).status().unwrap().success());
    run.wait_until("the worker to die", |_| !is_alive(&first[0]));
    run.signal("CONT");
    run.wait_until("a new worker", |run| run.output().contains("worker 2 died, and was replaced"));
    let rows = || String::from_utf8_lossy(&sandbox.read("r/metrics.jsonl")).lines().count();
    let before = rows();
    run.wait_until("more updates", |_| rows() > before + 3);

    let second = children_of(&run);
    assert!(second.len() == 1 && second != first && is_alive(&second[0]));
    run.signal("KILL");
    wait_until("the worker to end", || !is_alive(&second[0]));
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
