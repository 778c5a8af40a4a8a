//! Runs each `test_` function of `tests/project/cases/NAME.gd` in a Godot of its own.

use knack_tests::{Launch, Sandbox, root};
use std::path::Path;
use std::process::Command;

fn run_cases(file: &str) {
    run_chosen_cases(file, |case| cfg!(unix) || !case.contains("mkfifo"), |_| ());
}

/// `is_wanted` is given the source of a case.
pub fn run_chosen_cases(file: &str, is_wanted: fn(&str) -> bool, prepare: fn(&mut Command)) {
    run_cases_in(Path::new("tests/project"), file, is_wanted, prepare);
}

fn run_cases_in(
    project: &Path,
    file: &str,
    is_wanted: fn(&str) -> bool,
    prepare: fn(&mut Command),
) {
    let source =
        std::fs::read_to_string(root().join(format!("tests/project/cases/{file}.gd"))).unwrap();
    let cases = source.split("\nfunc test_").skip(1).filter(|case| is_wanted(case));
    let names: Vec<_> = cases.filter_map(|case| case.split('(').next()).collect();
    assert!(!names.is_empty());
    let run = |name: &str| {
        let sandbox = Sandbox::default();
        let mut godot = sandbox.godot(project);
        prepare(godot.args(["res://support/runner.tscn", "--", file, name]));
        let finished = godot.finish();
        let expected: Vec<_> =
            finished.lines_after("expecting: ").into_iter().map(str::to_owned).collect();
        let finished = finished.expect(0, &expected.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(finished.lines_after("passed: "), [name], "{}", finished.output);
    };
    let failed: Vec<_> =
        names.into_iter().filter(|name| std::panic::catch_unwind(|| run(name)).is_err()).collect();
    assert!(failed.is_empty(), "failed in {file}: {failed:?}");
}

#[test]
fn joints_on_jolt() {
    let sandbox = Sandbox::default();
    sandbox.copy_in(&root().join("tests/project"), "jolt");
    sandbox.write("jolt/override.cfg", "[physics]\n3d/physics_engine=\"Jolt Physics\"\n");
    let project = sandbox.path("jolt");
    run_cases_in(&project, "joints", |_| true, |_| ());
}

macro_rules! case_files {
    ($($file:ident),*) => {
        $(#[test]
        fn $file() {
            run_cases(stringify!($file));
        })*

        #[test]
        fn every_case_file_is_listed_here() {
            for entry in std::fs::read_dir(root().join("tests/project/cases")).unwrap() {
                let name = entry.unwrap().file_name().into_string().unwrap();
                assert!(["playing_library", $(stringify!($file)),*].contains(&name.split('.').next().unwrap()), "{name}");
            }
        }
    };
}
case_files!(
    controls,
    episodes,
    fixtures,
    gameplay,
    goals,
    joints,
    live_training,
    policies,
    recording,
    replay_2d,
    replay_3d,
    replay_safety,
    reward_nodes,
    sensors,
    set_up,
    spaces,
    spawning,
    teams,
    viewer
);
