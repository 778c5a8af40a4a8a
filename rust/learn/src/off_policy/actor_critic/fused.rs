//! [`super::definition`] with its gradients worked out by hand, in buffers that are kept.

use super::{ActorFigures, LOWEST_LOG_P, Minibatch, Query, SATURATION, SATURATION_PENALTY};
use crate::anchor::Anchor;
use crate::head::{Row, dot, log_slope};
use crate::regression::row_worth;
use crate::workspace::{ActorPass, Pass};
use knack_infer::distribution::LOG_NORMALIZER;
use knack_infer::network::kernels::fast_tanh;

#[derive(Default)]
pub struct Proposal {
    pub actor: ActorPass,
    pub values: Vec<f32>,
    reference: ActorPass,
    critic: Pass,
    /// Each row's state, then its continuous actions.
    critic_inputs: Vec<f32>,
    /// Of each row's continuous actions, and of its discrete ones.
    entropies: Vec<[f32; 2]>,
    by_critic_outputs: Vec<f32>,
    by_critic_inputs: Vec<f32>,
}

impl Proposal {
    pub fn find_values(&mut self, query: &Query) {
        self.propose(query);
        let bonuses = self.entropies.iter().map(|it| dot(it, &query.temperatures));
        self.values.iter_mut().zip(bonuses).for_each(|(value, bonus)| *value += bonus);
    }

    fn propose(&mut self, query: &Query) {
        let Query { space, actor, inputs, masks, noise, critic_model, .. } = *query;
        let head = self.actor.forward(actor, space, inputs, masks);
        self.critic_inputs.clear();
        self.entropies.clear();
        for (index, state) in inputs.chunks_exact(actor.0.inputs()).enumerate() {
            let (row, mut entropy) = (head.row(index), 0.0);
            self.critic_inputs.extend_from_slice(state);
            for (at, noise) in
                noise[index * row.means.len()..][..row.means.len()].iter().enumerate()
            {
                let sample = row.means[at] + noise * row.std[at];
                self.critic_inputs.push(fast_tanh(sample));
                entropy +=
                    0.5 * noise * noise + row.log_std[at] + LOG_NORMALIZER + log_slope(sample);
            }
            self.entropies.push([entropy, row.discrete_entropy()]);
        }

        self.values.clear();
        self.values.resize(head.len(), f32::INFINITY);
        for critic in [query.critics.0].into_iter().chain(query.critics.1) {
            let outputs = self.critic.forward(critic_model, critic, &self.critic_inputs);
            for (index, outputs) in outputs.chunks_exact(critic_model.outputs()).enumerate() {
                self.values[index] = row_worth(outputs, head.row(index).p).min(self.values[index]);
            }
        }
    }

    /// Leaves the gradient in `self.actor`. There is one critic in `query`.
    pub fn find_actor_gradient(
        &mut self,
        query: &Query,
        (batch, shown): (&Minibatch, &[f32]),
        anchor: Option<&Anchor>,
    ) -> ActorFigures {
        let Query { space, settings, actor, inputs, masks, temperatures, .. } = *query;
        self.propose(query);
        let share = 1.0 / batch.len() as f32;
        self.climb_critic(query, share);

        let (head, mut figures) = (&mut self.actor.head, ActorFigures::default());
        let first_shown = batch.len() - if shown.is_empty() { 0 } else { batch.demonstrated };
        for (index, (value, entropies)) in self.values.iter().zip(&self.entropies).enumerate() {
            let mut row = head.row(index);
            row.add_entropies(temperatures.map(|temperature| -temperature * share));
            figures.loss -= share * (value + dot(entropies, &temperatures));
            figures.entropies.iter_mut().zip(entropies).for_each(|(mean, it)| *mean += share * it);
            if query.penalizes_saturation {
                let weight = SATURATION_PENALTY * share / space.size() as f32;
                figures.loss += add_saturation(&mut row, weight);
            }
            if index >= first_shown && shown[index] > *value {
                let action = &batch.actions[index * space.size()..][..space.size()];
                let weight = settings.demonstration_weight as f32 / batch.demonstrated as f32;
                add_imitation(&mut row, action, weight);
            }
        }
        figures.divergence = anchor.map(|anchor| {
            let network = (&anchor.reference.model, &anchor.reference.parameters[..]);
            let reference = self.reference.forward(network, space, inputs, masks);
            head.add_divergence(reference, anchor.pull(settings))
        });
        self.actor.backward(actor, space, inputs);
        figures
    }

    /// Takes `share` of each value off the loss, and of the part of its entropy that is tanh's.
    fn climb_critic(&mut self, query: &Query, share: f32) {
        let (head, model) = (&mut self.actor.head, query.critic_model);
        self.by_critic_outputs.clear();
        for (index, outputs) in self.critic.outputs.chunks_exact(model.outputs()).enumerate() {
            let row = head.row(index);
            if row.p.is_empty() {
                self.by_critic_outputs.push(-share);
            }
            for ((p, by_log_p), output) in row.p.iter().zip(row.by_log_p).zip(outputs) {
                self.by_critic_outputs.push(-share * p);
                *by_log_p -= share * p * output;
            }
        }
        let continuous = query.space.continuous_size();
        if continuous == 0 {
            return;
        }
        let (critic, inputs) = ((model, query.critics.0), &self.critic_inputs);
        let by_inputs = &mut self.by_critic_inputs;
        self.critic.backward_to_inputs(critic, inputs, &self.by_critic_outputs, by_inputs);
        for (index, noise) in query.noise.chunks_exact(continuous).enumerate() {
            let (row, first) = (head.row(index), (index + 1) * model.inputs() - continuous);
            for (at, noise) in noise.iter().enumerate() {
                let action = inputs[first + at];
                let by_sample = by_inputs[first + at] * (1.0 - action * action)
                    + 2.0 * action * query.temperatures[0] * share;
                row.by_means[at] += by_sample;
                row.by_log_std[at] += by_sample * noise * row.std[at];
            }
        }
    }
}

/// Gives what it added to the loss.
fn add_saturation(row: &mut Row, weight: f32) -> f32 {
    let excess = |x: f32| (x.abs() - SATURATION).max(0.0).copysign(x);
    let mut squares = 0.0;
    for (&mean, by_mean) in row.means.iter().zip(&mut *row.by_means) {
        squares += excess(mean).powi(2);
        *by_mean += 2.0 * weight * excess(mean);
    }
    for (&log_p, by_log_p) in row.log_p.iter().zip(&mut *row.by_log_p) {
        let excess = excess(0.5 * log_p.max(LOWEST_LOG_P));
        squares += excess * excess;
        *by_log_p += if log_p < LOWEST_LOG_P { 0.0 } else { weight * excess };
    }
    weight * squares
}

fn add_imitation(row: &mut Row, action: &[f32], weight: f32) {
    let (values, chosen) = action.split_at(row.means.len());
    for ((&mean, by_mean), value) in row.means.iter().zip(&mut *row.by_means).zip(values) {
        let own = fast_tanh(mean);
        *by_mean += 2.0 * weight * (own - value) * (1.0 - own * own);
    }
    row.by_log_p.iter_mut().zip(chosen).for_each(|(by, chosen)| *by -= weight * chosen);
}
