//! Holds every fused operation against burn's stock ones on `burn-ndarray`.

use crate::support::{policy_for, random_observation, space_of_every_kind};
use crate::{off_policy, preferences, world};
use burn::prelude::*;
use knack_data::settings::{Algorithm, Backend, Settings};
use knack_infer::model::{Model, Sequences, Span};
use knack_infer::network::{Activation, Mlp};
use knack_infer::part::{GridShape, PartKind};
use knack_infer::random::{generator, normal};
use knack_infer::space::ObservationSpace;
use knack_learn::learner::{Learner, Update};
use knack_learn::network::{Compute, Network, to_vec};
use knack_learn::ppo::Ppo;
use knack_learn::trainer::Trainer;

const BACKENDS: [Backend; 2] = [Backend::Fused, Backend::Ndarray];

fn noise(count: usize, purpose: &str) -> Vec<f32> {
    let mut rng = generator(1, purpose);
    (0..count).map(|_| normal(&mut rng)).collect()
}

#[track_caller]
fn assert_close(fused: &[f32], stock: &[f32], tolerance: f32) {
    let scale = stock.iter().fold(0.0f32, |largest, x| largest.max(x.abs()));
    assert!(scale > 0.0 && fused.len() == stock.len());
    for (index, (a, b)) in fused.iter().zip(stock).enumerate() {
        assert!((a - b).abs() <= tolerance * scale, "at {index}: {a} against {b}");
    }
}

#[test]
fn the_mlp_has_the_same_values_and_gradients() {
    for (rows, inputs, hidden_size, hidden_layers, outputs) in
        [(1, 1, 1, 1, 1), (7, 3, 5, 3, 2), (256, 17, 64, 2, 3), (65, 130, 33, 1, 9)]
    {
        for activation in [Activation::Tanh, Activation::Relu, Activation::NormalizedRelu] {
            // One unit normalises to nothing.
            if hidden_size == 1 && activation == Activation::NormalizedRelu {
                continue;
            }
            let shape = Mlp { inputs, hidden_size, hidden_layers, outputs, activation };
            // Positive and off zero, so that the smallest ReLU network is not dead.
            let parameters: Vec<_> = noise(shape.parameter_count(), "p")
                .iter()
                .map(|x| 0.2 * x + 0.3 / hidden_size as f32)
                .collect();
            let rows_in: Vec<_> = noise(rows * inputs, "x").iter().map(|x| x.abs()).collect();
            let [fused, stock] = BACKENDS.map(|backend| {
                let compute = Compute::new(backend);
                let x = compute.matrix(rows_in.clone(), inputs).require_grad();
                let p = compute.vector(parameters.clone()).require_grad();
                let y: Tensor<2> = compute.forward(x.clone(), &p, &Model::from(shape));
                let gradients = (y.clone() * compute.matrix(noise(rows * outputs, "w"), outputs))
                    .sum()
                    .backward();
                [
                    to_vec(y),
                    to_vec(x.grad(&gradients).unwrap()),
                    to_vec(p.grad(&gradients).unwrap()),
                ]
            });
            fused.iter().zip(&stock).for_each(|(fused, stock)| assert_close(fused, stock, 2e-5));
        }
    }
}

#[test]
fn encoders_and_memory_have_the_same_values_and_gradients() {
    let every_kind = space_of_every_kind(5);
    let only = |parts: &str| every_kind.keeping_parts(|name| parts.contains(name));
    let large = PartKind::Image(GridShape { height: 26, width: 37, channels: 1 });
    let large =
        ObservationSpace::new([("e", large.size())]).unwrap().with_kinds([("e", large)]).unwrap();
    let spans =
        [(3, 0), (1, 0), (7, 2), (5, 4), (3, 0)].map(|(length, lead_in)| Span { length, lead_in });
    for (space, stack, has_memory) in [
        (only("a"), 1, true),
        (only("b"), 1, false),
        (only("d"), 1, false),
        (large, 1, false),
        (every_kind.clone(), 2, false),
        (every_kind.clone(), 1, true),
    ] {
        let (policy, mut rng) =
            (policy_for(space.clone(), stack, has_memory), generator(1, "rows"));
        let rows =
            Vec::from_iter((0..19 * stack).flat_map(|_| random_observation(&space, &mut rng)));
        let (model, inputs) = (&policy.model, policy.normalizer.applied(&rows));
        let sequences =
            Sequences { spans: spans.into(), memories: noise(5 * model.memory_size(), "m") };
        let [fused, stock] = BACKENDS.map(|backend| {
            let (compute, mut outputs) = (Compute::new(backend), Vec::new());
            let gradient = compute.gradient(&policy.parameters, |parameters| {
                let inputs = compute.matrix(inputs.clone(), model.inputs());
                let y = compute.forward_over((inputs, &sequences), parameters, model);
                outputs = to_vec(y.clone());
                (y * compute.matrix(noise(outputs.len(), "w"), model.outputs())).sum()
            });
            (outputs, gradient)
        });
        assert_eq!(fused.0.len(), if has_memory { 13 * 5 } else { 19 * 5 });
        assert_close(&fused.0, &stock.0, 2e-5);
        // Layer by layer, or a large gradient would hide the error of a small one.
        for (_, layer) in model.layers().into_iter().filter(|(_, layer)| layer.inputs > 0) {
            for part in [layer.weights, layer.bias] {
                assert_close(&fused.1[part.clone()], &stock.1[part], 1e-4);
            }
        }
    }
}

