//! Notices that a run has stalled for want of a memory.
//!
//! It asks what the policy gradient would be for weights that the policy lacks: those from what the
//! agent saw earlier to its actions. If the present input says all that matters, that gradient is no
//! clearer than the one for the present input. It only watches, and changes nothing in training.

use crate::head::Head;
use knack_data::rollout::{Outcome, Rollout};
use knack_infer::model::Model;
use knack_infer::network::kernels;
use knack_infer::normalizer::RunningMoments;
use knack_infer::space::ActionSpace;
use std::collections::BTreeMap;

const ADVICE: &str = "Training has stalled, and the right action seems to depend on what the agent saw earlier and no longer sees. Set memory to true and carry on from this run, or add what is missing to its observation.";

/// Progress is judged from one stretch of so many steps to the next.
const STRETCH_STEPS: usize = 25_000;
const FEWEST_EPISODES: u64 = 20;
/// A return that rises by fewer standard errors has stalled, unless nearly all episodes succeed.
const RISE: f32 = 3.0;
const SOLVED: f32 = 0.95;
/// In standard errors: how clear the gradient for the past must be, and how much clearer than the present's.
const CLEAR: f32 = 6.0;
const CLEARER: f32 = 1.5;
/// To keep it cheap, it looks at no more steps of a stall, inputs and outputs than these.
const MOST_STEPS: usize = 400_000;
const MOST_INPUTS: usize = 48;
const MOST_OUTPUTS: usize = 16;
/// The share of an input that each trace of it takes in at a step. The first observation is one more.
const TRACES: [f32; 3] = [1.0, 0.15, 0.02];
/// The present input, each trace, and the first observation.
const VIEWS: usize = TRACES.len() + 2;

#[derive(Clone)]
pub struct MemoryHint {
    /// Of each episode of this stretch: its return, and whether it succeeded.
    episodes: RunningMoments,
    steps: usize,
    last_stretch: Option<RunningMoments>,
    /// Present while the run is stalled.
    evidence: Option<Evidence>,
}

#[derive(Clone, Default)]
struct Evidence {
    /// By stream: the traces and the first observation.
    pasts: BTreeMap<u64, Vec<f32>>,
    /// For each output, view and input: the sum of the gradient's terms, and that of their squares.
    sums: Vec<f32>,
    squares: Vec<f32>,
    inputs: usize,
    steps: usize,
}

/// A rollout as the learner has prepared it.
pub struct Played<'a> {
    pub rollout: &'a Rollout,
    pub scaled: &'a [f32],
    pub advantages: &'a [f32],
    pub actor: (&'a Model, &'a [f32]),
    pub space: &'a ActionSpace,
}

impl MemoryHint {
    pub fn new() -> Self {
        Self { episodes: RunningMoments::new(2), steps: 0, last_stretch: None, evidence: None }
    }

    pub fn watch(&mut self, played: &Played) {
        if let Some(evidence) = self.evidence.as_mut().filter(|it| it.steps < MOST_STEPS) {
            evidence.add(played);
        }
        for episode in &played.rollout.episodes {
            self.episodes.add(&[episode.total_reward() as f32, episode.success.into()]);
        }
        self.steps += played.rollout.len();
        if self.steps < STRETCH_STEPS || self.episodes.count() < FEWEST_EPISODES {
            return;
        }
        let now = std::mem::replace(&mut self.episodes, RunningMoments::new(2));
        let has_stalled = self.last_stretch.as_ref().is_some_and(|before| {
            let variance = |it: &RunningMoments| it.spread(0).powi(2) / it.count() as f32;
            let error = (variance(before) + variance(&now)).sqrt();
            now.column(0).0 - before.column(0).0 <= RISE * error && now.column(1).0 < SOLVED
        });
        // Where every episode earns the same, no action is better than another.
        let is_telling = has_stalled && now.spread(0) > 0.0;
        self.evidence = is_telling.then(|| self.evidence.take().unwrap_or_default());
        (self.last_stretch, self.steps) = (Some(now), 0);
    }

    pub fn advice(&self) -> Option<String> {
        let [present, past] = self.evidence.as_ref()?.clearest();
        (past > CLEAR && past > CLEARER * present).then(|| ADVICE.into())
    }
}

impl Evidence {
    fn add(
        &mut self,
        Played { rollout, scaled, advantages, actor: (model, parameters), space }: &Played,
    ) {
        let plain: Vec<_> = model.plain_columns().flatten().collect();
        let columns: Vec<_> =
            plain.iter().step_by(plain.len().div_ceil(MOST_INPUTS).max(1)).collect();
        // The outputs count as inputs too. They stand for what the actor makes of its lists and images.
        let outputs = space.size().min(MOST_OUTPUTS);
        let count = columns.len() + outputs;
        (self.inputs, self.steps) = (count, self.steps + rollout.len());
        self.sums.resize(outputs * VIEWS * count, 0.0);
        self.squares.resize(self.sums.len(), 0.0);
        let (mut head, made) = (Head::default(), model.evaluate(parameters, scaled));
        head.read(space, &made, &parameters[model.parameter_count()..], &rollout.masks);
        for (index, step) in rollout.transitions().enumerate() {
            head.row(index).add_log_probability(step.sample, advantages[index]);
        }
        let gradients = head.finish(space).0.chunks_exact(space.size());
        let mut views = vec![0.0; VIEWS * count];
        let rows = scaled.chunks_exact(model.inputs()).zip(made.chunks_exact(space.size()));
        for ((step, (input, made)), gradient) in rollout.transitions().zip(rows).zip(gradients) {
            let (present, earlier) = views.split_at_mut(count);
            let values = columns.iter().map(|&&at| &input[at]).chain(made);
            present.iter_mut().zip(values).for_each(|(view, value)| *view = *value);
            let past = self.pasts.entry(step.stream).or_insert_with(|| present.repeat(VIEWS - 1));
            // Of the past, only what differs from the present counts.
            for ((view, past), now) in earlier.iter_mut().zip(&*past).zip(present.iter().cycle()) {
                *view = past - now;
            }
            for (trace, share) in past.chunks_exact_mut(count).zip(TRACES) {
                kernels::follow(trace, present, share);
            }
            let totals = self
                .sums
                .chunks_exact_mut(views.len())
                .zip(self.squares.chunks_exact_mut(views.len()));
            for ((sums, squares), gradient) in totals.zip(gradient) {
                for ((sum, square), view) in sums.iter_mut().zip(squares).zip(&views) {
                    let term = gradient * view;
                    (*sum, *square) = (*sum + term, *square + term * term);
                }
            }
            if step.outcome != Outcome::Continued {
                self.pasts.remove(&step.stream);
            }
        }
    }

    /// In standard errors: the clearest gradient for a present input, and that for an earlier one.
    fn clearest(&self) -> [f32; 2] {
        let mut clearest = [0.0f32; 2];
        for (at, (sum, square)) in self.sums.iter().zip(&self.squares).enumerate() {
            let view = at / self.inputs % VIEWS;
            let of_kind = &mut clearest[view.min(1)];
            *of_kind = of_kind.max(sum.abs() / square.sqrt().max(f32::MIN_POSITIVE));
        }
        clearest
    }
}
