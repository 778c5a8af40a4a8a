//! Makes a rollout ready for the epochs: its advantages, its scaled inputs and its sequences.

use super::epochs::PreparedRollout;
use super::recurrence::{CutRollout, Fragments};
use super::{Ppo, advantages, groups};
use crate::head::Head;
use crate::inputs;
use crate::learner::Learner;
use crate::network::gather;
use anyhow::{Result, ensure};
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_infer::normalizer::{Normalizer, RunningMoments};
use std::borrow::Cow;

/// The most that an action counts for, which the policy takes far more often now than when it did.
const MOST_WEIGHT: f32 = 2.0;

/// The steps of one update.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    /// The newest rollout, after any others of its window.
    pub all: &'a Rollout,
    /// The same with the critic's inputs, and the newest rollout alone with those.
    pub for_critic: &'a Rollout,
    pub newest: &'a Rollout,
}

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
        ratios: &[f32],
        fragments: Option<&mut Fragments>,
    ) -> [Vec<f32>; 2] {
        let [values, next_values] = self.values_of((rollout, successors), fragments);
        let discounts = (self.settings.gamma as f32, self.settings.gae_lambda as f32);
        let advantages =
            advantages::estimate(rollout, successors, [&values, &next_values], ratios, discounts);
        let return_of = |row| values[row] + advantages::trace(ratios, row) * advantages[row];
        let returns = (0..rollout.len()).map(return_of).collect();
        [advantages, returns]
    }

    /// Of each row's action, under the policy as it is now. It has no memory.
    fn log_probabilities(&self, rollout: &Rollout) -> Vec<f32> {
        let (space, actor, mut head) = (&self.behavior.spaces.action, &self.actor, Head::default());
        let outputs = actor.outputs(&self.compute, &self.normalizer().applied(&rollout.inputs));
        head.read(
            space,
            &outputs,
            &actor.parameters[actor.model.parameter_count()..],
            &rollout.masks,
        );
        let samples = rollout.samples.chunks_exact(space.size()).enumerate();
        samples.map(|(row, sample)| head.row(row).log_probability(sample)).collect()
    }

    /// In a window, the clipping holds the policy near what it is now, and each action is weighted by how
    /// much likelier it has become (Hilton et al. 2022).
    pub(super) fn prepare<'a>(
        &mut self,
        steps: Steps<'a>,
        scalars: &mut Scalars,
    ) -> Result<PreparedRollout<'a>> {
        let Steps { all, for_critic, newest } = steps;
        let now = (self.settings.window_length() > 1).then(|| self.log_probabilities(all));
        let pairs = now.iter().flatten().zip(&all.log_probabilities);
        let ratios = Vec::from_iter(pairs.map(|(now, then)| (now - then).exp().min(MOST_WEIGHT)));
        let successors = advantages::successors(all);
        let mut fragments = self.fragments(for_critic, &successors);
        let [advantages, returns] =
            self.estimate((for_critic, &successors), &ratios, fragments.as_mut());
        check_finite(&returns)?;

        let kept = if fragments.is_some() { 0 } else { self.settings.critic_replay };
        let earlier = self.critic_replay.exchange(newest, kept, &mut self.state.shuffler);
        let mut targets = returns.clone();
        for rollout in &earlier {
            let [_, returns] =
                self.estimate((rollout, &advantages::successors(rollout)), &[], None);
            targets.extend(returns);
        }

        let trains_actor = !self.is_warming_up();
        self.state.returns.add(&returns[all.len() - newest.len()..]);
        let [of_advantages, of_returns] = [&advantages, &returns].map(|values| {
            RunningMoments::of(values, 1).normalizer_in_units_of(&self.state.returns)
        });
        let unexplained = (of_advantages.std[0] / of_returns.std[0]).powi(2);
        scalars.insert("train/explained_variance".into(), 1.0 - f64::from(unexplained));
        let mut advantages = of_advantages.applied(&advantages);
        advantages::weigh(&mut advantages, &ratios);
        let mut prepared = self.prepared(steps, advantages, fragments);
        for rollout in &earlier {
            let inputs = prepared.critic_inputs.get_or_insert_with(|| prepared.inputs.clone());
            inputs.extend(self.critic_normalizer().applied(&rollout.inputs));
        }
        Ok(PreparedRollout {
            trains_actor,
            log_probabilities: now.map_or(prepared.log_probabilities, Cow::Owned),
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
        let mut prepared = self.prepared(
            Steps { all: rollout, for_critic: rollout, newest: rollout },
            advantages,
            fragments,
        );
        let mut counts = vec![false; rollout.len()];
        rows.iter().for_each(|&row| counts[row] = true);
        prepared.cut.sequences.retain(|it| it.own_rows().iter().any(|&row| counts[row]));
        Ok(PreparedRollout { rows, ..prepared })
    }

    /// For the actor, from every row.
    fn prepared<'a>(
        &mut self,
        Steps { all: rollout, for_critic, newest }: Steps<'a>,
        advantages: Vec<f32>,
        mut fragments: Option<Fragments>,
    ) -> PreparedRollout<'a> {
        let so_far = self.normalizer();
        for network in [&mut self.actor, &mut self.critic] {
            inputs::clear_ignored(&so_far, &network.model, &mut network.parameters);
        }
        let unseen = (rollout.len() - newest.len()) * self.actor.model.inputs();
        self.state.inputs.add(&self.actor.model, &rollout.inputs[unseen..]);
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
            log_probabilities: Cow::Borrowed(&rollout.log_probabilities),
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
