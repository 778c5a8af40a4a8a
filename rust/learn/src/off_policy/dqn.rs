//! Double DQN (van Hasselt et al. 2016). The network of values is itself the policy.

use super::minibatch::Minibatch;
use super::values::{Fit, Tracked};
use crate::network::{Compute, Network};
use anyhow::Result;
use knack_core::distribution::Distribution;
use knack_core::policy::Policy;
use knack_core::random::Rng;
use knack_core::settings::Settings;
use knack_core::space::{ActionSpace, Spaces};
use knack_core::tensor_file::{TensorReader, TensorWriter};

#[derive(Clone)]
pub struct Dqn {
    space: ActionSpace,
    settings: Settings,
    values: Tracked,
}

impl Dqn {
    pub fn new(spaces: &Spaces, settings: &Settings, rng: &mut Rng) -> Self {
        let shape = settings.network(spaces);
        let values = Tracked::new(Network::new(shape, shape.initial_parameters(0.01, rng)));
        Self { space: spaces.action.clone(), settings: settings.clone(), values }
    }

    pub fn start_from(&mut self, policy: &Policy) {
        self.values = Tracked::new(Network::new(policy.network, policy.parameters.clone()));
    }

    pub fn network(&self) -> &Network {
        &self.values.network
    }

    pub fn step(&mut self, compute: &Compute, batch: &Minibatch) -> Result<Fit> {
        let (shape, size) = (self.network().shape, self.space.size());
        // One network chooses and the other values the choice, so their errors do not add up.
        let choosing = self.network().outputs(compute, &batch.next_inputs);
        let valuing = compute.outputs(&batch.next_inputs, &self.values.target, shape);
        let mut best = vec![0.0; size];
        let rows = choosing.chunks_exact(size).zip(valuing.chunks_exact(size));
        let next_values: Vec<f32> = rows
            .zip(batch.next_masks.chunks_exact(size))
            .map(|((outputs, values), mask)| {
                Distribution { space: &self.space, outputs, log_std: &[], mask }
                    .sample(None, &mut best);
                values.iter().zip(&best).map(|(value, chosen)| value * chosen).sum()
            })
            .collect();

        let taken = (
            compute.matrix(batch.inputs.clone(), shape.inputs),
            Some(compute.matrix(batch.actions.clone(), size)),
        );
        let fit = self.values.fit(
            compute,
            taken,
            &batch.targets(&next_values),
            self.settings.learning_rate as f32,
        )?;
        self.values.move_target(self.settings.tau as f32);
        Ok(fit)
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>) {
        self.values.write(file, "values");
    }

    pub fn read(&mut self, file: &TensorReader) -> Result<()> {
        self.values.read(file, "values")
    }
}
