//! A run's evaluator, in a game whose episodes are one decision and earn what the test says.

use crate::run::{open, options};
use crate::world::World;
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
use knack_run::evaluation::AgentLimits;
use knack_run::run::{Run, Scoring, StopReason};
use std::path::Path;

/// Also gives the decisions that were not the learner's.
fn train(
    (folder, resume): (&Path, bool),
    settings: &[&str],
    mut earn: impl FnMut(&Policy) -> f64,
) -> (Run, u64) {
    let (mut run, mut world) = (open(options(folder, resume, settings)).unwrap(), World::new(1));
    run.scoring = Scoring::AlsoAfter;
    run.learners_mut()[0]
        .evaluator
        .add_agent(0, AgentLimits { episode_limit: 1, can_restart: true });
    let mut evaluated = 0;
    while !run.has_ended() {
        let learner = &mut run.learners_mut()[0];
        let claimed = learner.evaluator.claim(0);
        learner.evaluator.note_decision(claimed.is_some());
        let earned =
            earn(claimed.as_ref().unwrap_or(&learner.status.policy.with_noise(1.0).into()));
        let channels = [("task".into(), earned)].into();
        let episode = Episode { channels, length: 1, ..Episode::default() };
        if claimed.is_some() {
            evaluated += 1;
            learner.evaluator.finish(0, episode, false);
        } else {
            let (transition, _) = world.step(1, |batch| run.explore(0, batch).unwrap());
            run.record(0, transition, Some(episode));
        }
        run.poll();
    }
    run.finish().unwrap();
    (run, evaluated)
}

fn best(run: &Run) -> Policy {
    Policy::from_bytes(&std::fs::read(run.folder().best_policy("default")).unwrap()).unwrap()
}

#[test]
fn the_best_policy_and_its_noise_are_those_that_score_best_as_shipped() {
    let folder = tempfile::tempdir().unwrap();
    // Training, with all its noise, looks ever better. With half of it the peak is at 4,000 steps.
    let earn = |policy: &Policy| match policy.play.noise {
        0.5 => 100.0 - (policy.steps as f64 - 4000.0).abs() / 100.0,
        noise => f64::from(noise) * policy.steps as f64 / 1000.0,
    };
    let (run, evaluated) = train((folder.path(), false), &["steps=8000"], earn);
    let (best, figure) = (best(&run), run.learners()[0].evaluator.best_score().unwrap());
    assert!(best.play.noise == 0.5 && best.steps.abs_diff(4000) < 700, "{}", best.steps);
    assert!(figure.is_held_out && (figure.score.mean_return - earn(&best)).abs() < 1e-9);
    assert!((400..=800).contains(&evaluated), "{evaluated}");
}

#[test]
fn a_noise_that_the_user_gave_stands() {
    let folder = tempfile::tempdir().unwrap();
    let earn = |policy: &Policy| -f64::from(policy.play.noise);
    let (run, _) = train((folder.path(), false), &["action_noise=0.25"], earn);
    assert_eq!(best(&run).play.noise, 0.25);
    assert_eq!(run.learners()[0].evaluator.best_score().unwrap().score.mean_return, -0.25);
}

#[test]
fn a_target_is_met_by_the_shipped_policy_and_not_by_training() {
    let folder = tempfile::tempdir().unwrap();
    let settings = ["steps=9000", "target_return=3", "action_noise=0"];
    let earn = |it: &Policy| it.steps as f64 / 1000.0 + 50.0 * f64::from(it.play.noise);
    let (run, _) = train((folder.path(), false), &settings, earn);
    assert_eq!(run.stop_reason(), Some(StopReason::Target));
    assert!((3000..4500).contains(&best(&run).steps), "{}", best(&run).steps);
}

#[test]
fn a_resume_notices_a_changed_reward_and_only_that() {
    for (bonus, is_noticed) in [(30.0, true), (0.0, false)] {
        let folder = tempfile::tempdir().unwrap();
        let earn = |policy: &Policy| policy.steps as f64 / 1000.0;
        train((folder.path(), false), &[], |policy| earn(policy) + bonus);
        let (run, _) = train((folder.path(), true), &["steps=4000"], earn);
        assert_eq!(best(&run).steps, 4000);
        assert_eq!(run.learners()[0].evaluator.notes().len(), usize::from(is_noticed));
    }
}

#[test]
fn a_resume_keeps_a_best_policy_that_is_still_the_best() {
    let folder = tempfile::tempdir().unwrap();
    let earn = |policy: &Policy| -(policy.steps as f64);
    let first = best(&train((folder.path(), false), &[], earn).0);
    assert!(first.steps < 1000);
    assert_eq!(best(&train((folder.path(), true), &["steps=4000"], earn).0), first);
}

#[test]
fn short_resumes_notice_a_changed_reward_and_call_no_old_score_new() {
    for (change, notices) in [(-30.0, 1), (30.0, 1), (0.0, 0)] {
        let folder = tempfile::tempdir().unwrap();
        train((folder.path(), false), &[], |_| 1.0);
        let notes = |steps: u64| {
            let steps = format!("steps={steps}");
            let (run, _) = train((folder.path(), true), &[&steps], |_| 1.0 + change);
            let evaluator = &run.learners()[0].evaluator;
            let score = evaluator.best_score().or(evaluator.latest_score());
            let is_old = evaluator.notes().iter().any(|note| note.contains("before the resume"));
            assert!(is_old || score.is_none_or(|it| it.score.mean_return == 1.0 + change));
            evaluator
                .notes()
                .iter()
                .filter(|note| note.contains("changed:") || note.contains("run stopped"))
                .count()
        };
        assert_eq!([2000, 2010, 2040, 2100, 4000].map(notes).iter().sum::<usize>(), notices);
    }
}

#[test]
fn a_noise_given_on_a_resume_holds_for_the_best_policy_too() {
    let folder = tempfile::tempdir().unwrap();
    train((folder.path(), false), &[], |policy| -f64::from(policy.play.noise));
    let (run, _) = train((folder.path(), true), &["action_noise=0.75"], |_| 0.0);
    assert_eq!(best(&run).play.noise, 0.75);
}
