use super::clip;
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
use knack_infer::random::generator;
use knack_learn::trainer::Trainer;
use knack_run::workflows::task_check::{Played, TaskCheck, TaskReport};
use knack_taste::formula::Formula;
use knack_taste::model::Taste;
use knack_taste::signal::{RangedSignal, Signal};
use knack_taste::term::{Shape, Term};
use rand::RngExt;
use std::sync::Arc;

/// Its first weight is how far it moves, which is what the taste is for.
fn policy(movement: f32) -> Policy {
    let mut policy =
        (*Trainer::new(clip(0).info.behavior, Settings::default(), 1).policy()).clone();
    policy.parameters[0] = movement;
    policy
}

/// Policies succeed until they move further than `cliff`.
fn decide(movements: &[f32], cliff: f32) -> (f32, TaskReport) {
    let signals = [RangedSignal { signal: Signal::Action("move".into(), 0), low: -1.0, high: 1.0 }];
    let formula = Formula::new(&signals, [(Term { signal: 0, shape: Shape::Level }, 1.0)]);
    let taste = Taste { formula, ..Taste::of_rule(clip(0).info.behavior.spaces) };
    let (mut check, mut rng) =
        (TaskCheck::new(Arc::new(policy(0.0)), Settings::default()), generator(1, "play"));
    let mut play = |check: &mut TaskCheck| {
        while let Some(order) = check.order() {
            let (movement, mut clip) = (order.style * order.policy.parameters[0], clip(0));
            clip.actions.fill(movement);
            let rate = if movement > cliff { 0.85 } else { 1.0 };
            let episode =
                |_| Episode { success: rng.random_bool(rate), length: 200, ..Episode::default() };
            let episodes = (0..order.episodes).map(episode).collect();
            check.take(Played { episodes, clips: vec![clip] }, Some(&taste));
        }
    };
    play(&mut check);
    for &movement in movements {
        check.rank(&policy(movement));
        play(&mut check);
    }
    check.decide(Some(&taste));
    play(&mut check);
    (check.result().parameters[0], check.report(Some(&taste), None).unwrap())
}

#[test]
fn the_result_is_the_most_styled_that_keeps_the_task_and_not_the_last() {
    let (movement, report) = decide(&[0.2, 0.5, 0.9, 0.4], 0.6);
    assert_eq!((movement, report.kept, report.kept_along_dial), (0.5, Some(1.0), Some(1.0)));
    assert!(report.has_conflict && report.in_words.contains("conflict"), "{}", report.in_words);
    let (movement, report) = decide(&[0.2, 0.5, 0.9], 1.0);
    assert!(movement == 0.9 && !report.has_conflict);
}

#[test]
fn where_every_candidate_fails_it_goes_part_of_the_way_or_not_at_all() {
    assert_eq!(decide(&[0.8], 0.5).0, 0.4);
    let (movement, report) = decide(&[0.8], 0.0);
    assert!(movement == 0.0 && report.kept.is_none() && report.in_words.contains("the old policy"));
}
