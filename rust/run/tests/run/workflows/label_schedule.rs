use knack_data::settings::Settings;
use knack_run::workflows::label_schedule::Task::*;
use knack_run::workflows::label_schedule::{LabelSchedule, Round};

/// It wants 200 labels: 50 at first, and then 25 in each round.
fn schedule(steps: u64, labels: usize) -> LabelSchedule {
    let settings = Settings { steps: 100_000, rollout_steps: 1000, ..Settings::default() };
    LabelSchedule::new(settings, steps, labels)
}

fn fitted(steps: u64, labels: usize) -> LabelSchedule {
    let mut schedule = schedule(steps, labels);
    assert_eq!(schedule.next_task(steps, || 0), Some(Fit));
    schedule.note_fit(steps);
    schedule
}

#[test]
fn training_waits_for_the_first_round() {
    let mut schedule = schedule(0, 0);
    assert_eq!(schedule.next_task(0, || 0), Some(StartRecording(Round { clips: 150, pairs: 50 })));
    assert_eq!(schedule.next_task(0, || 149), Some(KeepRecording));
    assert_eq!(schedule.next_task(0, || 150), Some(StopRecording { pairs: 50 }));
    schedule.note_asked(50);
    schedule.labels = 49;
    assert_eq!(schedule.next_task(0, || 0), None);
    assert_eq!((schedule.must_wait(0), schedule.missing_labels()), (true, 1));
    schedule.labels = 50;
    assert_eq!(schedule.next_task(0, || 0), Some(Fit));
}

#[test]
fn a_quarter_of_the_labels_allows_a_fifth_of_the_steps() {
    let mut schedule = fitted(0, 50);
    assert_eq!(schedule.next_task(14_999, || 0), None);
    let round = Round { clips: 75, pairs: 25 };
    assert_eq!(schedule.next_task(15_000, || 0), Some(StartRecording(round)));
    assert_eq!(schedule.next_task(15_000, || 75), Some(StopRecording { pairs: 25 }));
    schedule.note_asked(25);
    assert!(!schedule.must_wait(19_999) && schedule.must_wait(20_000));
    // However early the labels come, the fit is at the same step.
    schedule.labels = 75;
    assert_eq!(schedule.next_task(19_999, || 0), None);
    assert_eq!(schedule.next_task(20_000, || 0), Some(Fit));
}

#[test]
fn a_run_that_is_ahead_of_its_labels_gets_one_rollout_per_fit() {
    let schedule = fitted(30_000, 50);
    assert!(!schedule.must_wait(30_999) && schedule.must_wait(31_000));
}

#[test]
fn the_last_round_asks_only_for_what_is_missing() {
    let round = Round { clips: 60, pairs: 3 };
    assert_eq!(fitted(0, 197).next_task(70_000, || 0), Some(StartRecording(round)));
}

#[test]
fn a_failed_fit_is_followed_by_another_round() {
    let mut schedule = schedule(0, 50);
    schedule.note_failed_fit();
    assert_eq!(schedule.next_task(0, || 0), Some(StartRecording(Round { clips: 75, pairs: 25 })));
}

#[test]
fn late_labels_are_fitted_at_the_next_snapshot() {
    let (mut schedule, snapshot) = (fitted(0, 200), Round { clips: 6, pairs: 0 });
    assert_eq!(schedule.next_task(50_000, || 0), Some(StartRecording(snapshot)));
    assert_eq!(schedule.next_task(50_000, || 6), Some(StopRecording { pairs: 0 }));
    schedule.labels = 201;
    assert_eq!(schedule.next_task(99_999, || 0), None);
    assert!(!schedule.must_wait(99_999));
    assert_eq!(schedule.next_task(100_000, || 0), Some(FitAndStartRecording(snapshot)));
}

#[test]
fn told_to_ask_no_more_it_fits_the_labels_that_it_has() {
    let mut schedule = schedule(0, 10);
    assert_eq!(schedule.next_task(0, || 0), Some(StartRecording(Round { clips: 120, pairs: 40 })));
    schedule.ask_no_more();
    assert_eq!(schedule.next_task(0, || 120), Some(StopRecording { pairs: 0 }));
    assert_eq!(schedule.next_task(0, || 0), Some(Fit));
    schedule.note_fit(0);
    assert!(!schedule.must_wait(100_000));
}
