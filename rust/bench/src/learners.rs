//! The learners alone, on the workloads of RLtools' two Pendulum examples.

use crate::engine::python;
use crate::figures::{Figures, figures};
use crate::pendulum::{self, EPISODE_STEPS, Pendulum};
use crate::process::{Outcome as Output, output_of};
use anyhow::{Context, Result, ensure};
use knack_data::rollout::{Outcome, Transition};
use knack_data::settings::{ActivationChoice, Algorithm, Settings};
use knack_infer::network::kernels::fast_tanh;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::generator;
use knack_learn::algorithms::explore;
use knack_learn::trainer::{Delivery, Trainer};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

const EPISODES: usize = 1000;

pub struct Workload {
    name: &'static str,
    pendulums: usize,
    settings: Settings,
}

pub fn ppo() -> Workload {
    let settings = Settings {
        algorithm: Algorithm::Ppo,
        steps: 74 * 4096,
        rollout_steps: 4096,
        minibatch_size: 256,
        epochs: 2,
        gamma: 0.9,
        gae_lambda: 0.95,
        learning_rate: 1e-3,
        anneal_learning_rate: false,
        activation: ActivationChoice::Relu,
        ..Settings::default()
    };
    Workload { name: "ppo", pendulums: 4, settings }
}

pub fn sac() -> Workload {
    let settings = Settings {
        algorithm: Algorithm::Sac,
        steps: 10_000,
        chunk_steps: 50,
        warmup_steps: 100,
        minibatch_size: 100,
        updates_per_step: 1.0,
        actor_delay: 1,
        gamma: 0.99,
        learning_rate: 1e-3,
        random_action_rate: 0.0,
        ..Settings::default()
    };
    Workload { name: "sac", pendulums: 1, settings }
}

impl Workload {
    /// `peer` is a program that does the same work for the seed in its argument, and prints the lines
    /// `Time: SECONDSs` and `Final return: RETURN`.
    pub fn measure(&self, seed: u64, peer: Option<&Path>, has_sb3: bool) -> Result<Figures> {
        let ((seconds_one_thread, alone), (seconds, policy)) =
            (self.train(1, seed)?, self.train(2, seed)?);
        ensure!(alone == policy, "the policy depends on the number of threads");
        let mut figures = figures([
            ("seconds_one_thread", seconds_one_thread),
            ("seconds_two_threads", seconds),
            ("mean_return", mean_return(&policy, seed)?),
        ]);
        if let Some(peer) = peer {
            let mut peer = Command::new(peer);
            let text = output_of(peer.arg(seed.to_string()).env("OPENBLAS_NUM_THREADS", "1"))?;
            let number = |label: &str| {
                let read = |line: &str| {
                    line.strip_prefix(label)?.trim_end_matches('s').parse::<f64>().ok()
                };
                text.lines()
                    .rev()
                    .find_map(read)
                    .with_context(|| format!("the peer printed no {label:?}"))
            };
            let of_peer = number("Time: ")?;
            figures.insert("peer_seconds_one_thread".into(), of_peer);
            figures.insert("peer_mean_return".into(), number("Final return: ")?);
            figures.insert("lead_one_thread".into(), of_peer / seconds_one_thread);
            figures.insert("lead_two_threads".into(), of_peer / seconds);
        }
        if has_sb3 {
            let sb3 = Output::of(python("pendulum.py")?.args([self.name, &seed.to_string()]))?;
            figures.extend(sb3.figures("sb3_", &["seconds", "mean_return"])?);
        }
        Ok(figures)
    }

    fn train(&self, learner_threads: usize, seed: u64) -> Result<(f64, Arc<Policy>)> {
        let (started, settings) =
            (Instant::now(), Settings { learner_threads, ..self.settings.clone() });
        let mut trainer = Trainer::new(pendulum::behavior(3, 1)?, settings.clone(), seed);
        let (mut rng, mut batch, mut delivery) =
            (generator(seed, "play"), Batch::default(), Delivery::default());
        let mut pendulums: Vec<_> = (0..self.pendulums).map(|_| Pendulum::new(&mut rng)).collect();
        for _ in 0..settings.steps as usize / settings.largest_delivery() {
            let status = trainer.status();
            delivery.rollout.clear();
            while delivery.rollout.len() < settings.largest_delivery() {
                batch.clear();
                pendulums.iter().for_each(|pendulum| batch.push(&pendulum.observation, &[]));
                explore(
                    (&status.policy, status.random_action_rate),
                    settings.algorithm,
                    &mut rng,
                    &mut batch,
                )?;
                for (row, pendulum) in pendulums.iter_mut().enumerate() {
                    let reward = pendulum.step(fast_tanh(batch.samples[row]));
                    let is_over = pendulum.steps == EPISODE_STEPS;
                    delivery.rollout.push(Transition {
                        stream: row as u64,
                        input: &batch.inputs[3 * row..][..3],
                        mask: &[],
                        sample: &batch.samples[row..=row],
                        log_probability: batch.log_probabilities[row],
                        reward,
                        memory: &[],
                        payments: &[],
                        next_mask: &[],
                        next_input: &pendulum.observation,
                        outcome: if is_over { Outcome::Truncated } else { Outcome::Continued },
                        ruling: None,
                        poses: &[],
                        teammates: [&[]; 2],
                    });
                    if is_over {
                        *pendulum = Pendulum::new(&mut rng);
                    }
                }
            }
            trainer.learn(&delivery, &|| false)?;
        }
        Ok((started.elapsed().as_secs_f64(), trainer.policy()))
    }
}

fn mean_return(policy: &Policy, seed: u64) -> Result<f64> {
    let (mut rng, mut batch, mut sum) = (generator(seed, "fresh episodes"), Batch::default(), 0.0);
    let mut pendulums: Vec<_> = (0..EPISODES).map(|_| Pendulum::new(&mut rng)).collect();
    for _ in 0..EPISODE_STEPS {
        batch.clear();
        pendulums.iter().for_each(|pendulum| batch.push(&pendulum.observation, &[]));
        policy.decide(&mut batch, None)?;
        for (pendulum, &sample) in pendulums.iter_mut().zip(&batch.samples) {
            sum += f64::from(pendulum.step(fast_tanh(sample)));
        }
    }
    Ok(sum / EPISODES as f64)
}
