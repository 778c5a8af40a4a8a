use knack_data::clip::{Clip, ClipInfo, Ending, Id, Source};
use knack_data::preferences::{Comparison, Dataset, RewardModel};
use knack_data::settings::{Algorithm, Backend, Settings};
use knack_infer::distribution::{INITIAL_LOG_STD, Squash};
use knack_infer::episode::Episode;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::generator;
use knack_learn::anchor::KL_TAG;
use knack_learn::checkpoint;
use knack_learn::imitation::{against_noise, clone_behavior, dpo};
use knack_learn::learner::Learner;
use knack_learn::ppo::Ppo;
use knack_learn::reward_model::{accuracy, fit};
use knack_learn::trainer::{Delivery, Trainer};
use knack_taste::formula::Formula;
use knack_taste::model::Taste;
use knack_taste::promise::{Promise, TaskFloor};
use knack_taste::signal::{RangedSignal, Signal};
use knack_taste::term::{Shape, Term};
use rand::RngExt;
use std::sync::Arc;

use crate::off_policy;
use crate::world::{self, behavior};

const STEPS: usize = 6;

fn untrained() -> Arc<Policy> {
    let mut policy = Ppo::new(behavior(), world::settings(), 1).policy(0);
    // As sure of itself as a clone is.
    *policy.parameters.last_mut().unwrap() = INITIAL_LOG_STD;
    Arc::new(policy)
}

/// Marks near 500, and actions that `act` chooses for each.
fn clip(seed: u64, mut act: impl FnMut(f32) -> [f32; 4]) -> Clip {
    let mut rng = generator(seed, "marks");
    let marks: Vec<f32> = (0..=STEPS).map(|_| rng.random_range(-0.8..0.8)).collect();
    let info = ClipInfo {
        behavior: behavior(),
        steps: STEPS,
        seconds: 1.0,
        episode: Id::of(&seed.to_le_bytes()),
        first_step: 0,
        ending: Ending::Continues,
        source: Source::Policy,
        policy_steps: 0,
        has_actions: true,
        is_remainder: false,
        recorded_at: seed,
        channels: Vec::new(),
        stage: None,
    };
    let actions = [[0.0; 4]]
        .into_iter()
        .chain(marks[..STEPS].iter().map(|&mark| act(mark)))
        .flatten()
        .collect();
    let observations = marks.iter().map(|mark| 500.0 + mark).collect();
    Clip {
        info,
        observations,
        actions,
        masks: [true, true, false].repeat(STEPS),
        rewards: Vec::new(),
        tracks: Vec::new(),
        motion: Default::default(),
    }
}

pub fn random_clip(seed: u64) -> Clip {
    let mut rng = generator(seed, "actions");
    clip(seed, |_| {
        if rng.random() {
            [rng.random_range(-0.9..0.9), 1.0, 0.0, 0.0]
        } else {
            [rng.random_range(-0.9..0.9), 0.0, 1.0, 0.0]
        }
    })
}

/// Scripted labels for aiming high, one in ten wrong; or with `is_shuffled`, labels that say nothing.
pub fn labelled(seed: u64, count: usize, is_shuffled: bool) -> Dataset {
    let mut dataset = Dataset {
        clips: (0..2 * count as u64).map(|index| random_clip(10_000 * seed + index)).collect(),
        ..Dataset::default()
    };
    dataset.clips.sort_by_key(|clip| clip.info.is_held_out());
    let (mut rng, height) = (generator(seed, "judge"), |clip: &Clip| {
        (0..STEPS).map(|step| clip.action(step)[0]).sum::<f32>()
    });
    for (a, b) in (0..count).map(|pair| (2 * pair, 2 * pair + 1)) {
        let a_wins = (height(&dataset.clips[a]) > height(&dataset.clips[b]))
            != rng.random_bool(if is_shuffled { 0.5 } else { 0.1 });
        dataset.add(Comparison { a, b, preference: a_wins.into() });
    }
    dataset
}

fn mean_aim(policy: &Policy) -> f32 {
    let mut batch = Batch::default();
    for mark in [-0.6, -0.2, 0.2, 0.6] {
        batch.push(
            &[500.0 + mark, 0.0, 0.0, 0.0, 0.0][..policy.model.trunk.inputs],
            &[true, true, false],
        );
    }
    policy.decide(&mut batch, None).unwrap();
    batch
        .samples
        .chunks_exact_mut(4)
        .map(|row| (Squash::Tanh.apply(&behavior().spaces.action, row), row[0]).1)
        .sum::<f32>()
        / 4.0
}

#[test]
fn a_reward_model_learns_a_taste_and_nothing_from_shuffled_labels() {
    for seed in 1..=3 {
        let [real, control] = [false, true].map(|is_shuffled| {
            let dataset = labelled(seed, 600, is_shuffled);
            accuracy(&fit(&dataset, &Settings::default(), seed).unwrap(), &dataset)
                .held_out
                .unwrap()
        });
        assert!(real.share > 0.78 && control.share < 0.62, "seed {seed}: {real} against {control}");
    }
}

