use crate::world::{self, World, behavior};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::{Squash, sample_uniformly};
use knack_infer::episode::Episode;
use knack_infer::goal::{GoalColumns, GoalRule};
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_infer::tensor_file::TensorReader;
use knack_learn::checkpoint;
use knack_learn::trainer::{Delivery, Trainer};
use rand::RngExt;

pub fn gradient_steps(trainer: &Trainer) -> u64 {
    let bytes = checkpoint::write(trainer).unwrap();
    let (_, header) = TensorReader::open::<serde_json::Value>(checkpoint::FORMAT, &bytes).unwrap();
    header["off_policy"]["updates"].as_u64().unwrap()
}

pub fn settings(algorithm: Algorithm) -> Settings {
    Settings { algorithm, hidden_size: 32, warmup_steps: 128, ..world::settings() }
}

pub fn feed(trainer: &mut Trainer, rollout: Rollout) -> knack_data::run_folder::metrics::Scalars {
    trainer.learn(&Delivery { rollout, ..Delivery::default() }, &|| false).unwrap().unwrap().scalars
}

fn trained(settings: Settings, seed: u64, chunks: u64, edit: impl Fn(&mut Rollout)) -> Trainer {
    let mut trainer = Trainer::new(behavior(), settings, seed);
    for chunk in 0..chunks {
        let mut rollout = world::explore(&trainer.policy(), 1000 * seed + chunk, 64);
        edit(&mut rollout);
        feed(&mut trainer, rollout);
    }
    trainer
}

#[test]
fn each_actor_critic_learns_mixed_masked_actions_and_not_from_shuffled_rewards() {
    for (algorithm, scale) in
        [(Algorithm::Sac, 1e3), (Algorithm::Td3, 1.0), (Algorithm::Ddpg, 1e-2)]
    {
        let score = |seed, edit: &dyn Fn(&mut Rollout)| {
            world::score(&trained(settings(algorithm), seed, 20, edit).policy())
        };
        let scaled =
            |rollout: &mut Rollout| rollout.rewards.iter_mut().for_each(|reward| *reward *= scale);
        let reached = [1, 2, 3].map(|seed| score(seed, &scaled));
        let control = [1, 2, 3].map(|seed| score(seed, &|rollout| rollout.rewards.rotate_left(7)));
        // One control may well land on the right side by luck.
        let control_mean = control.iter().sum::<f32>() / 3.0;
        assert!(
            reached.iter().all(|&score| score > 0.85) && control_mean < 0.6,
            "{algorithm}: {reached:?}, control {control:?}"
        );
    }
}

#[test]
fn a_truncation_keeps_the_future_and_an_end_does_not() {
    let value_with = |outcome: Outcome| {
        let settings = Settings { gamma: 0.8, tau: 0.05, ..settings(Algorithm::Td3) };
        let edit =
            |rollout: &mut Rollout| (rollout.rewards.fill(1.0), rollout.outcomes.fill(outcome)).0;
        let mut trainer = trained(settings, 1, 16, edit);
        let mut last = world::explore(&trainer.policy(), 99, 64);
        edit(&mut last);
        feed(&mut trainer, last)["train/mean_value"]
    };
    let (truncated, ended) = (value_with(Outcome::Truncated), value_with(Outcome::Ended));
    assert!((truncated - 5.0).abs() < 0.3 && (ended - 1.0).abs() < 0.1, "{truncated}, {ended}");
}

/// The first state allows only the choice that pays nothing, and is cut short in a state that allows
/// only the one that pays 1.
#[test]
fn a_truncation_is_bootstrapped_with_what_the_next_state_allows() {
    let action = ActionSpace::new([("side", ActionKind::Discrete(2))]).unwrap();
    let behavior = Behavior { spaces: Spaces { action, ..behavior().spaces }, ..behavior() };
    let cut = Transition {
        stream: 0,
        input: &[0.0],
        mask: &[true, false],
        sample: &[1.0, 0.0],
        log_probability: 0.0,
        reward: 0.0,
        memory: &[],
        payments: &[],
        next_input: &[1.0],
        next_mask: &[false, true],
        outcome: Outcome::Truncated,
        ruling: None,
        poses: &[],
        teammates: [&[]; 2],
    };
    let ended = Transition { input: &[1.0], mask: &[true; 2], outcome: Outcome::Ended, ..cut };
    let steps = [
        cut,
        Transition { reward: -1.0, ..ended },
        Transition { sample: &[0.0, 1.0], reward: 1.0, ..ended },
    ];
    let mut rollout = Rollout::default();
    steps.into_iter().cycle().take(450).for_each(|step| rollout.push(step));
    for algorithm in [Algorithm::Dqn, Algorithm::Td3] {
        let settings = Settings {
            gamma: 0.9,
            tau: 0.05,
            minibatch_size: 512,
            hidden_size: 8,
            ..settings(algorithm)
        };
        let value = feed(&mut Trainer::new(behavior.clone(), settings, 1), rollout.clone())["train/mean_value"];
        // The mean of 0.9, -1 and 1. With the mask of the state before, the first would be -0.9.
        assert!((value - 0.3).abs() < 0.15, "{algorithm}: {value}");
    }
}

