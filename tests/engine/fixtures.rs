//! What an earlier version stored still opens. Add a fixture for each new format version, and
//! never change one.

use knack_tests::{Launch, Sandbox, root};

#[test]
fn a_version_1_run_plays_and_resumes() {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/fixtures/run_v1"), "r");
    let score = sandbox.knack("aim", "eval --run r --json").succeed().json();
    assert!(score["mean_return"].as_f64().unwrap() > 0.8);
    let rows = sandbox.json_lines("r/metrics.jsonl");
    sandbox.knack("aim", "train --run r --resume --steps 5120").succeed();
    let resumed = sandbox.json_lines("r/metrics.jsonl");
    assert_eq!((&resumed[..rows.len()], resumed.len()), (&rows[..], rows.len() + 1));
    assert!(resumed[rows.len()]["rollout/mean_return"].as_f64().unwrap() > 0.6);
}
