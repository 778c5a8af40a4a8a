//! Makes a rollout ready for the epochs: its advantages, its scaled inputs and its sequences.

use super::epochs::PreparedRollout;
use super::recurrence::{CutRollout, Fragments};
use super::{Ppo, advantages, groups};
use crate::inputs;
use crate::learner::Learner;
use crate::network::gather;
use anyhow::{Result, ensure};
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_infer::normalizer::{Normalizer, RunningMoments};

impl Ppo {
    fn return_scale(&self) -> Normalizer {
        self.state.returns.normalizer_in_units_of(&self.state.returns)
    }

    /// The return that the critic expects from each row of unscaled inputs, with nothing remembered.
    pub fn values(&self, inputs: &[f32]) -> Vec<f32> {
        self.as_returns(
            self.critic.outputs(&self.compute, &self.critic_normalizer().applied(inputs)),
        )
    }

    fn as_returns(&self, outputs: Vec<f32>) -> Vec<f32> {
        let scale = self.return_scale();
        outputs.into_iter().map(|value| scale.mean[0] + scale.std[0] * value).collect()
    }

    /// Present for a policy with a memory.
    fn fragments<'a>(
        &mut self,
        rollout: &'a Rollout,
        successors: &[Option<usize>],
    ) -> Option<Fragments<'a>> {
        self.actor.model.has_memory.then(|| self.open_episodes.join(rollout, successors))
    }

    /// The value of each row's state, and of the state after it.
    fn values_of(
        &self,
        (rollout, successors): (&Rollout, &[Option<usize>]),
        fragments: Option<&mut Fragments>,
    ) -> [Vec<f32>; 2] {
        // Most next states are the state of a later row, and have their value already.
        let open: Vec<_> = (0..rollout.len()).filter(|&row| successors[row].is_none()).collect();
        let after_open = gather(&rollout.next_inputs, self.critic.model.inputs(), &open);
        let [values, of_open] = match fragments {
            None => [&rollout.inputs, &after_open].map(|inputs| self.values(inputs)),
            Some(fragments) => {
                let (critic, scale) =
                    ((&self.critic.model, &self.critic.parameters[..]), self.critic_normalizer());
                let values = fragments.run_critic(critic, &scale.applied(&rollout.inputs));
                let of_open = fragments.run_critic_on(critic, &open, &scale.applied(&after_open));
                [values, of_open].map(|outputs| self.as_returns(outputs))
            }
        };
        let mut of_open = of_open.into_iter();
        let next_value =
            |next: &Option<usize>| next.map(|row| values[row]).or_else(|| of_open.next());
        let next_values = successors.iter().filter_map(next_value).collect();
        [values, next_values]
    }

    /// The advantage and the return of each row.
    fn estimate(
        &self,
        (rollout, successors): (&Rollout, &[Option<usize>]),
        fragments: Option<&mut Fragments>,
    ) -> [Vec<f32>; 2] {
        let [values, next_values] = self.values_of((rollout, successors), fragments);
        let discounts = (self.settings.gamma as f32, self.settings.gae_lambda as f32);
        let advantages =
            advantages::estimate(rollout, successors, &values, &next_values, discounts);
        let returns =
            advantages.iter().zip(&values).map(|(advantage, value)| advantage + value).collect();
        [advantages, returns]
    }

    /// `for_critic` is the same rollout, with the critic's inputs.
    pub(super) fn prepare<'a>(
        &mut self,
        rollout: &'a Rollout,
        for_critic: &Rollout,
        scalars: &mut Scalars,
    ) -> Result<PreparedRollout<'a>> {
        let successors = advantages::successors(rollout);
        let mut fragments = self.fragments(for_critic, &successors);
        let [advantages, returns] = self.estimate((for_critic, &successors), fragments.as_mut());
        check_finite(&returns)?;

        let kept = if fragments.is_some() { 0 } else { self.settings.critic_replay };
        let earlier = self.critic_replay.exchange(for_critic, kept, &mut self.state.shuffler);
        let mut targets = returns.clone();
        for rollout in &earlier {
            let [_, returns] = self.estimate((rollout, &advantages::successors(rollout)), None);
            targets.extend(returns);
        }

        let trains_actor = !self.is_warming_up();
        self.state.returns.add(&returns);
        let [of_advantages, of_returns] = [&advantages, &returns].map(|values| {
            RunningMoments::of(values, 1).normalizer_in_units_of(&self.state.returns)
        });
        let unexplained = (of_advantages.std[0] / of_returns.std[0]).powi(2);
        scalars.insert("train/explained_variance".into(), 1.0 - f64::from(unexplained));
        let mut prepared =
            self.prepared((rollout, for_critic), of_advantages.applied(&advantages), fragments);
        for rollout in &earlier {
            let inputs = prepared.critic_inputs.get_or_insert_with(|| prepared.inputs.clone());
            inputs.extend(self.critic_normalizer().applied(&rollout.inputs));
        }
        Ok(PreparedRollout {
            trains_actor,
            value_targets: self.return_scale().applied(&targets),
            ..prepared
        })
    }

    pub(super) fn prepare_groups<'a>(
        &mut self,
        rollout: &'a Rollout,
        scalars: &mut Scalars,
    ) -> Result<PreparedRollout<'a>> {
        let groups::GroupAdvantages { advantages, rows, skipped } =
            groups::estimate(rollout, self.settings.gamma);
        check_finite(&advantages)?;
        scalars.insert("grpo/groups".into(), rollout.groups.len() as f64);
        scalars.insert("grpo/skipped_groups".into(), skipped as f64);
        let fragments = self.fragments(rollout, &advantages::successors(rollout));
        let mut prepared = self.prepared((rollout, rollout), advantages, fragments);
        let mut counts = vec![false; rollout.len()];
        rows.iter().for_each(|&row| counts[row] = true);
        prepared.cut.sequences.retain(|it| it.own_rows().iter().any(|&row| counts[row]));
        Ok(PreparedRollout { rows, ..prepared })
    }

    /// For the actor, from every row.
    fn prepared<'a>(
        &mut self,
        (rollout, for_critic): (&'a Rollout, &Rollout),
        advantages: Vec<f32>,
        mut fragments: Option<Fragments>,
    ) -> PreparedRollout<'a> {
        let so_far = self.normalizer();
        for network in [&mut self.actor, &mut self.critic] {
            inputs::clear_ignored(&so_far, &network.model, &mut network.parameters);
        }
        self.state.inputs.add(&self.actor.model, &rollout.inputs);
        let normalizer = self.normalizer();
        let mut inputs = normalizer.applied(&rollout.inputs);
        let reference = match (&self.anchor, &mut fragments) {
            (Some(anchor), Some(fragments)) => fragments
                .run_anchor((&anchor.reference.model, &anchor.reference.parameters), &inputs),
            (Some(anchor), None) => anchor.outputs(&inputs),
            (None, _) => Vec::new(),
        };
        let cut = |it: Fragments| it.cut(&self.critic.model, &mut self.open_episodes);
        let cut = fragments.map_or_else(CutRollout::default, cut);
        let lead_ins = cut.lead_in_inputs.chunks_exact(self.critic.model.inputs());
        inputs.extend(lead_ins.flat_map(|row| normalizer.applied(&row[..normalizer.std.len()])));
        let critic_inputs = self.state.team.is_some().then(|| {
            self.critic_normalizer()
                .applied(&[&for_critic.inputs[..], &cut.lead_in_inputs].concat())
        });
        PreparedRollout {
            rollout,
            reference,
            trains_actor: true,
            inputs,
            critic_inputs,
            advantages,
            value_targets: Vec::new(),
            rows: (0..rollout.len()).collect(),
            cut,
        }
    }
}

fn check_finite(returns: &[f32]) -> Result<()> {
    ensure!(
        returns.iter().all(|x| x.is_finite()),
        "the returns overflow; make the rewards smaller"
    );
    Ok(())
}
