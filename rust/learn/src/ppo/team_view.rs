//! Lets the critic see what an agent's teammates see, as in MAPPO (Yu et al. 2022).
//!
//! Their observations follow the agent's own input. The largest team so far decides how many columns
//! there are, and a smaller one has zeros in the rest, as it has for a member that is out.

use crate::network::Network;
use knack_data::rollout::Rollout;
use knack_infer::normalizer::{Normalizer, RunningMoments};
use serde::{Deserialize, Serialize};

/// The columns of the teammates, with their statistics.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TeamView(RunningMoments);

impl TeamView {
    /// `None` unless `rollout` needs more columns than `width`.
    pub fn wider_than(width: usize, rollout: &Rollout) -> Option<Self> {
        let needed = rollout.teammates.iter().flatten().map(Vec::len).max()?;
        (needed > width).then(|| Self(RunningMoments::new(needed)))
    }

    pub fn width(&self) -> usize {
        self.0.size()
    }

    /// `critic`, with inputs for these columns after its first `own`. It ignores the new ones at first.
    pub fn fit(&self, critic: &Network, own: usize) -> Network {
        let (mut model, mut parameters) = (critic.model.clone(), critic.parameters.clone());
        model.add_inputs(&mut parameters, own + self.width() - critic.model.inputs());
        Network::new(model, parameters)
    }

    /// `rollout` as the critic reads it. The statistics take it in.
    pub fn join(&mut self, rollout: &Rollout) -> Rollout {
        let (mut inputs, mut next_inputs) = (Vec::new(), Vec::new());
        let zeros = vec![0.0; self.width()];
        for step in rollout.transitions() {
            let [now, next] = step.teammates.map(|seen| seen.iter().chain(&zeros[seen.len()..]));
            self.0.add_row(now.clone());
            inputs.extend(step.input.iter().chain(now));
            next_inputs.extend(step.next_input.iter().chain(next));
        }
        Rollout { inputs, next_inputs, ..rollout.clone() }
    }

    pub fn extend(&self, normalizer: &mut Normalizer) {
        let Normalizer { mean, std, .. } = self.0.input_normalizer();
        normalizer.mean.extend(mean);
        normalizer.std.extend(std);
    }
}
