//! Holds the raw gradient of each fused loss against that of its definition. Weights would not do:
//! Adam takes the same step for a gradient of any scale.

use crate::off_policy::feed;
use crate::{preferences, world};
use knack_data::clip::Clip;
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::{Algorithm, Backend, Settings};
use knack_infer::distribution::{Squash, sample_uniformly};
use knack_infer::network::{Mlp, kernels};
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::random::{Rng, generator, normal};
use knack_infer::space::ActionKind::{self, Continuous, Discrete};
use knack_infer::space::{ActionSpace, ObservationSpace, Spaces};
use knack_infer::tensor_file::TensorReader;
use knack_learn::checkpoint;
use knack_learn::trainer::Trainer;
use rand::RngExt;

const WIDTH: usize = 19;
const ROWS: usize = 48;
const AGENTS: usize = 3;
const MIXED: [(&str, ActionKind); 3] =
    [("a", Continuous(3)), ("b", Discrete(3)), ("c", Discrete(4))];

fn behavior(actions: &[(&str, ActionKind)]) -> Behavior {
    let spaces = Spaces {
        observation: ObservationSpace::new([("", WIDTH)]).unwrap(),
        action: ActionSpace::new(actions.iter().copied()).unwrap(),
    };
    Behavior { spaces, ..world::behavior() }
}

/// An observation, and a mask that allows at least two choices of each part.
fn state(space: &ActionSpace, rng: &mut Rng) -> (Vec<f32>, Vec<bool>) {
    let mut mask = vec![true; space.mask_size()];
    for part in space.discrete_parts() {
        mask[rng.random_range(space.mask_columns(part))] = rng.random();
    }
    ((0..WIDTH).map(|_| normal(rng)).collect(), mask)
}

/// Interleaved episodes of several steps, some ended and some cut short.
fn play(policy: &Policy, rng: &mut Rng) -> Rollout {
    let (space, mut rollout) = (&policy.behavior.spaces.action, Rollout::default());
    let (mut states, mut batch) = ([(); AGENTS].map(|()| state(space, rng)), Batch::default());
    for row in 0..ROWS {
        let (input, mask) = std::mem::replace(&mut states[row % AGENTS], state(space, rng));
        batch.clear();
        batch.push(&input, &mask);
        policy.decide(&mut batch, Some(rng)).unwrap();
        rollout.push(Transition {
            stream: (row % AGENTS) as u64,
            input: &input,
            mask: &mask,
            sample: &batch.samples,
            // As if from an older policy, so that ratios are clipped on both sides.
            log_probability: batch.log_probabilities[0] + 0.3 * normal(rng),
            reward: input[0] + normal(rng),
            memory: &[],
            payments: &[],
            next_input: &states[row % AGENTS].0,
            next_mask: &states[row % AGENTS].1,
            outcome: match row % 8 {
                3 => Outcome::Ended,
                7 => Outcome::Truncated,
                _ => Outcome::Continued,
            },
            ruling: None,
            poses: &[],
            teammates: [&[]; 2],
        });
    }
    rollout
}

fn demonstration(behavior: &Behavior, rng: &mut Rng) -> Clip {
    let (mut clip, space) = (preferences::random_clip(1), &behavior.spaces.action);
    clip.info.behavior = behavior.clone();
    (clip.observations, clip.masks) = (state(space, rng).0, Vec::new());
    clip.actions = vec![0.0; space.size()];
    for _ in 0..clip.info.steps {
        let ((observation, mask), mut action) = (state(space, rng), vec![0.0; space.size()]);
        sample_uniformly(space, &mask, rng, &mut action);
        Squash::Tanh.apply(space, &mut action);
        clip.observations.extend(observation);
        clip.masks.extend(mask);
        clip.actions.extend(action);
    }
    clip
}

/// The name of each network in a checkpoint, its shape, and how many log deviations follow it.
fn networks(algorithm: Algorithm, policy: &Policy) -> Vec<(&'static str, Mlp, usize)> {
    let (space, actor) = (&policy.behavior.spaces.action, policy.model.trunk);
    let continuous = space.continuous_size();
    let critic = Mlp { inputs: WIDTH + continuous, outputs: space.mask_size().max(1), ..actor };
    let others = match algorithm {
        Algorithm::Dqn => return vec![("values", actor, 0)],
        Algorithm::Ppo => vec![("critic", Mlp { outputs: 1, ..actor }, 0)],
        Algorithm::Ddpg => vec![("critic.0", critic, 0)],
        _ => vec![("critic.0", critic, 0), ("critic.1", critic, 0)],
    };
    [vec![("actor", actor, continuous)], others].concat()
}

