//! Workers and runs that are killed.

use knack_tests::{Launch, Running, Sandbox, wait_until};
use std::process::Command;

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
