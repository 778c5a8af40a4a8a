//! Holds every fused operation against burn's stock ones on `burn-ndarray`.

use crate::{off_policy, world};
use burn::prelude::*;
use knack_core::network::{Activation, Mlp};
use knack_core::random::{generator, normal};
use knack_core::settings::{Algorithm, Backend, Settings};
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
                let y: Tensor<2> = compute.mlp(x.clone(), &p, shape);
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
fn adam_takes_the_same_steps_with_and_without_clipping() {
    let shape = Mlp {
        inputs: 3,
        hidden_size: 8,
        hidden_layers: 1,
        outputs: 2,
        activation: Activation::Tanh,
    };
    let [fused, stock] = BACKENDS.map(|backend| {
        let mut network = Network::new(shape, vec![0.0; shape.parameter_count()]);
        for (step, max_norm) in [0.5, 100.0].into_iter().cycle().take(20).enumerate() {
            let gradient = noise(shape.parameter_count(), &step.to_string());
            network.descend(&Compute::new(backend), &gradient, 0.01, max_norm).unwrap();
        }
        network.parameters
    });
    assert_close(&fused, &stock, 1e-5);
}

#[test]
fn a_whole_ppo_update_ends_at_the_same_policy_and_values() {
    let [fused, stock] = BACKENDS.map(|backend| {
        let mut ppo = Ppo::new(
            world::behavior(),
            Settings { backend, entropy_bonus: 0.01, ..world::settings() },
            1,
        );
        let before = ppo.policy(0);
        let rollout = world::explore(&before, 1, 256);
        ppo.update(&rollout, 0.0, &|| false).unwrap();
        let change = ppo
            .policy(0)
            .parameters
            .iter()
            .zip(&before.parameters)
            .map(|(after, before)| after - before)
            .collect::<Vec<_>>();
        [change, ppo.values(&rollout.inputs)]
    });
    fused.iter().zip(&stock).for_each(|(fused, stock)| assert_close(fused, stock, 1e-3));
}

#[test]
fn off_policy_updates_end_at_the_same_policy() {
    for algorithm in [Algorithm::Sac, Algorithm::Td3] {
        let [fused, stock] = BACKENDS.map(|backend| {
            let settings = Settings { backend, ..off_policy::settings(algorithm) };
            let mut trainer = Trainer::new(world::behavior(), settings, 1);
            let before = trainer.policy();
            off_policy::feed(&mut trainer, world::explore(&before, 1, 138));
            let after = trainer.policy();
            after.parameters.iter().zip(&before.parameters).map(|(a, b)| a - b).collect::<Vec<_>>()
        });
        assert_close(&fused, &stock, 1e-2);
    }
}
