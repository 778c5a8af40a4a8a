//! The passes over one rollout. The actor's and the critic's share nothing but the order of the rows.

use super::loss::{ActorBuffers, Loss, Totals};
use super::recurrence::CutRollout;
use crate::network::{Compute, Network, gather_into};
use crate::parallel::IsCancelled;
use crate::regression::Regression;
use crate::sequences::Minibatch;
use anyhow::Result;
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use knack_infer::random::Rng;
use rand::seq::SliceRandom;
use std::borrow::Cow;

/// A rollout that is still growing gets this many steps in each pass.
const FEWEST_MINIBATCHES: usize = 4;
/// In a minibatch, on average. The steps of one sequence are much alike.
const FEWEST_SEQUENCES: usize = 2;

/// A rollout made ready for the epochs.
pub struct PreparedRollout<'a> {
    pub rollout: &'a Rollout,
    /// Scaled, and followed by those of any lead-ins.
    pub inputs: Vec<f32>,
    /// For the critic, if that sees teammates too, or earlier rollouts after this one.
    pub critic_inputs: Option<Vec<f32>>,
    /// Under the policy that the clipping holds the actor near.
    pub log_probabilities: Cow<'a, [f32]>,
    pub advantages: Vec<f32>,
    pub value_targets: Vec<f32>,
    /// What the anchor's policy outputs for the inputs.
    pub reference: Vec<f32>,
    pub trains_actor: bool,
    /// The rows to learn from.
    pub rows: Vec<usize>,
    /// The same rows, for a policy with a memory. Otherwise it is empty.
    pub cut: CutRollout,
}

#[derive(Default)]
pub struct CriticBuffers {
    inputs: Vec<f32>,
    targets: Vec<f32>,
    regression: Regression,
}

pub struct Epochs<'a> {
    pub prepared: &'a PreparedRollout<'a>,
    pub compute: &'a Compute,
    pub settings: &'a Settings,
    pub shuffler: Rng,
    pub actor_rate: f32,
    pub critic_rate: f32,
    pub is_cancelled: IsCancelled<'a>,
}

impl Epochs<'_> {
    /// Gives the last epoch's totals.
    pub fn train_actor(
        &self,
        actor: &mut Network,
        loss: &Loss,
        buffers: &mut ActorBuffers,
    ) -> Result<Totals> {
        let PreparedRollout { rollout, inputs, advantages, reference, cut, .. } = self.prepared;
        let (space, mut totals) = (loss.space, Totals::default());
        self.each_minibatch(
            (&self.prepared.rows, self.settings.epochs),
            |chosen, is_last_epoch| {
                chosen.describe(&actor.model, &cut.actor_memories, buffers.sequences());
                let (batch, rows) = (&mut buffers.batch, &chosen.rows);
                gather_into(&mut batch.inputs, inputs, actor.model.inputs(), &chosen.input_rows);
                gather_into(&mut batch.masks, &rollout.masks, space.mask_size(), rows);
                gather_into(&mut batch.samples, &rollout.samples, space.size(), rows);
                gather_into(
                    &mut batch.log_probabilities,
                    &self.prepared.log_probabilities,
                    1,
                    rows,
                );
                gather_into(&mut batch.advantages, advantages, 1, rows);
                gather_into(&mut batch.reference, reference, reference.len() / rollout.len(), rows);
                let gradient = loss.gradient(actor, buffers, is_last_epoch.then_some(&mut totals));
                self.descend(actor, gradient, self.actor_rate)
            },
        )?;
        Ok(totals)
    }

    /// Gives the last epoch's sum of squared errors.
    pub fn train_critic(&self, critic: &mut Network, buffers: &mut CriticBuffers) -> Result<f64> {
        let (CriticBuffers { inputs, targets, regression }, mut total) = (buffers, 0.0);
        let table = self.prepared.critic_inputs.as_ref().unwrap_or(&self.prepared.inputs);
        let rows = Vec::from_iter(0..self.prepared.value_targets.len());
        let own_share = self.prepared.rows.len() as f64 / rows.len() as f64;
        // More rows take fewer passes.
        let epochs = (self.settings.epochs as f64 * own_share.sqrt()).round().max(1.0) as usize;
        self.each_minibatch(
            (&rows, epochs),
            |chosen @ Minibatch { input_rows, rows, .. }, is_last_epoch| {
                chosen.describe(
                    &critic.model,
                    &self.prepared.cut.critic_memories,
                    regression.sequences(),
                );
                gather_into(inputs, table, critic.model.inputs(), input_rows);
                gather_into(targets, &self.prepared.value_targets, 1, rows);
                let gradient = regression.gradient(self.compute, critic, (inputs, &[]), targets);
                self.descend(critic, gradient, self.critic_rate)?;
                total += f64::from(is_last_epoch) * f64::from(regression.loss) * rows.len() as f64;
                Ok(())
            },
        )?;
        Ok(total * own_share)
    }

    fn descend(&self, network: &mut Network, gradient: &[f32], rate: f32) -> Result<()> {
        let max_norm = self.settings.max_gradient_norm as f32;
        network.descend(self.compute, gradient, rate, max_norm)
    }

    fn each_minibatch(
        &self,
        (rows, epochs): (&[usize], usize),
        mut step: impl FnMut(&Minibatch, bool) -> Result<()>,
    ) -> Result<()> {
        let (sequences, mut shuffler) = (&self.prepared.cut.sequences, self.shuffler.clone());
        let fewest = if self.settings.rollout_steps == 0 { FEWEST_MINIBATCHES } else { 1 };
        // Even minibatches: a remainder of one row would take a whole step on its own.
        let mut count = (rows.len() / self.settings.minibatch_size).max(fewest.min(rows.len()));
        let mut order = rows.to_vec();
        if !sequences.is_empty() {
            order = (0..sequences.len()).collect();
            count = count.min(sequences.len() / FEWEST_SEQUENCES).max(1);
        }
        let mut chosen = Minibatch::default();
        for epoch in 1..=epochs {
            order.shuffle(&mut shuffler);
            let (mut rest, mut done) = (order.iter(), 0);
            for end in (1..=count).map(|index| index * rows.len() / count) {
                if (self.is_cancelled)() {
                    return Ok(());
                }
                chosen.clear();
                if sequences.is_empty() {
                    chosen.add_rows(&order[done..end]);
                }
                while let Some(&next) =
                    (done + chosen.rows.len() < end).then(|| rest.next()).flatten()
                {
                    chosen.add(&sequences[next]);
                }
                done += chosen.rows.len();
                if !chosen.rows.is_empty() {
                    step(&chosen, epoch == epochs)?;
                }
            }
        }
        Ok(())
    }
}
