//! The examples' tasks can be solved, and not by chance.

use knack_tests::{Launch, Sandbox, root};

fn success_rate(example: &str, player: &str) -> f64 {
    let sandbox = Sandbox::default();
    let mut command = sandbox.godot("godot_project");
    command.arg("--script").arg(root().join("tests/engine/scripts/play_example.gd"));
    command.args(["--", example, player, "3"]).succeed().json()["success_rate"].as_f64().unwrap()
}

#[test]
fn scripted_controllers_solve_what_idle_play_does_not() {
    for (example, least) in
        [("reach", 0.95), ("push", 0.9), ("pick_and_place", 0.9), ("slide", 0.7)]
    {
        let scripted = success_rate(example, "scripted");
        assert!(scripted >= least, "{example}: {scripted}");
        assert_eq!(success_rate(example, "idle"), 0.0, "{example}");
    }
}

#[test]
fn scripted_controllers_solve_what_random_play_does_not() {
    for example in ["bit_flip", "door"] {
        assert_eq!(success_rate(example, "scripted"), 1.0, "{example}");
        assert_eq!(success_rate(example, "random"), 0.0, "{example}");
    }
}

#[test]
fn each_rung_of_the_shipped_duel_beats_the_one_below() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.godot("godot_project");
    let rungs = ["duel", "medium", "easy"].map(|name| format!("res://examples/duel/{name}.knack"));
    command.args(["res://examples/duel/duel.tscn", "--", "--knack", "tournament", "--json"]);
    let table =
        command.args(["--matches", "20", "--players", "random"]).args(&rungs).succeed().json();
    let order = table["players"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(order), [&*rungs[0], &rungs[1], &rungs[2], "random"]);
}
