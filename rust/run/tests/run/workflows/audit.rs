use super::clip;
use knack_data::audit::{Attempt, AuditPlay, Evidence};
use knack_data::channels::Channels;
use knack_data::clip::Id;
use knack_data::config::Config;
use knack_data::library::{Library, LibraryFolder};
use knack_data::settings::Settings;
use knack_run::workflows::audit::{AuditReport, PLAY_ORDER, optimisation_config};
use std::sync::Arc;

/// Of a scene that never pays anything.
fn evidence(has_rivals: bool) -> Evidence {
    Evidence {
        attempts: (0..8).map(|at| Attempt::new(AuditPlay::Wandering, None, clip(at))).collect(),
        channels: Channels::default(),
        settings: Settings::default(),
        wired_channels: Vec::new(),
        can_succeed: false,
        has_rivals,
        is_on_team: false,
        observed: Vec::new(),
        achieved_goal: None,
        censuses: Vec::new(),
    }
}

#[test]
fn each_play_comes_after_the_one_that_it_needs() {
    use AuditPlay::*;
    let place = |play| PLAY_ORDER.iter().position(|&other| other == play).unwrap();
    assert!(place(Random) == 0 && place(Wandering) < place(Idle));
    assert!(place(Exploring) < place(Optimised));
}

#[test]
fn the_optimisation_takes_the_given_settings_but_has_its_own_length() {
    let mut given = Config::default();
    ["steps=7", "policy_lag=1"].iter().for_each(|it| given.assign(it).unwrap());
    let chosen = |steps, is_off_policy| {
        let config = optimisation_config(&given, steps, is_off_policy).unwrap()?;
        let settings = config.apply("default", &Settings::default()).unwrap();
        Some((settings.steps, settings.policy_lag, settings.anneal_learning_rate))
    };
    assert_eq!(chosen(None, false), Some((40_000, 1, false)));
    assert_eq!(chosen(None, true), Some((4_000, 1, false)));
    assert_eq!(chosen(Some(500), true), Some((500, 1, false)));
    assert_eq!(chosen(Some(0), false), None);
}

#[test]
fn the_report_is_saved_with_the_clips_that_it_cites() {
    let folder = tempfile::tempdir().unwrap();
    let output = LibraryFolder::new(folder.path());
    let mut report = AuditReport::new(output.clone(), vec!["It was dark.".into()]);
    report.add_behavior("default", &evidence(false), &vec![Some(Arc::new(vec![1])); 8]).unwrap();
    let (text, json) = report.finish(Some("res://maze.tscn".into())).unwrap();

    assert!(text.starts_with("Behavior \"default\"\n  play "), "{text}");
    for part in ["\n  wandering            8 ", "\nno_signal: ", "\nNote: It was dark.\n"] {
        assert!(text.contains(part), "{text}");
    }
    assert_eq!(json["scene"], "res://maze.tscn");
    assert_eq!(json["plays"][0]["behavior"], "default");
    let cited = Id::parse(json["findings"][0]["clip"].as_str().unwrap()).unwrap();
    assert_eq!(output.read_clip(cited).unwrap().info.steps, 1);
    let saved = std::fs::read_to_string(folder.path().join("audit.json")).unwrap();
    assert_eq!(saved, json.to_string());
}

#[test]
fn missing_demonstrations_are_an_error_unless_there_are_other_behaviors() {
    let folder = tempfile::tempdir().unwrap();
    let library = Library::open(LibraryFolder::new(folder.path()));
    let mut report = AuditReport::new(library.folder.clone(), Vec::new());
    let mut add = |has_rivals| {
        report.add_demonstrations(&mut evidence(has_rivals), &clip(0).info.behavior, &library, "d")
    };
    assert!(add(false).is_err() && add(true).is_ok());
    assert_eq!(
        report.finish(None).unwrap().0,
        "Note: --demonstrations: the library has no clips of the behavior \"default\".\nNo findings."
    );
}
