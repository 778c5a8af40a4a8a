//! Makes the transition of each decision that a learner made.

use super::State;
use super::assignment::{LearnerId, LearnerInfo};
use super::decision::Decision;
use super::ledger::Ledger;
use godot::builtin::GString;
use knack_data::rollout::{Outcome, Payment, Transition};
use knack_infer::goal::Ruling;
use std::mem::take;

/// A [`Transition`] that owns its rows.
pub struct OwnedTransition {
    pub(super) learner: LearnerId,
    agent: u64,
    input: Vec<f32>,
    memory: Vec<f32>,
    mask: Vec<bool>,
    sample: Vec<f32>,
    log_probability: f32,
    reward: f32,
    payments: Vec<Payment>,
    next_input: Vec<f32>,
    next_mask: Option<Vec<bool>>,
    pub(super) outcome: Outcome,
    ruling: Option<Ruling>,
    teammates: [Vec<f32>; 2],
    /// Whether its next state is a teammate's, whose value holds all that the team goes on to earn.
    pub(super) is_handed_over: bool,
}

impl OwnedTransition {
    /// For a member that is out. What the critic expects of the teammate that makes this `decision` is
    /// much less noisy than the result of their one match.
    pub(super) fn hand_over(&mut self, decision: &Decision) {
        let learner = decision.assignment.as_ref().and_then(|it| it.driving_learner());
        let fits = learner.is_some_and(|it| it.id == self.learner && it.may_hand_over);
        if fits && !self.is_handed_over && self.payments.iter().all(|it| it.potential == 0.0) {
            (self.next_input, self.next_mask) =
                (decision.input.clone(), Some(decision.mask.clone()));
            self.teammates[1].clone_from(&decision.teammates);
            (self.outcome, self.is_handed_over) = (Outcome::Truncated, true);
        }
    }

    /// `learner` is the one that made its decision.
    pub(super) fn add_reward(&mut self, amount: f32, channel: &GString, learner: &LearnerInfo) {
        self.reward += amount;
        if !learner.channels.is_empty() {
            let channel = learner.channels.iter().position(|name| name == channel);
            self.payments.push(Payment { channel, amount, potential: 0.0 });
        }
    }

    pub(super) fn borrowed(&self) -> Transition<'_> {
        Transition {
            stream: self.agent,
            input: &self.input,
            memory: &self.memory,
            mask: &self.mask,
            sample: &self.sample,
            log_probability: self.log_probability,
            reward: self.reward,
            payments: &self.payments,
            next_input: &self.next_input,
            next_mask: self.next_mask.as_ref().unwrap_or(&self.mask),
            outcome: self.outcome,
            ruling: self.ruling.as_ref(),
            poses: &[],
            teammates: self.teammates.each_ref().map(Vec::as_slice),
        }
    }
}

/// A learner's last decision before the game took control, as in a stun or a cutscene. All that
/// happens until it gets control back follows from that decision.
pub(super) struct Interrupted {
    decision: Decision,
    reward: f64,
    ledger: Ledger,
    ruling: Option<Ruling>,
}

impl State {
    /// The learner that waits for a transition.
    pub(super) fn open_learner(&self) -> Option<&LearnerInfo> {
        let decision = self.interrupted.as_ref().map_or(&self.last, |it| &it.decision);
        decision.assignment.as_ref()?.driving_learner()
    }

    /// Keeps the open transition waiting, with what the last decision has earned.
    pub(super) fn interrupt(&mut self) {
        let (reward, ruling) = (self.reward, self.goal.ruling.take());
        if let Some(interrupted) = &mut self.interrupted {
            interrupted.reward += reward;
            interrupted.ledger.add_decision(&self.ledger);
        } else if self.open_learner().is_some() {
            let (decision, ledger) = (self.last.clone(), self.ledger.clone());
            self.interrupted = Some(Interrupted { decision, reward, ledger, ruling });
        }
    }

    /// With `has_next`, the next decision has been prepared, and its state is the next one.
    pub(super) fn close_transition(
        &mut self,
        agent: u64,
        outcome: Outcome,
        has_next: bool,
    ) -> Option<OwnedTransition> {
        if self.interrupted.is_some() {
            self.interrupt();
        }
        let (mut interrupted, ruling) = (self.interrupted.take(), self.goal.ruling.take());
        let (decision, reward, ledger, ruling) = match &mut interrupted {
            Some(it) => (&mut it.decision, it.reward, &it.ledger, it.ruling.take()),
            None => (&mut self.last, self.reward, &self.ledger, ruling),
        };
        let assignment = decision.assignment.as_ref()?;
        let learner = assignment.driving_learner()?;
        let mut next_input = Vec::new();
        match outcome {
            Outcome::Continued => next_input.clone_from(&self.next.input),
            _ => {
                let size = decision.action.len();
                decision.input_after(assignment, &self.observation, size, &mut next_input)
            }
        }
        let final_mask = self.final_mask.take();
        // At an end, what they saw last stands in.
        let goes_on = outcome == Outcome::Continued;
        let next_teammates =
            if goes_on { &self.next.teammates } else { &decision.teammates }.clone();
        Some(OwnedTransition {
            learner: learner.id,
            agent,
            input: take(&mut decision.input),
            memory: take(&mut decision.memory),
            mask: take(&mut decision.mask),
            sample: take(&mut decision.sample),
            log_probability: decision.log_probability,
            reward: reward as f32,
            payments: ledger.payments(&learner.channels),
            next_input,
            next_mask: if has_next { Some(self.next.mask.clone()) } else { final_mask },
            outcome,
            ruling,
            teammates: [take(&mut decision.teammates), next_teammates],
            is_handed_over: false,
        })
    }
}
