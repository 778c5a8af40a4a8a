//! The small library plays as the full one does, and says so when it is asked for more.

use crate::cases::run_chosen_cases;
use crate::listing::classes;
use knack_tests::{Launch, Sandbox, root};
use std::collections::BTreeSet;
use std::process::Command;

fn use_it(godot: &mut Command) {
    godot.with_playing_library();
}

#[test]
fn it_has_every_class_and_member_of_the_full_one() {
    let sandbox = Sandbox::default();
    let full = BTreeSet::from_iter(classes(&mut sandbox.godot("tests/project")));
    let own = BTreeSet::from_iter(classes(sandbox.godot("tests/project").with_playing_library()));
    assert!(full.len() > 500);
    assert_eq!(Vec::from_iter(full.symmetric_difference(&own)), [""; 0]);
}

#[test]
fn it_refuses_to_train_record_and_label() {
    run_chosen_cases("playing_library", |_| true, use_it);
    Sandbox::default().knack("aim", "train").with_playing_library().fail_with(&["playing library"]);
}

#[test]
fn it_passes_the_cases_that_do_not_train() {
    let only_plays = |case: &str| {
        !["KnackTrainer", "train_briefly", "CONTROL_TRAIN"].iter().any(|it| case.contains(it))
    };
    for file in
        ["controls", "episodes", "gameplay", "goals", "reward_nodes", "sensors", "spaces", "teams"]
    {
        run_chosen_cases(file, only_plays, use_it);
    }
}

#[test]
fn it_remembers_as_the_full_one_does() {
    let sandbox = Sandbox::default();
    let play = |godot: &mut Command| {
        godot.arg("--script").arg(root().join("tests/engine/scripts/play_sentry.gd"));
        godot.succeed().json()["successes"].clone()
    };
    let own = play(sandbox.godot("godot_project").with_playing_library());
    assert_eq!(own, play(&mut sandbox.godot("godot_project")));
    assert!(own.as_u64() >= Some(45), "{own}");
}
