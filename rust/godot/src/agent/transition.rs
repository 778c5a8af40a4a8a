//! Gives a learner the transition of each decision that it made.

use super::State;
use super::decision::Decision;
use super::ledger::Ledger;
use crate::director::{self, LaneId};
use knack_data::rollout::{Outcome, Transition};
use knack_infer::episode::Episode;
use knack_infer::goal::Ruling;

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
    pub(super) fn open_lane(&self) -> Option<LaneId> {
        let decision = self.interrupted.as_ref().map_or(&self.last, |it| &it.decision);
        decision.seat.as_ref()?.learning_lane()
    }

    /// Keeps the open transition waiting, with what the last decision has earned.
    pub(super) fn interrupt(&mut self) {
        let (reward, ruling) = (self.reward, self.pursuit.ruling.take());
        if let Some(interrupted) = &mut self.interrupted {
            interrupted.reward += reward;
            interrupted.ledger.add_decision(&self.ledger);
        } else if self.open_lane().is_some() {
            let (decision, ledger) = (self.last.clone(), self.ledger.clone());
            self.interrupted = Some(Interrupted { decision, reward, ledger, ruling });
        }
    }

    /// With `has_next`, the next decision has been prepared, and its state is the next one.
    pub(super) fn close_transition(
        &mut self,
        agent: u64,
        (outcome, has_next): (Outcome, bool),
        finished: Option<Episode>,
    ) {
        if self.interrupted.is_some() {
            self.interrupt();
        }
        let (interrupted, ruling) = (self.interrupted.take(), self.pursuit.ruling.take());
        let (decision, reward, ledger, ruling) = match &interrupted {
            Some(it) => (&it.decision, it.reward, &it.ledger, it.ruling.as_ref()),
            None => (&self.last, self.reward, &self.ledger, ruling.as_ref()),
        };
        let Some((seat, lane)) =
            decision.seat.as_ref().and_then(|seat| Some((seat, seat.learning_lane()?)))
        else {
            return;
        };
        let mut final_input = Vec::new();
        if outcome != Outcome::Continued {
            decision.input_after(seat, &self.observation, decision.action.len(), &mut final_input);
        }
        let final_mask = self.final_mask.take();
        let transition = Transition {
            stream: agent,
            input: &decision.input,
            mask: &decision.mask,
            sample: &decision.sample,
            log_probability: decision.log_probability,
            reward: reward as f32,
            payments: &ledger.payments(&seat.channels),
            next_input: if outcome == Outcome::Continued { &self.next.input } else { &final_input },
            next_mask: if has_next {
                &self.next.mask
            } else {
                final_mask.as_ref().unwrap_or(&decision.mask)
            },
            outcome,
            ruling,
        };
        director::with(|director| director.record(lane, transition, finished));
    }
}
