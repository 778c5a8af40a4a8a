//! Making one decision.

use super::assignment::{Assignment, Driver};
use super::event::Event;
use super::transition::OwnedTransition;
use super::{Agent, State};
use crate::controls::Presser;
use anyhow::{Context, Result};
use knack_data::rollout::Outcome;
use knack_data::variety::CorrelatedNoise;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::generator;
use std::rc::Rc;

#[derive(Clone, Default)]
pub(super) struct Decision {
    /// `None` before an episode's first decision.
    pub assignment: Option<Rc<Assignment>>,
    pub input: Vec<f32>,
    /// What its policy remembered before it, and after it.
    pub memory: Vec<f32>,
    pub memory_after: Vec<f32>,
    pub mask: Vec<bool>,
    /// What its teammates saw, if its learner has a use for that.
    pub teammates: Vec<f32>,
    pub sample: Vec<f32>,
    pub log_probability: f32,
    /// What the game got; empty for a manual agent that its game moves by itself.
    pub action: Vec<f32>,
}

/// What a policy remembers of this episode. It is kept while a person or a script has the controls.
pub(super) struct Memory {
    /// To any other, the values would mean nothing.
    owner: Driver,
    values: Vec<f32>,
}

impl Agent {
    /// The one that it was last given, which may no longer hold.
    pub(crate) fn assignment(&self) -> Option<Rc<Assignment>> {
        self.state.borrow().assignment.clone()
    }

    pub(crate) fn keep_assignment(&self, assignment: Rc<Assignment>) {
        self.state.borrow_mut().assignment = Some(assignment);
    }

    /// Gathers all that the decision needs.
    pub(crate) fn prepare_decision(&self, assignment: &Rc<Assignment>) -> Result<()> {
        let hooks = self.hooks()?;
        let mut next = std::mem::take(&mut self.state.borrow_mut().next);
        next.teammates.clear();
        hooks.action_mask(&mut next.mask)?;
        self.controller
            .iter()
            .try_for_each(|it| it.hand_to(&assignment.driver, assignment.is_commanded))?;
        match (&assignment.driver, self.controller.as_ref().filter(|it| it.is_demonstrating())) {
            (Driver::Manual, Some(it)) => hooks
                .actions
                .read_flat(&it.demonstrate()?, &mut next.action)
                .context("get_action")?,
            (Driver::Manual, None) => hooks.manual_action(&mut next.action)?,
            _ => {}
        }
        let state = &mut *self.state.borrow_mut();
        state.awaits_trainer = matches!(assignment.driver, Driver::Remote);
        state.last.input_after(
            assignment,
            &state.observation,
            hooks.actions.space.size(),
            &mut next.input,
        );
        next.assignment = Some(assignment.clone());
        state.next = next;
        Ok(())
    }

    pub(crate) fn join_batch(&self, batch: &mut Batch) {
        let state = &mut *self.state.borrow_mut();
        let perceived = self.handicapped_input(state);
        batch.push(perceived.as_ref().unwrap_or(&state.next.input), &state.next.mask);
        state.recall();
        batch.memories.extend_from_slice(&state.next.memory);
        let given = state.next.assignment.as_ref().and_then(|assignment| assignment.style);
        batch.styles.push(given.unwrap_or(self.style() as f32));
    }

    pub(crate) fn take_sample(&self, batch: &Batch, row: usize) -> Result<()> {
        let space = &self.hooks()?.actions.space;
        let State { next, noise, .. } = &mut *self.state.borrow_mut();
        let assignment = next.assignment.clone();
        batch.samples[row * space.size()..][..space.size()].clone_into(&mut next.sample);
        let size = next.memory.len();
        batch.memories[row * size..][..size].clone_into(&mut next.memory_after);
        if let Some(Assignment { driver: Driver::Fixed(policy, _), variety: Some(seed), .. }) =
            assignment.as_deref()
        {
            // The stream's name seeds it, so a seeded recording depends on these words.
            let new =
                || CorrelatedNoise::new(space, generator(*seed, &format!("manner of {}", self.id)));
            noise.get_or_insert_with(new).sample(
                policy.0.distribution(batch, row),
                policy.0.head,
                &mut next.sample,
            );
        }
        next.log_probability = batch.log_probabilities.get(row).copied().unwrap_or(0.0);
        next.action.clone_from(&next.sample);
        let squash =
            assignment.as_ref().map(|assignment| assignment.driver.squash()).unwrap_or_default();
        squash.apply(space, &mut next.action);
        Ok(())
    }