#[test]
fn the_number_of_updates_depends_on_the_steps_alone() {
    for (agents, chunk_steps) in [(1, 64), (16, 64), (5, 20)] {
        let settings = Settings { updates_per_step: 0.25, ..settings(Algorithm::Sac) };
        let (mut trainer, mut world) = (Trainer::new(behavior(), settings, 1), World::new(1));
        for _ in 0..320 / chunk_steps {
            let mut rollout = world.rollout(&trainer.policy(), None, chunk_steps);
            rollout
                .streams
                .iter_mut()
                .enumerate()
                .for_each(|(row, stream)| *stream = row as u64 % agents);
            feed(&mut trainer, rollout);
        }
        assert_eq!(gradient_steps(&trainer), (320 - 128) / 4);
    }
}

#[test]
fn a_checkpoint_with_its_buffer_goes_on_bit_for_bit_and_one_without_refills_first() {
    for save_replay in [true, false] {
        let settings = Settings { save_replay, curiosity_weight: 0.1, ..settings(Algorithm::Sac) };
        let mut original = trained(settings.clone(), 1, 3, |_| {});
        let mut restored = Trainer::new(behavior(), settings, 99);
        checkpoint::restore(&mut restored, &checkpoint::write(&original).unwrap()).unwrap();
        let before = original.policy();
        assert_eq!(restored.policy(), before);
        for trainer in [&mut original, &mut restored] {
            feed(trainer, world::explore(&before, 7, 64));
        }
        let expected = if save_replay { original.policy() } else { before };
        assert_eq!(restored.policy().parameters, expected.parameters);
    }
}

/// Flips bits until they match a goal, in at most as many steps as there are bits.
struct Bits {
    count: usize,
    rng: Rng,
    /// Changes each observation: the agent's own value, the bits, and the goal.
    flaw: fn(&mut f32, &mut [f32], &mut [f32]),
}

impl Bits {
    fn new(count: usize, seed: u64) -> Self {
        Self { count, rng: generator(seed, "bits"), flaw: |_, _, _| {} }
    }

    fn rule() -> GoalRule {
        GoalRule { tolerance: 0.5, ends_on_success: true, ..GoalRule::default() }
    }

    fn trainer(&self, settings: Settings, seed: u64) -> Trainer {
        let spaces = Spaces {
            observation: GoalColumns::add_to(
                &ObservationSpace::new([("own", 1)]).unwrap(),
                self.count,
            )
            .unwrap(),
            action: ActionSpace::new([("flip", ActionKind::Discrete(self.count))]).unwrap(),
        };
        Trainer::with_goal(Behavior { spaces, ..behavior() }, settings, Some(Self::rule()), seed)
    }

    fn play(&mut self, policy: &Policy, random_rate: f64, episodes: usize) -> Rollout {
        let (spaces, mut rollout, mut batch) =
            (&policy.behavior.spaces, Rollout::default(), Batch::default());
        let (columns, mask) =
            (GoalColumns::of(&spaces.observation).unwrap(), vec![true; self.count]);
        for _ in 0..episodes {
            let [mut bits, goal] = [(); 2].map(|()| {
                (0..self.count).map(|_| self.rng.random::<bool>().into()).collect::<Vec<f32>>()
            });
            let observe = |bits: &[f32]| {
                let (mut own, mut bits, mut goal) = (vec![0.0], bits.to_vec(), goal.clone());
                (self.flaw)(&mut own[0], &mut bits, &mut goal);
                columns.insert(&Self::rule(), &mut own, &bits, &goal);
                own
            };
            for step in 1..=self.count {
                batch.clear();
                batch.push(&observe(&bits), &mask);
                policy.decide(&mut batch, None).unwrap();
                if self.rng.random_bool(random_rate) {
                    sample_uniformly(&spaces.action, &mask, &mut self.rng, &mut batch.samples);
                }
                Squash::Tanh.apply(&spaces.action, &mut batch.samples);
                bits.iter_mut()
                    .zip(&batch.samples)
                    .for_each(|(bit, flip)| *bit = (*bit - flip).abs());
                let (next_input, is_over) = (&observe(&bits), bits == goal || step == self.count);
                let outcome = if is_over { Outcome::Truncated } else { Outcome::Continued };
                let (input, sample) = (&batch.inputs, &batch.samples);
                rollout.push(Transition {
                    stream: 0,
                    input,
                    mask: &mask,
                    sample,
                    log_probability: 0.0,
                    reward: 0.0,
                    memory: &[],
                    payments: &[],
                    next_mask: &mask,
                    next_input,
                    outcome,
                    ruling: None,
                    poses: &[],
                    teammates: [&[]; 2],
                });
                if is_over {
                    break;
                }
            }
            let success = next_is_goal(&rollout, columns, policy.model.trunk.inputs);
            rollout.episodes.push(Episode { success, ..Episode::default() });
        }
        rollout
    }
}

