//! `--start-from` after an edit of the scene.

use knack_tests::{Launch, Sandbox};
use serde_json::{Value, json};

fn mean_return(report: Value) -> f64 {
    report["mean_return"].as_f64().unwrap()
}

#[test]
fn a_policy_plays_as_before_with_a_new_sensor_and_action_and_says_what_changed() {
    let sandbox = Sandbox::default();
    let score = |scene, run: &str| {
        let arguments = format!("eval --run {run} --episodes 8 --action-noise 0 --json");
        mean_return(sandbox.knack(scene, &arguments).succeed().json())
    };
    sandbox.knack("pellets", "train --run old --steps 4000").succeed();
    sandbox
        .knack("pellets:edited", "train --run old --resume --steps 9000")
        .fail_with(&["--start-from"]);

    let arguments = "train --run new --start-from old --steps 16 --set learning_rate=0 --json";
    let carried = &sandbox.knack("pellets:edited", arguments).succeed().json()["behaviors"]["default"]
        ["carried"];
    assert_eq!(carried["kept"], json!(["observation \"place\"", "action \"walk\""]));
    assert_eq!(carried["added"], json!(["observation \"nearest\"", "action \"duck\""]));
    let before = score("pellets", "old");
    assert!(before >= 2.0 && score("pellets:edited", "new") == before, "{before}");

    let back = sandbox.knack("pellets", "train --start-from new --steps 16").succeed();
    assert!(back.output.contains("Dropped: observation \"nearest\", action \"duck\"."));
    sandbox.knack("aim", "train --start-from old").fail_with(&["nothing to start from"]);
}

#[test]
fn a_policy_explores_again_after_a_change_of_reward_and_only_then() {
    let sandbox = Sandbox::default();
    let knack = |arguments: &str| sandbox.knack("station", arguments).succeed();
    knack("train --run old --steps 20000 --param mark=-2");
    let unchanged = knack("train --start-from old --steps 4000");
    assert!(!unchanged.output.contains("learns anew"));

    let changed = knack("train --run new --start-from old --steps 40000 --param mark=2");
    assert!(changed.output.contains("learns anew"));
    let score = |run| mean_return(knack(&format!("eval --run {run} --param mark=2 --json")).json());
    let (before, after) = (score("old"), score("new"));
    assert!(before < -10.0 && after < 0.0 && after > before / 3.0, "{before}, {after}");
}