/// The gradient of the one step between two checkpoints, from Adam's running mean of gradients.
fn gradient(checkpoints: [&[u8]; 2], name: &str, length: usize) -> Vec<f32> {
    let [(before, first), (after, second)] = checkpoints.map(|bytes| {
        let (file, _): (_, serde::de::IgnoredAny) =
            TensorReader::open(checkpoint::FORMAT, bytes).unwrap();
        let steps = file.bytes(&format!("{name}.adam_steps")).unwrap().try_into().unwrap();
        (
            file.floats(&format!("{name}.first_moment"), &[length]).unwrap(),
            u64::from_le_bytes(steps),
        )
    });
    assert_eq!(second, first + 1);
    let beta = kernels::ADAM_BETA_1;
    let gradient: Vec<_> = before
        .iter()
        .zip(after)
        .map(|(before, after)| (after - beta * before) / (1.0 - beta))
        .collect();
    assert!((1e-3..99.0).contains(&kernels::norm(&gradient)), "it is empty, or was clipped");
    gradient
}

/// With `has_company` there is an anchor, and off-policy demonstrations.
fn compare(algorithm: Algorithm, actions: &[(&str, ActionKind)], has_company: bool) {
    let (behavior, rng) = (behavior(actions), &mut generator(1, "gradients"));
    let settings = Settings {
        algorithm,
        hidden_size: 24,
        learning_rate: 0.01,
        gamma: 0.9,
        entropy_bonus: 0.3,
        max_gradient_norm: 100.0,
        // Each rollout earns one step of each network.
        epochs: 1,
        minibatch_size: ROWS,
        updates_per_step: 1.001 / ROWS as f64,
        actor_delay: 1,
        warmup_steps: 0,
        critic_warmup_steps: 0,
        save_replay: true,
        demonstration_share: 0.25,
        demonstration_weight: 0.7,
        ..world::settings()
    };
    let mut trainer = Trainer::new(behavior.clone(), settings.clone(), 1);
    if has_company {
        let mut start = (*trainer.policy()).clone();
        // Large enough for some outputs to be penalised as saturated.
        start.parameters[start.model.trunk.layer(2).weights].iter_mut().for_each(|it| *it *= 400.0);
        trainer.learner.start_from(start.into());
    }
    if has_company && settings.is_off_policy() {
        trainer
            .learner
            .add_demonstrations(&[(); 3].map(|()| demonstration(&behavior, rng)))
            .unwrap();
    }
    // So that the networks differ from their targets, and from the anchor.
    for _ in 0..8 {
        let rollout = play(&trainer.policy(), rng);
        feed(&mut trainer, rollout);
    }
    let (before, rollout) = (checkpoint::write(&trainer).unwrap(), play(&trainer.policy(), rng));
    let [fused, stock] = [Backend::Fused, Backend::Ndarray].map(|backend| {
        let mut copy = Trainer::new(behavior.clone(), Settings { backend, ..settings.clone() }, 1);
        checkpoint::restore(&mut copy, &before).unwrap();
        (feed(&mut copy, rollout.clone()), checkpoint::write(&copy).unwrap())
    });

    let case = format!("{algorithm}, {actions:?}, company {has_company}");
    for (tag, stock) in stock.0.iter().filter(|(tag, _)| !tag.starts_with("time/")) {
        let fused = fused.0[tag];
        assert!(
            (fused - stock).abs() <= 1e-4 * stock.abs().max(0.1),
            "{case}: {tag} is {fused} against {stock}"
        );
    }
    for (name, shape, deviations) in networks(algorithm, &trainer.policy()) {
        let (count, length) = (shape.parameter_count(), shape.parameter_count() + deviations);
        let [fused, stock] =
            [&fused.1, &stock.1].map(|after| gradient([&before, after], name, length));
        // Part by part, or a large one would hide the error of a small one.
        let parts = shape.layers().flat_map(|layer| [layer.weights, layer.bias]);
        for part in parts.chain(std::iter::once(count..length)) {
            let errors: Vec<_> = part.clone().map(|at| fused[at] - stock[at]).collect();
            let (error, size) = (kernels::norm(&errors), kernels::norm(&stock[part.clone()]));
            assert!(
                error <= 1e-4 * size + 1e-6,
                "{case}: {name} {part:?} is off by {error} of {size}"
            );
        }
    }
}

#[test]
fn each_fused_loss_has_the_gradient_and_the_figures_of_its_definition() {
    for has_company in [false, true] {
        for algorithm in [Algorithm::Ppo, Algorithm::Sac, Algorithm::Td3, Algorithm::Ddpg] {
            for actions in [&MIXED[..], &MIXED[..1], &MIXED[1..]] {
                compare(algorithm, actions, has_company);
            }
        }
        compare(Algorithm::Dqn, &MIXED[1..], has_company);
    }
}
