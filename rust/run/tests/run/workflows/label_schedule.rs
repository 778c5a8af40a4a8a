use knack_data::settings::Settings;
use knack_run::workflows::label_schedule::LabelSchedule;
use knack_run::workflows::label_schedule::Task::*;

/// It wants 50 labels, in rounds of 10, and has recorded its first clips.
fn schedule(steps: u64, labels: usize) -> LabelSchedule {
    let settings = Settings {
        steps: 100_000,
        rollout_steps: 1000,
        snapshot_steps: 70_000,
        ..Settings::default()
    };
    let mut schedule = LabelSchedule::new(settings, steps, labels, false);
    assert_eq!(schedule.next_task(steps), Record);
    schedule
}

fn fit(schedule: &mut LabelSchedule, steps: u64, labels: usize, has_pattern: bool) {
    schedule.note_labels(labels);
    assert_eq!(schedule.next_task(steps), Fit);
    schedule.note_fit(steps, has_pattern);
}

#[test]
fn each_round_allows_its_share_of_the_steps_and_then_new_clips() {
    let mut schedule = schedule(0, 0);
    schedule.note_labels(9);
    assert_eq!((schedule.next_task(0), schedule.missing_labels()), (Wait, 1));
    fit(&mut schedule, 0, 10, true);
    assert_eq!([6990, 7000, 7000].map(|steps| schedule.next_task(steps)), [Train, Record, Wait]);
}

#[test]
fn a_person_has_pairs_while_it_trains_and_a_judge_has_none() {
    let mut schedule = schedule(0, 0);
    fit(&mut schedule, 0, 10, true);
    assert_eq!([false, true].map(|is_judge| schedule.pairs_wanted(is_judge)), [10, 0]);
    schedule.note_labels(47);
    assert_eq!(schedule.pairs_wanted(false), 3);
}

#[test]
fn with_no_pattern_nothing_is_trained() {
    let mut schedule = schedule(0, 0);
    fit(&mut schedule, 0, 10, false);
    assert_eq!(schedule.next_task(0), Record);
    fit(&mut schedule, 0, 50, false);
    assert_eq!([0, 0].map(|steps| schedule.next_task(steps)), [Decide, Finish]);
}

#[test]
fn after_the_last_label_it_checks_the_task_now_and_then_and_at_the_end() {
    let mut schedule = schedule(40_000, 50);
    fit(&mut schedule, 40_000, 50, true);
    let mut tasks = Vec::new();
    for steps in (40_000..=100_000).step_by(1000) {
        let until_training = std::iter::repeat_with(|| schedule.next_task(steps))
            .take_while(|it| ![Train, Finish].contains(it));
        tasks.extend(until_training.map(|task| (steps / 1000, task)));
    }
    let checks = [50, 60, 70, 80, 90, 100].map(|at| (at, Check));
    assert_eq!(tasks, [&checks[..2], &[(70, Snapshot)], &checks[2..], &[(100, Decide)]].concat());
}

#[test]
fn a_late_label_is_fitted_at_once_and_enough_labels_end_the_rounds() {
    let mut schedule = schedule(0, 14);
    schedule.ask_no_more();
    assert_eq!((schedule.next_task(0), schedule.pairs_wanted(false)), (Fit, 0));
    schedule.note_fit(0, true);
    assert_eq!(schedule.next_task(100), Train);
    fit(&mut schedule, 100, 15, true);
}