    /// Makes the prepared decision its own, unless a hook has ended the episode since.
    pub(crate) fn commit_decision(&self) -> Option<Event> {
        let hooks = self.hooks.get().filter(|_| self.is_running())?;
        let state = &mut *self.state.borrow_mut();
        let assignment = state.next.assignment.clone()?;
        let transition = state.begin_decision(self.id, &assignment);
        state.goal.desired =
            hooks.goals().map(|(_, columns)| state.observation[columns.desired()].to_vec());
        Some(Event::Decided(transition))
    }

    /// Carries the committed decision out.
    pub(crate) fn act(&self) -> Result<()> {
        let hooks = self.hooks()?;
        let Some(assignment) = self.state.borrow().last.assignment.clone() else { return Ok(()) };
        let mut left_alone = Vec::new();
        let (action, is_claim) = {
            let action = &mut self.state.borrow_mut().last.action;
            if assignment.driver != Driver::Manual && !action.is_empty() {
                left_alone = self.yield_to_script(action)?;
            }
            let is_claim = hooks.actions.says_done(action);
            // A demonstrating controller has carried its own action out.
            let is_done_already = self.is_adopted() && assignment.driver == Driver::Manual;
            (
                (!action.is_empty() && !is_done_already)
                    .then(|| hooks.actions.to_dictionary(action)),
                is_claim,
            )
        };
        if is_claim {
            self.hear_claim()?;
        }
        let presser = match assignment.driver.policy() {
            Some(policy) if policy.play.presses_at_once => Some(Presser::OldPolicy),
            _ => (assignment.driver != Driver::Manual).then_some(Presser::Policy),
        };
        if let Some(action) = action {
            self.is_holding.set(hooks.holds_controls());
            self.has_faulted.set(false);
            hooks.act(action, presser, &left_alone)?;
        }
        if is_claim {
            self.end(Outcome::Ended, false);
        }
        Ok(())
    }
}

impl Decision {
    /// The input that `assignment`'s policy gets for `observation`, when this decision came before it.
    pub(super) fn input_after(
        &self,
        assignment: &Assignment,
        observation: &[f32],
        action_size: usize,
        out: &mut Vec<f32>,
    ) {
        let same_layout =
            self.assignment.as_ref().is_some_and(|before| before.layout == assignment.layout);
        let previous: &[f32] = if same_layout { &self.input } else { &[] };
        if self.assignment.is_some() && !self.action.is_empty() {
            assignment.layout.advance(previous, observation, &self.action, out);
        } else {
            assignment.layout.advance(previous, observation, &vec![0.0; action_size], out);
        }
    }
}

impl State {
    /// Gives the next decision what its policy remembers.
    fn recall(&mut self) {
        let Some(Assignment { driver, .. }) = self.next.assignment.as_deref() else { return };
        self.next.memory.clear();
        if let Some(kept) = self.memory.as_ref().filter(|it| it.owner.has_same_policy(driver)) {
            self.next.memory.extend_from_slice(&kept.values);
        }
        self.next.memory.resize(driver.policy().map_or(0, Policy::memory_size), 0.0);
    }

    /// Keeps what the policy remembers after the next decision, now that this stands.
    fn remember(&mut self, driver: &Driver) {
        if driver.policy().is_some_and(|policy| policy.memory_size() > 0) {
            let spare = self.memory.take().map(|it| it.values).unwrap_or_default();
            let values = std::mem::replace(&mut self.next.memory_after, spare);
            self.memory = Some(Memory { owner: driver.clone(), values });
        }
    }

    fn begin_decision(&mut self, agent: u64, assignment: &Assignment) -> Option<OwnedTransition> {
        let learner = assignment.driving_learner().map(|learner| learner.id);
        let transition = match self.open_learner().map(|learner| learner.id) {
            _ if !assignment.config.follows_command() => {
                self.interrupt();
                None
            }
            Some(open) if Some(open) == learner => {
                self.close_transition(agent, Outcome::Continued, true)
            }
            // For the learner, a pause or a change of driver cuts the episode here.
            open => {
                self.is_shared |= open.is_some() || learner.is_none();
                self.close_transition(agent, Outcome::Truncated, true)
            }
        };
        self.remember(&assignment.driver);
        std::mem::swap(&mut self.last, &mut self.next);
        self.last_reward = std::mem::take(&mut self.reward);
        self.ledger.clear_decision();
        self.length += 1;
        self.is_requested = false;
        self.ticks_to_decision = assignment.decision_period;
        transition
    }
}