#[test]
fn a_clip_scores_the_same_after_saving_and_unseen_states_have_a_spread() {
    let model = fit(&labelled(1, 20, false), &Settings::default(), 1).unwrap();
    let loaded = RewardModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let mut unseen = random_clip(7);
    assert_eq!((loaded.judge(&unseen), loaded.members.len()), (model.judge(&unseen), 3));
    unseen.observations.fill(490.0);
    assert!(model.judge(&unseen).1 > 0.01);
}

/// Fine-tunes an untrained policy towards aiming high, while each episode reports `success`.
fn tuned(settings: Settings, updates: u64, success: impl Fn(u64) -> bool) -> (Trainer, Vec<f64>) {
    let start = Arc::new(untrained().with_previous_action());
    let settings = Settings { critic_warmup_steps: 512, ..settings.shaped_like(&start) };
    let model = Arc::new(Taste::from(fit(&labelled(1, 200, false), &settings, 1).unwrap()));
    let mut trainer = Trainer::new(behavior(), settings, 1);
    trainer.learner.start_from(start.clone());
    let mut divergences = Vec::new();
    for update in 0..updates {
        let mut rollout = world::explore(&trainer.policy(), update, 256);
        rollout.episodes.iter_mut().for_each(|episode| {
            *episode = Episode { success: success(update), ..Episode::default() }
        });
        let delivery = Delivery {
            rollout,
            seconds: 1.0,
            reward_model: Some(model.clone()),
            ..Delivery::default()
        };
        divergences
            .extend(trainer.learn(&delivery, &|| false).unwrap().unwrap().scalars.get(KL_TAG));
        assert_eq!(
            trainer.policy().parameters == start.parameters,
            update < 2,
            "the critic warms up alone"
        );
    }
    (trainer, divergences)
}

#[test]
fn under_a_promise_a_lost_task_calls_back_a_policy_that_was_seen_to_keep_it() {
    let start = Arc::new(untrained().with_previous_action());
    let settings = Settings { critic_warmup_steps: 512, ..world::settings().shaped_like(&start) };
    let model = Arc::new(Taste::from(fit(&labelled(1, 200, false), &settings, 1).unwrap()));
    let episode = |success| Episode { success, ..Episode::default() };
    let promise = Promise::new(&vec![episode(true); 200], &[], 0.05);
    let mut trainer = Trainer::new(behavior(), settings, 1);
    trainer.learner.start_from(start);
    let mut update = |index, success| {
        let mut rollout = world::explore(&trainer.policy(), index, 256);
        rollout.episodes.fill(episode(success));
        let (reward_model, task_floor) =
            (Some(model.clone()), Some(TaskFloor { promise, caution: 0.0 }));
        let delivery =
            Delivery { rollout, seconds: 1.0, reward_model, task_floor, ..Delivery::default() };
        let row = trainer.learn(&delivery, &|| false).unwrap().unwrap();
        (trainer.policy().parameters.clone(), row.scalars["reward_model/weight"])
    };
    let history: Vec<_> = (0..8).map(|index| update(index, index != 6)).collect();
    // Update 5 made the policy that failed, and learned from the sound play of the one before.
    assert!(history[6].0 == history[4].0 && history[5].0 != history[4].0);
    assert!((history[7].1 / history[6].1 - 0.5).abs() < 1e-6);
}

#[test]
fn the_anchor_holds_the_budget_and_without_it_the_warning_fires() {
    let settings = |kl_budget| Settings { kl_budget, task_reward_weight: 0.0, ..world::settings() };
    let (anchored, divergences) = tuned(settings(2.0), 60, |_| true);
    let settled = divergences[30..].iter().sum::<f64>() / divergences[30..].len() as f64;
    assert!((1.4..2.8).contains(&settled), "{divergences:?}");
    let warns = |trainer: &Trainer, words: &str| {
        trainer.status().warnings.iter().any(|warning| warning.contains(words))
    };
    assert!(!warns(&anchored, "moved far") && !warns(&anchored, "fell"));
    assert!(mean_aim(&anchored.policy()) > 0.2, "{}", mean_aim(&anchored.policy()));

    let (free, divergences) =
        tuned(Settings { task_reward_weight: 1e-3, ..settings(0.0) }, 60, |update| update < 30);
    assert!(divergences[divergences.len() - 1] > 2.0 * settled, "{divergences:?}");
    assert!(warns(&free, "success fell from 100% to 0%"));
    assert!(warns(&free, "far more than the labelled clips"));

    // The same distance is too far once the run goes on with a tight budget.
    assert!(!warns(&free, "moved far"));
    let mut tight = Trainer::new(behavior(), settings(0.5).shaped_like(&free.policy()), 1);
    checkpoint::restore(&mut tight, &checkpoint::write(&free).unwrap()).unwrap();
    let delivery = Delivery {
        rollout: world::explore(&tight.policy(), 60, 256),
        reward_model: Some(Arc::new(Taste::from(
            fit(&labelled(1, 200, false), &settings(0.5), 1).unwrap(),
        ))),
        ..Delivery::default()
    };
    tight.learn(&delivery, &|| false).unwrap();
    assert!(warns(&tight, "moved far"), "{divergences:?}");
}

