//! Random network distillation (Burda et al. 2019): an observation is new for as long as one
//! network cannot predict what another, random one makes of it.

use super::{Experience, RewardSource};
use crate::network::{Compute, Network};
use anyhow::{Result, ensure};
use knack_data::channels::Kind;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::goal;
use knack_infer::input_moments::InputMoments;
use knack_infer::model::Model;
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
    observations: InputMoments,
    full_weight: f64,
    /// The spread of the bonus in this update.
    weight: f64,
}

impl Curiosity {
    pub fn new(behavior: &Behavior, settings: &Settings, seed: u64) -> Self {
        let mut rng = generator(seed, &format!("curiosity of {}", behavior.name));
        let space = &behavior.spaces.observation;
        let is_drawn = |name: &str| name.starts_with(goal::PREFIX) && name != goal::ACHIEVED;
        let counted = space.layout().filter(|(name, ..)| !is_drawn(name));
        let columns: Vec<_> = counted.flat_map(|(_, columns, _)| columns).collect();
        let trunk = Mlp {
            inputs: columns.len(),
            hidden_size: HIDDEN_SIZE,
            hidden_layers: 2,
            outputs: FEATURES,
            activation: Activation::Tanh,
        };
        let model = Model::new(trunk, (&space.keeping_parts(|name| !is_drawn(name)), 1), false);
        let mut target = model.initial_parameters(1.0 / TARGET_GAIN, &mut rng);
        target.iter_mut().for_each(|weight| *weight *= TARGET_GAIN);
        target[model.trunk.layer(0).bias].fill_with(|| TARGET_GAIN * normal(&mut rng));
        Self {
            compute: Compute::new(settings.backend),
            target,
            predictor: Network::new(model.clone(), model.initial_parameters(0.1, &mut rng)),
            observations: InputMoments::new(&model),
            columns,
            full_weight: settings.curiosity_weight,
            weight: 0.0,
        }
    }

    /// What each step led to.
    fn observed(&self, steps: &Rollout) -> Vec<f32> {
        let rows = steps.next_inputs.chunks_exact(steps.next_inputs.len() / steps.len());
        rows.flat_map(|row| self.columns.iter().map(|&at| row[at])).collect()
    }

    /// The size of the prediction's error for each step.
    fn novelty(&self, steps: &Rollout) -> Vec<f32> {
        let inputs =
            self.observations.normalizer(&self.predictor.model).applied(&self.observed(steps));
        let truth = self.compute.outputs(&inputs, &self.target, &self.predictor.model);
        let guesses = self.predictor.outputs(&self.compute, &inputs);
        let rows = truth.chunks_exact(FEATURES).zip(guesses.chunks_exact(FEATURES));
        rows.map(|(truth, guess)| {
            truth.iter().zip(guess).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
        })
        .collect()
    }

    /// Makes these steps' observations a little more familiar.
    fn fit(&mut self, steps: &Rollout) -> Result<()> {
        let observed = self.observed(steps);
        self.observations.add(&self.predictor.model, &observed);
        let inputs = self.observations.normalizer(&self.predictor.model).applied(&observed);
        let model = self.predictor.model.clone();
        let truth = self.compute.outputs(&inputs, &self.target, &model);
        let count = steps.len().div_ceil(ROWS_PER_STEP);
        for first in 0..count {
            // Every so many rows, since neighbours are alike.
            let rows: Vec<_> = (first..steps.len()).step_by(count).collect();
            let gradient = self.compute.gradient(&self.predictor.parameters, |parameters| {
                let batch = self.compute.rows(&inputs, model.inputs(), &rows);
                let guesses = self.compute.forward(batch, parameters, &model);
                (guesses - self.compute.rows(&truth, FEATURES, &rows)).square().mean()
            });
            self.predictor.descend(&self.compute, &gradient, LEARNING_RATE, 1.0)?;
        }
        Ok(())
    }
}

impl RewardSource for Curiosity {
    fn learn(&mut self, experience: &Experience, scalars: &mut Scalars) -> Result<()> {
        let Experience { rollout, weights, progress, .. } = *experience;
        self.fit(rollout)?;
        self.weight = self.full_weight * weights.of_kind(Kind::Curiosity) * (1.0 - progress);
        let novelty = self.novelty(rollout).iter().sum::<f32>() / rollout.len() as f32;
        scalars.insert("curiosity/novelty".into(), novelty.into());
        scalars.insert("curiosity/weight".into(), self.weight);
        Ok(())
    }

    /// The bonus is centred, since an offset would reward never finishing.
    fn score(&self, steps: &Rollout, rewards: &mut [f32]) {
        let (novelty, weight) = (self.novelty(steps), self.weight as f32);
        let centred = RunningMoments::of(&novelty, 1).normalizer().applied(&novelty);
        rewards.iter_mut().zip(centred).for_each(|(reward, bonus)| *reward += weight * bonus);
    }

    fn save<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<()> {
        file.floats("curiosity.target", &[self.target.len()], &self.target);
        self.predictor.write(file, "curiosity");
        file.field("curiosity", &self.observations)
    }

    fn load(&mut self, file: &TensorReader) -> Result<()> {
        let Some(observations) = file.field::<InputMoments>("curiosity")? else { return Ok(()) };
        ensure!(
            observations.fits(&self.predictor.model),
            "it is damaged (its curiosity does not fit its spaces)"
        );
        self.observations = observations;
        self.target = file.floats("curiosity.target", &[self.target.len()])?;
        self.predictor.read(file, "curiosity")
    }
}
