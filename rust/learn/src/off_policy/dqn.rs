//! Double DQN (van Hasselt et al. 2016). The network of values is itself the policy.

use super::minibatch::Minibatch;
use super::target::NetworkWithTarget;
use crate::head::dot;
use crate::network::Compute;
use crate::parallel::join;
use crate::regression::Regression;
use crate::workspace::{Pass, Workspace};
use anyhow::Result;
use knack_data::settings::Settings;
use knack_infer::distribution::Distribution;
use knack_infer::random::Rng;
use knack_infer::space::{ActionSpace, Spaces};

#[derive(Clone)]
pub struct Dqn {
    space: ActionSpace,
    settings: Settings,
    pub values: NetworkWithTarget,
    buffers: Workspace<Buffers>,
}

#[derive(Default)]
struct Buffers {
    choosing: Pass,
    valuing: Pass,
    best: Vec<f32>,
    targets: Vec<f32>,
}

impl Dqn {
    pub fn new(spaces: &Spaces, settings: &Settings, rng: &mut Rng) -> Self {
        let model = settings.model(spaces);
        let values = NetworkWithTarget::new(model.clone(), model.initial_parameters(0.01, rng));
        let (space, settings) = (spaces.action.clone(), settings.clone());
        Self { space, settings, values, buffers: Workspace::default() }
    }

    pub fn step(&mut self, compute: &Compute, batch: &Minibatch) -> Result<&Regression> {
        let (NetworkWithTarget { network, target, .. }, size) = (&self.values, self.space.size());
        let Buffers { choosing, valuing, best, targets } = &mut *self.buffers;
        // One network chooses and the other values the choice, so their errors do not add up.
        let (choosing, valuing) = join(
            || choosing.forward(&network.model, &network.parameters, &batch.next_inputs),
            || valuing.forward(&network.model, target, &batch.next_inputs),
        );
        best.resize(size, 0.0);
        targets.clear();
        let rows = choosing.chunks_exact(size).zip(valuing.chunks_exact(size));
        for ((outputs, values), mask) in rows.zip(batch.next_masks.chunks_exact(size)) {
            Distribution { space: &self.space, outputs, log_std: &[], mask }.sample(None, best);
            targets.push(dot(values, best));
        }
        batch.make_targets(targets);

        let learning_rate = self.settings.learning_rate as f32;
        self.values.fit(compute, (&batch.inputs, &batch.actions), targets, learning_rate)?;
        self.values.move_target(self.settings.tau as f32);
        Ok(&self.values.last_fit)
    }
}
