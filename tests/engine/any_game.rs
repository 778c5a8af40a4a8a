//! A game that was not written for training: restarts, `Input` in copies, and game parameters.

use knack_tests::{Finished, Launch, Sandbox};
use std::collections::BTreeSet;

fn starts(finished: &Finished) -> BTreeSet<&str> {
    finished.lines_after("begins with ").into_iter().collect()
}

#[test]
fn copies_restart_with_their_pickups_and_read_only_their_own_input() {
    let sandbox = Sandbox::default();
    let trained = sandbox.knack("pellets", "train --run r --steps 6000 --json").succeed();
    assert_eq!(starts(&trained), ["3 at speed 1.0"].into());
    assert!(trained.lines_after("begins with ").len() >= 6000 / 16);
    assert!(
        !trained.output.contains("another copy's input") && !trained.output.contains("music plays")
    );
    assert_eq!(trained.json()["workers"], 1);

    let scores =
        sandbox.knack("pellets", "eval --run r --baselines --episodes 20 --json").succeed().json();
    let players = scores["players"].as_array().unwrap();
    let names: Vec<_> = players.iter().map(|it| it["player"].as_str().unwrap()).collect();
    assert_eq!(names, ["policy", "scripted", "random", "idle"]);
    let earned: Vec<_> = players.iter().map(|it| it["mean_return"].as_f64().unwrap()).collect();
    assert!(
        earned[0] > 2.5 && earned[1] == 3.0 && earned[2] < 1.5 && earned[3] == 0.0,
        "{earned:?}"
    );
}

#[test]
fn copies_that_cannot_share_a_process_get_one_each() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for (variant, cause) in [("tapping", "is_action_just_pressed"), ("apart", "separate_processes")]
    {
        let train =
            |options| Sandbox::default().knack(&format!("pellets:{variant}"), options).succeed();
        let finished = train("train --steps 200 --json");
        assert!(finished.output.contains(cause), "{}", finished.output);
        assert_eq!(finished.json()["workers"], cores.min(4));
        assert_eq!(train("train --steps 200 --workers 1 --json").json()["workers"], 1);
    }
}

#[test]
fn the_shipped_game_has_no_resets_and_all_its_nodes() {
    let sandbox = Sandbox::default();
    let arguments = ["res://scenes/pellets.tscn", "--quit-after", "220"];
    let played = sandbox.godot("tests/project").args(arguments).succeed();
    assert!(starts(&played).is_empty() && played.output.contains("lives on"));
    assert_eq!(played.lines_after("music "), ["is ready", "plays"]);
    let removed = sandbox.knack("pellets:removing", "train --steps 200").succeed();
    assert!(removed.lines_after("music ").is_empty());
}

#[test]
fn the_audit_notices_a_world_that_does_not_reset() {
    let finding = |scene| {
        let report = Sandbox::default().knack(scene, "audit --steps 2000 --json").succeed().json();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == "world_not_reset")
            .cloned()
    };
    assert_eq!(finding("pellets"), None);
    assert!(finding("pellets:apart+leaky_purse").unwrap().to_string().contains("Purse.coins = 0"));
    let message = finding("pellets:unreset").unwrap()["message"].to_string();
    assert!(message.contains("Pellets/First") && message.contains("KnackRestart"), "{message}");
}

#[test]
fn a_parameter_is_set_drawn_or_raised_and_stays_with_its_run() {
    let sandbox = Sandbox::default();
    let speeds = |scene, arguments| -> Vec<f64> {
        let finished = sandbox.knack(scene, arguments).succeed();
        finished
            .lines_after("begins with 3 at speed ")
            .iter()
            .map(|it| it.parse().unwrap())
            .collect()
    };
    // With the lines of its workers.
    assert!(
        speeds("pellets:apart", "train --run r --steps 200 --param speed=2")
            .iter()
            .all(|&it| it == 2.0)
    );
    for arguments in ["eval --run r --episodes 4", "train --run r --resume --steps 4000"] {
        assert_eq!(speeds("pellets", arguments).last(), Some(&2.0), "{arguments}");
    }
    let drawn = speeds("pellets", "eval --run r --episodes 40 --param Speed=3..4");
    assert!(drawn.iter().all(|it| (3.0..=4.0).contains(it)));
    assert!(drawn.iter().any(|&it| it < 3.4) && drawn.iter().any(|&it| it > 3.6));
    let raised = speeds("pellets", "train --steps 2000 --param speed=curriculum:5..9");
    assert!(raised.contains(&5.0) && raised.contains(&9.0), "{raised:?}");

    sandbox.knack("pellets", "train --param sped=2").fail_with(&["sped", "\"speed\""]);
    sandbox.knack("pellets", "train --param speed=1,5").fail_with(&["1,5 is not a number"]);
}

#[test]
fn a_goal_in_the_agents_own_frame_holds_far_from_where_it_was_learned() {
    let sandbox = Sandbox::default();
    sandbox.knack("seek:own_frame", "train --run r --steps 6000").succeed();
    let rate = |scene| {
        sandbox.knack(scene, "eval --run r --json").succeed().json()["success_rate"]
            .as_f64()
            .unwrap()
    };
    let (near, far) = (rate("seek:own_frame"), rate("seek:own_frame_far"));
    assert!(near > 0.8 && (near - far).abs() < 0.05, "{near}, {far}");
}

#[test]
fn a_game_that_ends_an_attempt_in_its_own_way_starts_again_with_its_autoload() {
    for ending in ["pause", "reload", "menu", "free"] {
        let (sandbox, scene) = (Sandbox::default(), format!("pellets:apart+title+purse+{ending}"));
        let arguments = "eval --baselines scripted --episodes 3 --json";
        let finished = sandbox.knack(&scene, arguments).succeed();
        let purses = finished.lines_after("purse has ");
        assert!(purses.len() >= 3 && purses.iter().all(|it| *it == "0 []"), "{ending}: {purses:?}");
        assert!(finished.json()["mean_return"].as_f64() >= Some(1.0), "{}", finished.output);

        sandbox.knack(&scene, "train --run r --steps 3000 --workers 1 --param speed=8").succeed();
        let arguments = "eval --run r --episodes 12 --sample-actions --min-return 9 --json";
        let report = sandbox.knack(&scene, arguments).finish().expect(1, &[]).json();
        let mut deaths = report["playtest"]["failures"].as_array().unwrap().clone();
        deaths.retain(|it| it["length"].as_u64() < Some(16));
        assert!(
            !deaths.is_empty()
                && deaths.iter().all(|it| it["truncated"] == false && it["clip"].is_string()),
            "{ending}: {report}"
        );
    }
}