#[test]
fn a_critic_with_encoders_has_the_same_gradient_for_its_action() {
    let (policy, mut rng) = (policy_for(space_of_every_kind(5), 1, false), generator(1, "rows"));
    let critic = policy.model.action_critic(2, 0);
    let parameters = critic.initial_parameters(1.0, &mut rng);
    let state = policy
        .normalizer
        .applied(&random_observation(&policy.behavior.spaces.observation, &mut rng));
    let [fused, stock] = BACKENDS.map(|backend| {
        let compute = Compute::new(backend);
        let action = compute.matrix(vec![0.3, -0.6], 2).require_grad();
        let inputs =
            Tensor::cat(vec![compute.matrix(state.clone(), state.len()), action.clone()], 1);
        let gradients =
            compute.forward(inputs, &compute.vector(parameters.clone()), &critic).sum().backward();
        to_vec(action.grad(&gradients).unwrap())
    });
    assert_close(&fused, &stock, 1e-4);
}

#[test]
fn adam_takes_the_same_steps_with_and_without_clipping() {
    let shape = Mlp {
        inputs: 3,
        hidden_size: 8,
        hidden_layers: 1,
        outputs: 2,
        activation: Activation::Tanh,
    };
    let [fused, stock] = BACKENDS.map(|backend| {
        let mut network = Network::new(Model::from(shape), vec![0.0; shape.parameter_count()]);
        for (step, max_norm) in [0.5, 100.0].into_iter().cycle().take(20).enumerate() {
            let gradient = noise(shape.parameter_count(), &step.to_string());
            network.descend(&Compute::new(backend), &gradient, 0.01, max_norm).unwrap();
        }
        network.parameters
    });
    assert_close(&fused, &stock, 1e-5);
}

/// What some updates changed. With `has_company` there is an anchor, and off-policy demonstrations.
fn learned(settings: Settings, has_company: bool) -> Vec<f32> {
    let is_off_policy = settings.is_off_policy();
    let settings = Settings { entropy_bonus: 0.01, critic_warmup_steps: 0, ..settings };
    let mut trainer = Trainer::new(world::behavior(), settings, 1);
    if has_company {
        let mut start = (*trainer.policy()).clone();
        start.normalizer.mean[0] = 500.0;
        // Large enough for some outputs to be penalised as saturated.
        start.parameters[start.model.trunk.layer(2).weights]
            .iter_mut()
            .for_each(|weight| *weight *= 400.0);
        trainer.learner.start_from(start.into());
    }
    if has_company && is_off_policy {
        trainer.learner.add_demonstrations(&[1, 2, 3].map(preferences::random_clip)).unwrap();
    }
    let before = trainer.policy();
    off_policy::feed(
        &mut trainer,
        world::explore(&before, 1, if is_off_policy { 138 } else { 256 }),
    );
    trainer.policy().parameters.iter().zip(&before.parameters).map(|(a, b)| a - b).collect()
}

const ALGORITHMS: [Algorithm; 4] =
    [Algorithm::Ppo, Algorithm::Sac, Algorithm::Td3, Algorithm::Ddpg];

#[test]
fn whole_updates_end_at_the_same_policy() {
    for (algorithm, has_company) in ALGORITHMS.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let [fused, stock] = BACKENDS.map(|backend| {
            learned(Settings { backend, ..off_policy::settings(algorithm) }, has_company)
        });
        assert_close(&fused, &stock, if algorithm == Algorithm::Ppo { 1e-3 } else { 1e-2 });
    }
}

#[test]
fn ppos_critic_ends_at_the_same_values() {
    let [fused, stock] = BACKENDS.map(|backend| {
        let mut ppo = Ppo::new(world::behavior(), Settings { backend, ..world::settings() }, 1);
        let rollout = world::explore(&ppo.policy(0), 1, 256);
        ppo.update(Update::of(&rollout)).unwrap();
        ppo.values(&rollout.inputs)
    });
    assert_close(&fused, &stock, 1e-3);
}

#[test]
fn a_second_thread_changes_no_bit() {
    for algorithm in ALGORITHMS {
        let [alone, helped] = [1, 2].map(|learner_threads| {
            learned(Settings { learner_threads, ..off_policy::settings(algorithm) }, true)
        });
        assert!(alone == helped && alone.iter().any(|&change| change != 0.0), "{algorithm}");
    }
}

// Other processors use `gemm`, which allocates.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_gradient_step_allocates_nothing() {
    for algorithm in ALGORITHMS {
        let [few, many] = [2, 8].map(|epochs| {
            let settings = Settings {
                epochs,
                updates_per_step: epochs as f64,
                learner_threads: 1,
                ..off_policy::settings(algorithm)
            };
            let mut trainer = Trainer::new(world::behavior(), settings, 1);
            let rollout = world::explore(&trainer.policy(), 1, 256);
            off_policy::feed(&mut trainer, rollout.clone());
            allocation_counter::measure(|| drop(off_policy::feed(&mut trainer, rollout)))
                .count_total
        });
        assert!(few > 0 && few == many, "{algorithm}: {few} against {many}");
    }
}
