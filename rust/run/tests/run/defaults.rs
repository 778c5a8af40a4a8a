//! The defaults that follow from a scene and a run.

use crate::run::options;
use crate::world::behavior;
use knack_data::settings::Settings;
use knack_run::run::Run;

/// The window, learning rate, clip range and lambda of a new run.
fn chosen(scene: &Settings, given: &[&str], prepare: fn(&mut Run)) -> (usize, f64, f64, f64) {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::open(options(folder.path(), false, given)).unwrap();
    prepare(&mut run);
    run.begin(&["default"]).unwrap();
    run.add(behavior(), scene, None).unwrap();
    let it = &run.learners()[0].settings;
    (it.window_length(), it.learning_rate, it.clip_range, it.gae_lambda)
}

#[test]
fn ppo_learns_from_a_window_where_the_rollouts_grow_and_the_rewards_stay() {
    let with = |given: &[&str]| chosen(&Settings::default(), given, |_| {});
    assert_eq!(with(&[]), (10, 0.002, 0.1, 0.85));
    let plain = (1, 0.001, 0.2, 0.95);
    for given in [
        "rollout_window=1",
        "rollout_steps=512",
        "curiosity_weight=0.1",
        "advantages=grpo",
        "algorithm=sac",
        "epochs=1",
    ] {
        assert_eq!(with(&[given]), plain, "{given}");
    }
    assert_eq!(with(&["memory=true", "rollout_window=5"]).0, 1);
    assert_eq!(chosen(&Settings::default(), &[], |run| run.is_teaching = true), plain);
}

#[test]
fn settings_that_were_given_win_over_those_of_the_window() {
    let scene = Settings { clip_range: 0.3, epochs: 4, ..Settings::default() };
    assert_eq!(chosen(&scene, &["learning_rate=0.001"], |_| {}), (4, 0.001, 0.3, 0.85));
    assert_eq!(
        chosen(&Settings::default(), &["rollout_window=5", "rollout_steps=512"], |_| {}).0,
        5
    );
}