fn next_is_goal(rollout: &Rollout, columns: GoalColumns, width: usize) -> bool {
    let last = &rollout.next_inputs[rollout.next_inputs.len() - width..];
    last[columns.achieved()] == last[columns.desired()]
}

#[test]
fn dqn_learns_to_flip_bits_with_hindsight_and_not_without() {
    for seed in 1..=3 {
        let [with, without] = [4, 0].map(|hindsight_goals| {
            let mut bits = Bits::new(14, seed);
            let settings = Settings {
                hindsight_goals,
                hidden_size: 64,
                tau: 0.02,
                ..settings(Algorithm::Auto)
            };
            let mut trainer = bits.trainer(settings, seed);
            while trainer.status().counters.steps < 16_000 {
                let status = trainer.status();
                feed(&mut trainer, bits.play(&status.policy, status.random_action_rate, 4));
            }
            Bits::new(14, 100 + seed)
                .play(&trainer.policy(), 0.0, 100)
                .episodes
                .iter()
                .filter(|episode| episode.success)
                .count()
        });
        assert!(with >= 80 && without <= 30, "seed {seed}: {with}% against {without}%");
    }
}

#[test]
fn advice_names_what_keeps_hindsight_from_helping() {
    let advice = |flaw, pay: fn(&mut Rollout), steps: u64| {
        let mut bits = Bits { flaw, ..Bits::new(8, 1) };
        let settings =
            Settings { updates_per_step: 0.001, learning_rate: 0.0, ..settings(Algorithm::Auto) };
        let mut trainer = bits.trainer(settings, 1);
        while trainer.status().counters.steps < steps {
            let mut rollout = bits.play(&trainer.policy(), 1.0, 50);
            pay(&mut rollout);
            feed(&mut trainer, rollout);
        }
        trainer.status().advice.join("\n")
    };
    assert_eq!(advice(|_, _, _| {}, |_| {}, 1), "");
    assert!(advice(|_, _, goal| goal.fill(1.0), |_| {}, 1).contains("same in every episode"));
    assert!(
        advice(|own, bits, goal| *own = 3.0 * (bits[2] - goal[2]), |_| {}, 1)
            .contains("\"own\" gives the desired goal away")
    );
    let by_distance = |rollout: &mut Rollout| {
        let distances = rollout
            .next_inputs
            .chunks(25)
            .map(|next| -next[16..24].iter().map(|gap| gap.abs()).sum::<f32>());
        rollout.rewards = distances.collect();
    };
    assert!(advice(|_, _, _| {}, by_distance, 1).contains("follows the distance"));
    let stuck = advice(|_, bits, _| bits.fill(0.0), |_| {}, 50_000);
    assert!(
        ["flat", "moves in only 0.0%", "lie outside"].iter().all(|words| stuck.contains(words)),
        "{stuck}"
    );
}

#[test]
fn the_difficulty_rises_with_success_and_only_the_whole_task_tells_what_a_policy_is_worth() {
    let settings = Settings { curriculum: true, curriculum_step: 0.5, ..world::settings() };
    let mut trainer = Trainer::new(behavior(), settings, 1);
    let seen = [false, true, true, false, true].map(|success| {
        let mut rollout = world::explore(&trainer.policy(), 1, 100);
        rollout.episodes.iter_mut().for_each(|episode| episode.success = success);
        feed(&mut trainer, rollout);
        (trainer.status().difficulty, trainer.status().sample.is_some())
    });
    assert_eq!(seen, [(0.0, false), (0.5, false), (1.0, false), (1.0, true), (1.0, true)]);
}

#[test]
fn curiosity_turns_either_learner_away_from_what_it_has_seen() {
    // With no reward, one side leads to where it has always been, and the other anywhere.
    let explorers = |algorithm, curiosity_weight, seed| {
        let trainer = trained(
            Settings { curiosity_weight, updates_per_step: 0.1, ..settings(algorithm) },
            seed,
            250,
            |rollout| {
                rollout.rewards.fill(0.0);
                let steps = rollout.next_inputs.iter_mut().zip(rollout.samples.chunks(4));
                steps
                    .filter(|(_, sample)| sample[1 + seed as usize % 2] == 1.0)
                    .for_each(|(next, _)| *next = 500.0);
            },
        );
        let samples = World::new(9)
            .rollout(&trainer.policy(), Some(&mut generator(9, "actions")), 200)
            .samples;
        samples.chunks(4).filter(|sample| sample[1 + seed as usize % 2] == 0.0).count()
    };
    for algorithm in [Algorithm::Ppo, Algorithm::Td3] {
        // By the median, since TD3 ends with no preference for about one seed in eight.
        let mut curious = [1, 2, 3, 4, 5].map(|seed| explorers(algorithm, 1.0, seed));
        curious.sort();
        assert!(curious[2] > 150, "{algorithm}: {curious:?} of 200");
    }
    assert!(explorers(Algorithm::Ppo, 0.0, 1) < 130);
}
