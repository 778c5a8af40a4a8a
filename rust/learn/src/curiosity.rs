//! Random network distillation (Burda et al. 2019): an observation is new for as long as one
//! network cannot predict what another, random one makes of it.

use crate::network::{Compute, Network};
use anyhow::{Result, ensure};
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use knack_infer::goal::GoalColumns;
use knack_infer::network::{Activation, Mlp};
use knack_infer::normalizer::RunningMoments;
use knack_infer::policy::Behavior;
use knack_infer::random::{generator, normal};
use knack_infer::tensor_file::{TensorReader, TensorWriter};

const HIDDEN_SIZE: usize = 64;
const FEATURES: usize = 16;
const LEARNING_RATE: f32 = 1e-3;
const ROWS_PER_STEP: usize = 128;
/// A rough target, so that knowing one place says little about the next.
const TARGET_GAIN: f32 = 2.0;

#[derive(Clone)]
pub struct Curiosity {
    compute: Compute,
    /// The columns of an input that count: a goal that is drawn at random is no discovery.
    columns: Vec<usize>,
    target: Vec<f32>,
    predictor: Network,
    observations: RunningMoments,
}

impl Curiosity {
    pub fn new(behavior: &Behavior, settings: &Settings, seed: u64) -> Self {
        let mut rng = generator(seed, &format!("curiosity of {}", behavior.name));
        let space = &behavior.spaces.observation;
        let drawn =
            GoalColumns::of(space).map_or(0..0, |goals| goals.desired().start..goals.all().end);
        let columns: Vec<_> = (0..space.size()).filter(|at| !drawn.contains(at)).collect();
        let shape = Mlp {
            inputs: columns.len(),
            hidden_size: HIDDEN_SIZE,
            hidden_layers: 2,
            outputs: FEATURES,
            activation: Activation::Tanh,
        };
        let mut target: Vec<_> = shape
            .initial_parameters(1.0 / TARGET_GAIN, &mut rng)
            .iter()
            .map(|x| TARGET_GAIN * x)
            .collect();
        target[shape.layer(0).bias].fill_with(|| TARGET_GAIN * normal(&mut rng));
        Self {
            compute: Compute::new(settings.backend),
            target,
            predictor: Network::new(shape, shape.initial_parameters(0.1, &mut rng)),
            observations: RunningMoments::new(columns.len()),
            columns,
        }
    }

    /// What each step led to.
    fn observed(&self, steps: &Rollout) -> Vec<f32> {
        let rows = steps.next_inputs.chunks_exact(steps.next_inputs.len() / steps.len());
        rows.flat_map(|row| self.columns.iter().map(|&at| row[at])).collect()
    }

    /// The size of the prediction's error for each step.
    pub fn novelty(&self, steps: &Rollout) -> Vec<f32> {
        let inputs = self.observations.input_normalizer().applied(&self.observed(steps));
        let truth = self.compute.outputs(&inputs, &self.target, self.predictor.shape);
        let guesses = self.predictor.outputs(&self.compute, &inputs);
        let rows = truth.chunks_exact(FEATURES).zip(guesses.chunks_exact(FEATURES));
        rows.map(|(truth, guess)| {
            truth.iter().zip(guess).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
        })
        .collect()
    }

    /// Adds the bonus to `rewards`, with a spread of `weight`. It is centred: an offset would pay
    /// for never finishing.
    pub fn add_bonus(&self, steps: &Rollout, weight: f32, rewards: &mut [f32]) {
        let novelty = self.novelty(steps);
        let centred = RunningMoments::of(&novelty, 1).normalizer().applied(&novelty);
        rewards.iter_mut().zip(centred).for_each(|(reward, bonus)| *reward += weight * bonus);
    }

    /// Makes these steps' observations a little more familiar.
    pub fn learn(&mut self, steps: &Rollout) -> Result<()> {
        let observed = self.observed(steps);
        self.observations.add(&observed);
        let (inputs, shape) =
            (self.observations.input_normalizer().applied(&observed), self.predictor.shape);
        let truth = self.compute.outputs(&inputs, &self.target, shape);
        let count = steps.len().div_ceil(ROWS_PER_STEP);
        for first in 0..count {
            // Every so many rows, since neighbours are alike.
            let rows: Vec<_> = (first..steps.len()).step_by(count).collect();
            let gradient = self.compute.gradient(&self.predictor.parameters, |parameters| {
                let guesses = self.compute.mlp(
                    self.compute.rows(&inputs, shape.inputs, &rows),
                    parameters,
                    shape,
                );
                (guesses - self.compute.rows(&truth, FEATURES, &rows)).square().mean()
            });
            self.predictor.descend(&self.compute, &gradient, LEARNING_RATE, 1.0)?;
        }
        Ok(())
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>) -> RunningMoments {
        file.floats("curiosity.target", &[self.target.len()], &self.target);
        self.predictor.write(file, "curiosity");
        self.observations.clone()
    }

    pub fn read(&mut self, file: &TensorReader, observations: RunningMoments) -> Result<()> {
        ensure!(
            observations.size() == self.columns.len(),
            "it is damaged (its curiosity does not fit its spaces)"
        );
        self.observations = observations;
        self.target = file.floats("curiosity.target", &[self.target.len()])?;
        self.predictor.read(file, "curiosity")
    }
}
