//! An episode that an agent plays for a training run's evaluator, in place of its learner.

use super::Agent;
use crate::director::{self, LaneId, Seat};
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
use std::rc::Rc;
use std::sync::Arc;

pub(super) struct Trial {
    lane: LaneId,
    policy: Arc<Policy>,
    has_decided: bool,
}

impl Agent {
    pub fn is_in_trial(&self) -> bool {
        self.trial.borrow().is_some()
    }

    /// Before the reset, so that a curriculum sets the whole task up.
    pub(super) fn ask_for_trial(&self) {
        let claimed = director::with(|director| director.training_mut()?.claim_episode(self));
        let trial = |(lane, policy)| Trial { lane, policy, has_decided: false };
        self.trial.replace(claimed.map(trial));
    }

    /// The seat for the next decision, when `seat` would make it outside a trial.
    pub(super) fn seat_in_trial(&self, seat: Rc<Seat>) -> Rc<Seat> {
        // Without a lane, the game has taken control for a while.
        let Some(lane) = seat.lane else { return seat };
        let (mut trial, length) = (self.trial.take(), self.state.borrow().length);
        let earned = || self.state.borrow().channels.iter().map(|(_, sum)| sum).sum();
        let mut restarts = false;
        director::with(|director| {
            let Some(training) = director.training_of(lane) else { return };
            let is_paused = training.is_paused && training.run.stop_reason().is_none();
            let has_ended = training.run.last_round().is_some();
            let own = &mut training.run.learners_mut()[lane.index];
            let goes_on =
                trial.is_some() && !is_paused && own.evaluator.may_go_on(self.id, length, earned());
            match trial.take_if(|trial| !goes_on || trial.lane != lane) {
                Some(over) if over.lane == lane && over.has_decided && !is_paused => {
                    let episode = self.state.borrow().episode(true, false);
                    own.evaluator.finish(self.id, episode, true);
                    // Left where it got stuck, it would be of little use to the learner.
                    restarts = (self.has_reset() && seat.decision_period > 0)
                        || (has_ended && own.evaluator.restarts(self.id, &own.status));
                }
                Some(over) => return training.withdraw(over.lane, self.id),
                None => {}
            }
            own.evaluator.note_decision(trial.is_some());
        });
        if restarts {
            self.start_afresh();
        }
        let Some(trial) = trial else { return seat };
        let seat = Rc::new(seat.playing(trial.policy.clone()));
        self.trial.replace(Some(Trial { has_decided: true, ..trial }));
        seat
    }

    pub(super) fn finish_trial(&self, episode: &Episode) {
        let Some(Trial { lane, has_decided, .. }) = self.trial.take() else { return };
        director::with(|director| match director.training_of(lane) {
            Some(training) if has_decided => training.run.learners_mut()[lane.index]
                .evaluator
                .finish(self.id, episode.clone(), false),
            training => training.into_iter().for_each(|it| it.withdraw(lane, self.id)),
        });
    }
}
