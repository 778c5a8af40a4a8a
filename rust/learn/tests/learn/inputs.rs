//! Inputs that never vary, that start to vary late, and that are tiny.

use crate::off_policy::{self, feed};
use crate::{preferences, world};
use knack_data::clip::Clip;
use knack_data::preferences::Dataset;
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::{Algorithm, Settings};
use knack_infer::policy::{Batch, Behavior, HeadKind, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_learn::checkpoint;
use knack_learn::imitation::{clone_behavior, dpo};
use knack_learn::reward_model::fit;
use knack_learn::trainer::Trainer;
use rand::RngExt;
use std::sync::Arc;

const ALGORITHMS: [Algorithm; 3] = [Algorithm::Ppo, Algorithm::Sac, Algorithm::Dqn];

/// Makes an observation of a mark, whose side is to be named, and of a number that means nothing.
/// Both lie between -1 and 1.
type Observe = fn(f32, f32) -> [f32; 2];

fn trainer(algorithm: Algorithm, observation_stack: usize, seed: u64) -> Trainer {
    let spaces = Spaces {
        observation: ObservationSpace::new([("", 2)]).unwrap(),
        action: ActionSpace::new([("side", ActionKind::Discrete(2))]).unwrap(),
    };
    let settings = Settings {
        observation_stack,
        updates_per_step: 0.125,
        critic_warmup_steps: 0,
        kl_budget: 0.0,
        ..off_policy::settings(algorithm)
    };
    Trainer::new(Behavior { spaces, ..world::behavior() }, settings, seed)
}

fn play(policy: &Policy, observe: Observe, mut actions: Option<&mut Rng>, seed: u64) -> Rollout {
    let (mut rng, mut rollout, mut batch) =
        (generator(seed, "marks"), Rollout::default(), Batch::default());
    for _ in 0..256 {
        let [mark, noise] = [(); 2].map(|()| rng.random_range(-1.0..1.0));
        batch.clear();
        batch.push(&observe(mark, noise).repeat(policy.layout.observation_stack), &[true; 2]);
        policy.decide(&mut batch, actions.as_deref_mut()).unwrap();
        rollout.push(Transition {
            stream: 0,
            input: &batch.inputs,
            mask: &batch.masks,
            sample: &batch.samples,
            log_probability: batch.log_probabilities.first().copied().unwrap_or(0.0),
            reward: batch.samples[usize::from(mark > 0.0)],
            memory: &[],
            payments: &[],
            next_input: &batch.inputs,
            next_mask: &batch.masks,
            outcome: Outcome::Ended,
            ruling: None,
            poses: &[],
            teammates: [&[]; 2],
        });
    }
    rollout
}

fn train(trainer: &mut Trainer, observe: Observe, updates: u64) -> Arc<Policy> {
    for _ in 0..updates {
        let policy = trainer.policy();
        let mut actions = generator(policy.steps, "actions");
        feed(trainer, play(&policy, observe, Some(&mut actions), policy.steps));
    }
    trainer.policy()
}

fn success(policy: &Policy, observe: Observe) -> f32 {
    play(policy, observe, None, u64::MAX).rewards.iter().sum::<f32>() / 256.0
}

#[test]
fn an_input_that_never_varied_or_only_by_rounding_has_no_effect() {
    let constant: Observe = |mark, _| [mark, 100.0];
    let rounded: Observe = |mark, noise| [mark, if noise > 0.0 { 1e4 } else { 1e4f32.next_up() }];
    for algorithm in ALGORITHMS {
        for (observe, stack) in [(constant, 1), (rounded, 3)] {
            let policy = train(&mut trainer(algorithm, stack, 1), observe, 8);
            assert_eq!((policy.ignored_columns(), policy.normalizer.std[1]), (vec![1], 1.0));
            let [usual, other] = [observe, |mark, _| [mark, 99.0]].map(|it| success(&policy, it));
            assert!(usual > 0.9 && usual == other, "{algorithm}: {usual} and {other}");
        }
        let control = train(&mut trainer(algorithm, 1, 1), |mark, noise| [mark, 1e4 + noise], 2);
        assert!(control.ignored_columns().is_empty());
    }
}

#[test]
fn an_input_near_a_billionth_is_learned_like_any_other() {
    let tiny: Observe = |mark, noise| [1e-9 * mark, noise];
    for (algorithm, seed) in ALGORITHMS.into_iter().flat_map(|it| [(it, 1), (it, 2)]) {
        let [reached, control] = [tiny, |_, noise| [0.0, noise]]
            .map(|observe| success(&train(&mut trainer(algorithm, 1, seed), observe, 8), observe));
        assert!(reached > 0.9 && control < 0.65, "{algorithm}: {reached} against {control}");
    }
}

#[test]
fn an_input_that_starts_to_vary_is_learned_in_the_run_after_a_resume_and_in_a_later_run() {
    // A spread of 1 would hide this input.
    let late: Observe = |mark, noise| [1e-6 * mark, noise];
    for algorithm in ALGORITHMS {
        let mut first = trainer(algorithm, 1, 1);
        let blind = train(&mut first, |_, noise| [0.0, noise], 3);
        let [mut resumed, mut later, mut unseeing] = [2, 3, 4].map(|it| trainer(algorithm, 1, it));
        checkpoint::restore(&mut resumed, &checkpoint::write(&first).unwrap()).unwrap();
        assert_eq!(resumed.policy(), blind);
        later.learner.start_from(blind.clone());
        train(&mut unseeing, |_, _| [0.0, 0.0], 3);
        let rates = [first, resumed, later, unseeing]
            .map(|mut trainer| success(&train(&mut trainer, late, 14), late));
        assert!(rates.iter().all(|&rate| rate > 0.85), "{algorithm}: {rates:?}");
        assert!(success(&blind, late) < 0.65);
    }
}

#[test]
fn an_input_that_is_constant_in_a_later_run_too_stays_ignored() {
    for algorithm in ALGORITHMS {
        let start = train(&mut trainer(algorithm, 1, 1), |mark, _| [mark, 100.0], 2);
        let mut of_version_1 = Policy { head: HeadKind::Unstated, ..(*start).clone() };
        let first = start.model.trunk.layer(0);
        of_version_1.parameters[first.weights][first.outputs..].fill(0.3);
        of_version_1.normalizer.std[1] = 1e-4;
        for start in [start, Arc::new(of_version_1)] {
            let mut later = trainer(algorithm, 1, 2);
            later.learner.start_from(start);
            assert_eq!(train(&mut later, |mark, _| [mark, 99.0], 2).ignored_columns(), [1]);
        }
    }
}

/// Puts a second value, made of the mark, into each observation.
fn widened(mut dataset: Dataset, second: fn(f32) -> f32) -> Dataset {
    for Clip { info, observations, .. } in &mut dataset.clips {
        info.behavior.spaces.observation = ObservationSpace::new([("", 2)]).unwrap();
        *observations = observations.iter().flat_map(|&mark| [mark, second(mark)]).collect();
    }
    dataset
}

#[test]
fn cloning_dpo_and_a_reward_model_ignore_what_never_varied() {
    let labels = |second| widened(preferences::labelled(1, 20, false), second);
    let rounded = labels(|mark| if mark > 500.0 { 100.0 } else { 100f32.next_up() });
    let [other, varied] = [labels(|_| 99.0), labels(|mark| mark)];
    let settings = Settings { clone_updates: 10, dpo_updates: 10, ..world::settings() };

    let behavior = rounded.clips[0].info.behavior.clone();
    let clone = Arc::new(clone_behavior(behavior, &rounded.clips, &settings, 1).unwrap().0);
    assert_eq!((clone.ignored_columns(), clone.normalizer.std[1]), (vec![1], 1.0));
    let ignored = |labels| dpo(clone.clone(), labels, &settings, 1).unwrap().0.ignored_columns();
    assert_eq!([ignored(&other), ignored(&varied)], [vec![1], vec![]]);

    let model = fit(&rounded, &Settings { ensemble_size: 2, ..settings }, 1).unwrap();
    let [usual, other, varied] = [rounded, other, varied].map(|it| model.judge(&it.clips[0]));
    assert!(usual == other && usual == varied && usual.0.is_finite());
    assert!(model.normalizer.std.iter().all(|std| std.is_finite()));
}
