//! The replay buffer's memory, and its speed as it fills.

use crate::figures::{Figures, figures};
use crate::process::megabytes;
use anyhow::{Context, Result};
use knack_data::replay::{Relabelling, Replay, ReplaySample, Strategy};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_infer::goal::{GoalColumns, GoalRule};
use knack_infer::input::InputLayout;
use knack_infer::random::generator;
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use std::time::Instant;

const OBSERVATION: usize = 25;
const GOAL: usize = 3;
const ACTION: usize = 4;
const EPISODE_STEPS: usize = 50;
const TRANSITIONS: usize = 1_000_000;
/// An observation and an achieved goal before and after, a desired goal, an action, a reward and an ending.
const RAW_BYTES: usize = 4 * (2 * (OBSERVATION + GOAL) + GOAL + ACTION + 2);

pub fn measure(seed: u64) -> Result<Figures> {
    let spaces = Spaces {
        observation: GoalColumns::add_to(&ObservationSpace::new([("", OBSERVATION)])?, GOAL)?,
        action: ActionSpace::new([("move", ActionKind::Continuous(ACTION))])?,
    };
    let (mut episode, input) = (Rollout::default(), &vec![1.0; spaces.observation.size()]);
    for step in 1..=EPISODE_STEPS {
        let outcome = if step == EPISODE_STEPS { Outcome::Truncated } else { Outcome::Continued };
        let sample = &[0.0; ACTION];
        episode.push(Transition {
            stream: 0,
            input,
            mask: &[],
            sample,
            log_probability: 0.0,
            reward: 0.0,
            memory: &[],
            payments: &[],
            next_mask: &[],
            next_input: input,
            outcome,
            ruling: None,
            poses: &[],
            teammates: [&[]; 2],
        });
    }
    let rule = GoalRule { tolerance: 0.05, ..GoalRule::default() };
    let relabelling = Relabelling {
        rule: &rule,
        strategy: Strategy::Future,
        goals: 4,
        borrowed_share: 0.4,
        failure_value: 0.0,
    };
    let (before, mut rng, mut figures) =
        (resident_bytes()?, generator(seed, "samples"), figures([]));
    let mut replay = Replay::new(&spaces, InputLayout::default(), TRANSITIONS, None);
    for size in [TRANSITIONS / 100, TRANSITIONS / 10, TRANSITIONS / 2, TRANSITIONS] {
        while replay.len() < size {
            replay.add(&episode, &mut |_| {});
        }
        let started = Instant::now();
        (0..1000).for_each(|_| {
            replay.sample(256, Some(relabelling), &mut rng, &mut ReplaySample::default())
        });
        figures.insert(format!("minibatch_us_at_{size}"), started.elapsed().as_secs_f64() * 1e3);
    }
    let bytes = resident_bytes()? - before;
    figures.insert("memory_ratio".into(), bytes / (TRANSITIONS * RAW_BYTES) as f64);
    Ok(figures)
}

fn resident_bytes() -> Result<f64> {
    Ok(1e6 * megabytes(std::process::id(), "VmRSS").context("this experiment needs Linux")?)
}
