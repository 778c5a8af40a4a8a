//! What the machine and the game can do to a run. `scripts/bench faults` adds hard kills.

#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod workers;

use knack_learn::checkpoint;
use knack_tests::{Launch, Running, Sandbox, wait_until};
use std::fs;
use std::path::Path;

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64 --set learning_rate=0.003";

fn saved_steps(sandbox: &Sandbox, run: &str) -> u64 {
    let bytes = fs::read(sandbox.path(run).join("default.checkpoint"));
    bytes.map_or(0, |bytes| checkpoint::peek(&bytes).unwrap().1.steps)
}

#[test]
fn of_runs_that_start_at_once_on_one_folder_only_one_gets_it() {
    let sandbox = Sandbox::default();
    let train = format!("train --run r --steps 0 {QUICK} --set autosave_seconds=0");
    let mut runs = [(); 3].map(|()| sandbox.knack("aim", &train).start());
    let is_refused = |run: &Running| run.output().contains("another run");
    wait_until("two refusals and a save", || {
        runs.iter().filter(|run| is_refused(run)).count() == 2 && saved_steps(&sandbox, "r") > 0
    });
    runs.sort_by_key(is_refused);
    let [winner, losers @ ..] = runs;
    for loser in losers {
        loser.finish().expect(1, &["another run"]);
    }
    sandbox.write("r/control", "stop");
    winner.finish().expect(0, &[]);
    assert_eq!(
        sandbox.json_lines("r/metrics.jsonl").len() as u64,
        saved_steps(&sandbox, "r") / 256
    );
}

#[test]
fn training_goes_on_after_a_pause_and_in_another_scene() {
    for variant in ["pause", "change"] {
        let train = format!("train --steps 4000 {QUICK} --json");
        let summary =
            Sandbox::default().knack(&format!("framed:{variant}"), &train).succeed().json();
        assert_eq!(summary["steps"], 4000);
        assert!(summary["behaviors"]["default"]["recent"]["mean_return"].as_f64() > Some(0.3));
    }
}

#[test]
fn a_path_that_godot_unescapes_is_found_as_it_was_typed() {
    let sandbox = Sandbox::default();
    // Where no such name exists, `%20` is a space: Godot's editor passes one on that way.
    let trained = sandbox.knack("relay:alone", "train --run my%20run --steps 64").succeed();
    let printed = trained.output.lines().find_map(|line| line.split_once("policy: ")).unwrap().1;
    assert!(Path::new(printed).ends_with("my run/first%20player.best.knack"), "{printed}");
    sandbox.write("my run/first player.best.knack", "another file");
    sandbox.knack("relay:alone", "eval --episodes 2 --policy").arg(printed).succeed();
    let named = "eval --episodes 2 --policy=first%20player=my%20run/first%20player.best.knack";
    sandbox.knack("relay:alone", named).succeed();

    fs::remove_file(sandbox.path("my run/first player.best.knack")).unwrap();
    fs::rename(sandbox.path("my run"), sandbox.path("my%20run")).unwrap();
    sandbox.knack("relay:alone", "train --run my%20run --resume --steps 128").succeed();
    assert!(!sandbox.path("my run").exists());
}
