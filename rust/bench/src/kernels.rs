//! How much of a core's arithmetic a PPO update puts to use.

use crate::figures::{Figures, figures, median};
use crate::pendulum;
use anyhow::Result;
use knack_data::rollout::{Outcome, Rollout};
use knack_data::settings::Settings;
use knack_infer::network::Mlp;
use knack_infer::policy::Batch;
use knack_infer::random::{generator, normal};
use knack_learn::learner::{Learner, Update};
use knack_learn::ppo::Ppo;
use multiversion::{multiversion, target::target_cfg_f};
use std::hint::black_box;
use std::time::Instant;

const ROWS: usize = 2048;
const MINIBATCH: usize = 256;
const EPOCHS: usize = 10;
const ROUNDS: usize = 31;

const PEAK_STEPS: usize = 5_000_000;

/// The time is that of whole updates, and the operations are those of their minibatches' products.
pub fn measure(seed: u64) -> Result<Figures> {
    let settings = Settings {
        rollout_steps: ROWS,
        minibatch_size: MINIBATCH,
        epochs: EPOCHS,
        hidden_size: 64,
        ..Settings::default()
    };
    let mut ppo = Ppo::new(pendulum::behavior(32, 4)?, settings, seed);
    let (policy, mut rng, mut batch) = (ppo.policy(0), generator(seed, "rows"), Batch::default());
    batch.inputs = (0..ROWS * 32).map(|_| normal(&mut rng)).collect();
    policy.decide(&mut batch, Some(&mut rng))?;
    let rollout = Rollout {
        streams: vec![0; ROWS],
        rewards: (0..ROWS).map(|_| normal(&mut rng)).collect(),
        outcomes: vec![Outcome::Continued; ROWS],
        next_inputs: batch.inputs.clone(),
        inputs: batch.inputs,
        samples: batch.samples,
        log_probabilities: batch.log_probabilities,
        ..Rollout::default()
    };
    let per_row = products(policy.model.trunk) + products(policy.model.state_critic().trunk);
    let (mut updates, mut peaks) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let started = Instant::now();
        ppo.update(Update::of(&rollout))?;
        updates.push(started.elapsed().as_secs_f64());
        let started = Instant::now();
        let operations = multiply_and_add(black_box(0.5));
        peaks.push(operations as f64 / started.elapsed().as_secs_f64() / 1e9);
    }
    let (seconds, peak) = (median(&updates), median(&peaks));
    let gflops = (2 * per_row * ROWS * EPOCHS) as f64 / seconds / 1e9;
    Ok(figures([
        ("minibatch_us", 1e6 * seconds / (ROWS / MINIBATCH * EPOCHS) as f64),
        ("gflops", gflops),
        ("peak_gflops", peak),
        ("peak_fraction", gflops / peak),
    ]))
}

/// Forward, to the weights and, past the first layer, to the layer below.
fn products(network: Mlp) -> usize {
    let layers = network.layers().enumerate();
    layers.map(|(index, layer)| layer.weights.len() * if index == 0 { 2 } else { 3 }).sum()
}

/// Gives how many operations it made, on the widest vectors that the core has.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn multiply_and_add(factor: f32) -> usize {
    // Twelve vectors: enough sums in flight to keep every unit busy.
    const SUMS: usize = 12 * if target_cfg_f!(target_feature = "avx512f") { 16 } else { 8 };
    let mut sums: [f32; SUMS] = std::array::from_fn(|at| at as f32);
    for _ in 0..PEAK_STEPS {
        sums.iter_mut().for_each(|sum| *sum = sum.mul_add(factor, factor));
    }
    black_box(sums);
    2 * SUMS * PEAK_STEPS
}
