//! Runs that start from a policy.

use crate::refusal::assert_refused;
use crate::world::{self, discrete_policy};
use anyhow::Result;
use knack_data::config::Config;
use knack_data::run_folder::RunFolder;
use knack_data::settings::{Algorithm, Settings};
use knack_infer::goal::{GoalColumns, GoalRule};
use knack_infer::policy::{HeadKind, Policy};
use knack_run::run::{Run, RunOptions, WarmStart};
use std::path::Path;
use std::sync::Arc;

fn open(folder: &Path, config: Config) -> Result<Run> {
    let mut run = Run::open(RunOptions {
        folder: RunFolder::new(folder),
        resume: false,
        lockstep: true,
        config,
        interrupted: Arc::default(),
    })?;
    run.begin(&["default"])?;
    Ok(run)
}

/// The settings and the advice of a run that starts from `policy`.
fn start(policy: Policy, scene: &Settings, given: &[&str]) -> Result<(Settings, String)> {
    let (folder, mut config) = (tempfile::tempdir()?, Config::default());
    given.iter().try_for_each(|assignment| config.assign(assignment))?;
    let mut run = open(folder.path(), config)?;
    let behavior = policy.behavior.clone();
    let goal = GoalColumns::of(&behavior.spaces.observation).map(|_| GoalRule::default());
    run.set_warm_start(
        "default",
        WarmStart { policy: Some(Arc::new(policy)), ..WarmStart::default() },
    );
    run.add(behavior, scene, goal)?;
    let learner = &run.learners()[0];
    assert_eq!(learner.status.policy.layout.previous_action, learner.settings.previous_action);
    Ok((learner.settings.clone(), learner.status.advice.join("\n")))
}

#[test]
fn a_network_setting_is_honoured_refused_or_pointed_out() {
    let (plain, policy) = (Settings::default(), || discrete_policy(HeadKind::Distribution, false));
    for (given, words) in [
        ("hidden_size=16", "hidden_size is 16 here but 32"),
        ("default.hidden_layers=3", "hidden_layers is 3 here but 2"),
        ("activation=relu", "activation is \"relu\" here"),
        ("observation_stack=2", "observation_stack is 2 here but 1"),
    ] {
        assert_refused(start(policy(), &plain, &[given]), &[words]);
    }
    let blind = start(policy().with_previous_action(), &plain, &["previous_action=false"]);
    assert_refused(blind, &["previous_action is false here"]);
    for given in ["hidden_size=32", "hidden_size=0", "activation=auto"] {
        assert_eq!(start(policy(), &plain, &[given]).unwrap().1, "");
    }
    assert!(start(policy(), &plain, &["default.previous_action=true"]).unwrap().0.previous_action);

    let scene = Settings { hidden_size: 16, ..plain };
    let (settings, advice) = start(policy(), &scene, &[]).unwrap();
    assert!(settings.hidden_size == 32 && advice.contains("hidden_size is 16 here but 32"));
    assert_eq!(start(policy(), &scene, &["hidden_size=32"]).unwrap().1, "");
}

#[test]
fn values_and_probabilities_are_never_taken_for_each_other() {
    let algorithm = |head, has_goals, name: &str| {
        start(
            discrete_policy(head, has_goals),
            &Settings::default(),
            &[&format!("algorithm={name}")],
        )
        .map(|(settings, _)| settings.algorithm)
    };
    for (head, has_goals, name, chosen) in [
        (HeadKind::Values, false, "auto", Algorithm::Dqn),
        (HeadKind::Distribution, false, "auto", Algorithm::Ppo),
        (HeadKind::Distribution, true, "auto", Algorithm::Sac),
        (HeadKind::Unstated, true, "auto", Algorithm::Dqn),
        (HeadKind::Unstated, false, "auto", Algorithm::Ppo),
        (HeadKind::Unstated, false, "dqn", Algorithm::Dqn),
    ] {
        assert_eq!(algorithm(head, has_goals, name).unwrap(), chosen);
    }
    assert_refused(algorithm(HeadKind::Values, false, "ppo"), &["set algorithm to dqn"]);
    assert_refused(algorithm(HeadKind::Values, true, "sac"), &["set algorithm to dqn"]);
    assert_refused(algorithm(HeadKind::Distribution, false, "dqn"), &["DQN needs values"]);
}

#[test]
fn a_run_that_ends_within_the_critics_warm_up_says_so() {
    let advice = |head, given: &[&str]| {
        start(discrete_policy(head, false), &Settings::default(), given).unwrap().1
    };
    for algorithm in ["algorithm=ppo", "algorithm=sac"] {
        let [short, long] = ["steps=5000", "steps=20000"]
            .map(|it| advice(HeadKind::Distribution, &[algorithm, it]));
        assert!(short.contains("lower critic_warmup_steps") && long.is_empty());
    }
    assert_eq!(advice(HeadKind::Values, &["steps=5000"]), "");
}

#[test]
fn a_run_that_is_stopped_before_its_first_update_says_so() {
    let [brief, long] = [100, 600].map(|steps| {
        let (folder, mut world) = (tempfile::tempdir().unwrap(), world::World::new(1));
        let mut run = open(folder.path(), Config::default()).unwrap();
        run.add(world::behavior(), &world::settings(), None).unwrap();
        for _ in 0..steps {
            let (transition, episode) = world.step(1, |batch| run.explore(0, batch).unwrap());
            run.record(0, transition, Some(episode));
        }
        run.finish().unwrap();
        run.learners()[0].status.advice.concat()
    });
    assert!(brief.contains("after 100 steps, and an update needs 256") && long.is_empty());
}
