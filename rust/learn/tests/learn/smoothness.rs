use crate::{off_policy, world};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::Squash;
use knack_infer::policy::Batch;
use knack_infer::random::{Rng, generator};
use knack_infer::space::{ActionKind, ActionSpace};
use knack_learn::algorithms::explore;
use knack_learn::trainer::Trainer;
use rand::RngExt;

/// A coin is tossed at each step, and to follow it pays a little more. Gives the mean change of the
/// action's last value too.
fn play(trainer: &Trainer, steps: usize, is_training: bool, rng: &mut Rng) -> (Rollout, f32) {
    let (status, space) = (trainer.status(), &trainer.behavior.spaces.action);
    let (mut rollout, mut batch, mut changes) = (Rollout::default(), Batch::default(), 0.0);
    let toss = |rng: &mut Rng| if rng.random() { 1.0 } else { -1.0 };
    let (mut input, mask) =
        ([vec![toss(rng)], vec![0.0; space.size()]].concat(), vec![true; space.mask_size()]);
    for step in 1..=steps {
        batch.clear();
        batch.push(&input, &mask);
        match is_training {
            true => explore(
                (&status.policy, status.random_action_rate),
                trainer.settings.algorithm,
                rng,
                &mut batch,
            ),
            false => status.policy.decide(&mut batch, None),
        }
        .unwrap();
        let mut next_input = [&[toss(rng)], &batch.samples[..]].concat();
        Squash::Tanh.apply(space, &mut next_input[1..]);
        let (now, before) = (next_input[space.size()], input[space.size()]);
        changes += (now - before).abs();
        rollout.push(Transition {
            stream: 0,
            input: &input,
            memory: &[],
            mask: &mask,
            sample: &batch.samples,
            log_probability: batch.log_probabilities.first().copied().unwrap_or(0.0),
            reward: 1.0 + 0.3 * input[0] * now,
            payments: &[],
            next_input: &next_input,
            next_mask: &mask,
            outcome: if step == steps { Outcome::Truncated } else { Outcome::Continued },
            ruling: None,
            poses: &[],
            teammates: [&[]; 2],
        });
        input = next_input;
    }
    (rollout, changes / steps as f32)
}

#[test]
fn every_learner_changes_its_action_less_with_smoothness() {
    let (value, choice) = (ActionKind::Continuous(1), ActionKind::Discrete(2));
    for (algorithm, kind) in [
        (Algorithm::Ppo, value),
        (Algorithm::Ppo, choice),
        (Algorithm::Sac, value),
        (Algorithm::Td3, value),
        (Algorithm::Dqn, choice),
    ] {
        for seed in 1..=3 {
            let [plain, smooth] = [0.0, 2.0].map(|smoothness| {
                let mut behavior = world::behavior();
                behavior.spaces.action = ActionSpace::new([("side", kind)]).unwrap();
                let previous_action = smoothness == 0.0;
                let settings = Settings {
                    smoothness,
                    previous_action,
                    gamma: 0.5,
                    updates_per_step: 0.2,
                    ..off_policy::settings(algorithm)
                };
                let (mut trainer, mut rng) =
                    (Trainer::new(behavior, settings, seed), generator(seed, "coins"));
                for _ in 0..20 {
                    let (rollout, _) = play(&trainer, 256, true, &mut rng);
                    off_policy::feed(&mut trainer, rollout);
                }
                play(&trainer, 400, false, &mut rng).1
            });
            assert!(plain > 0.4 && smooth < 0.3 * plain, "{algorithm} {kind:?}: {plain}, {smooth}");
        }
    }
}