#[test]
fn a_tuning_checkpoint_keeps_its_baseline_and_anchor_on_either_backend() {
    let [fused, stock] = [Backend::Fused, Backend::Ndarray]
        .map(|backend| tuned(Settings { backend, ..world::settings() }, 4, |_| true));
    assert!((fused.1[1] / stock.1[1] - 1.0).abs() < 0.1, "{:?} against {:?}", fused.1, stock.1);
    let bytes = checkpoint::write(&fused.0).unwrap();
    let mut restored =
        Trainer::new(behavior(), world::settings().shaped_like(&fused.0.policy()), 9);
    checkpoint::restore(&mut restored, &bytes).unwrap();
    assert_eq!(
        (restored.policy(), checkpoint::write(&restored).unwrap()),
        (fused.0.policy(), bytes)
    );
}

#[test]
fn dpo_moves_towards_the_winners_and_hardly_on_shuffled_labels() {
    let mut start = untrained().with_previous_action();
    start.normalizer.mean[0] = 500.0;
    let settings = Settings { kl_budget: 1.0, dpo_beta: 0.1, ..world::settings() };
    for seed in 1..=3 {
        let [(real, figures), (control, _)] = [false, true].map(|is_shuffled| {
            dpo(Arc::new(start.clone()), &labelled(seed, 400, is_shuffled), &settings, seed)
                .unwrap()
        });
        assert!(
            mean_aim(&real) > 0.15 && mean_aim(&real) > 1.5 * mean_aim(&control).abs(),
            "{} against {}",
            mean_aim(&real),
            mean_aim(&control)
        );
        assert!(
            figures["winner_log_ratio"] > figures["loser_log_ratio"].max(0.0)
                && figures["held_out_accuracy"] > 0.7
        );
    }
}

#[test]
fn a_clone_copies_its_demonstrations_and_dpo_against_noise_keeps_it() {
    let expert = |mark: f32| [mark, f32::from(mark <= 0.0), f32::from(mark > 0.0), 0.0];
    let clips: Vec<_> = (0..40).map(|seed| clip(seed, expert)).collect();
    let settings = Settings { previous_action: true, clone_updates: 400, ..world::settings() };
    let (clone, _) = clone_behavior(behavior(), &clips, &settings, 1).unwrap();
    assert!(
        world::score(&clone) > 0.9
            && !clone.layout.previous_action
            && world::score(&untrained()) < 0.3
    );
    let (refined, figures) =
        dpo(Arc::new(clone), &against_noise(clips.clone(), 0.5, 1), &settings, 1).unwrap();
    assert!(world::score(&refined) > 0.75 && figures["accuracy"] > 0.5);

    let error = clone_behavior(behavior(), &clips[..2], &settings, 1).unwrap_err().to_string();
    assert!(error.contains("12 decisions") && error.contains("record more"), "{error}");
}

#[test]
fn a_new_reward_model_rescores_what_the_replay_buffer_holds() {
    let settings = Settings {
        previous_action: true,
        task_reward_weight: 0.0,
        ..off_policy::settings(Algorithm::Sac)
    };
    let mut dataset = labelled(1, 200, false);
    let mut trainer = Trainer::new(behavior(), Settings { updates_per_step: 4.0, ..settings }, 1);
    for (steps, wanted) in [(256, 1.0), (128, -1.0)] {
        let model = Arc::new(Taste::from(fit(&dataset, &world::settings(), 1).unwrap()));
        let rollout = world::explore(&trainer.policy(), 1, steps);
        trainer
            .learn(&Delivery { rollout, reward_model: Some(model), ..Delivery::default() }, &|| {
                false
            })
            .unwrap();
        assert!(wanted * mean_aim(&trainer.policy()) > 0.3, "{}", mean_aim(&trainer.policy()));
        dataset
            .training
            .iter_mut()
            .chain(&mut dataset.held_out)
            .for_each(|pair| pair.preference = 1.0 - pair.preference);
    }
}

#[test]
fn a_new_formula_rescores_what_the_replay_buffer_holds() {
    let settings = Settings {
        previous_action: true,
        task_reward_weight: 0.0,
        ..off_policy::settings(Algorithm::Sac)
    };
    let mut trainer = Trainer::new(behavior(), Settings { updates_per_step: 4.0, ..settings }, 1);
    let aim = Signal::Action(behavior().spaces.action.parts()[0].name.clone(), 0);
    let signals = [RangedSignal { signal: aim, low: -1.0, high: 1.0 }];
    for (steps, wanted) in [(256, 1.0), (128, -1.0)] {
        let formula = Formula::new(&signals, [(Term { signal: 0, shape: Shape::Level }, wanted)]);
        let reward_model = Some(Arc::new(Taste { formula, ..Taste::of_rule(behavior().spaces) }));
        let rollout = world::explore(&trainer.policy(), 1, steps);
        trainer
            .learn(&Delivery { rollout, reward_model, ..Delivery::default() }, &|| false)
            .unwrap();
        assert!(wanted * mean_aim(&trainer.policy()) > 0.3, "{}", mean_aim(&trainer.policy()));
    }
}
