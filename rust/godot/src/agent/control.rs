//! What an agent's actions leave held, and what a person presses between two decisions.

use super::Agent;
use crate::director::{self, Driver, Seat};
use anyhow::Result;
use std::rc::Rc;

impl Agent {
    /// Call once per tick. It lets go of the controls as soon as their driver has lost them.
    pub fn let_go_if_out_of_control(&self, is_active: bool) {
        if !self.is_holding.get() || self.is_gone() {
            return;
        }
        let keeps_control =
            is_active && !self.has_faulted.take() && self.attempt(Self::keeps_driver) == Some(true);
        if keeps_control || self.is_gone() {
            return;
        }
        self.is_holding.set(false);
        if let Some(hooks) = self.hooks.get() {
            hooks.let_go();
        }
        // When it gets them back, it need not stand idle for the rest of its period.
        let ticks = &mut self.state.borrow_mut().ticks_to_decision;
        *ticks = (*ticks).min(1);
    }

    /// Whether a policy that made the last decision will be followed by another.
    fn keeps_driver(&self) -> Result<bool> {
        let is_rewired = self.is_rewired.take();
        let is_outdated = |seat: &Rc<Seat>| is_rewired || !director::with(|it| it.is_current(seat));
        let Some(before) = self.state.borrow().seat.clone().filter(is_outdated) else {
            return Ok(true);
        };
        let seat = self.current_seat()?;
        Ok(seat.driver != Driver::Manual || before.driver == Driver::Manual)
    }

    pub fn is_played_by_hand(&self) -> bool {
        let is_manual = |seat: &Seat| seat.driver == Driver::Manual && seat.decision_period > 0;
        self.is_running() && self.state.borrow().last.seat.as_deref().is_some_and(is_manual)
    }

    /// Call in each tick that has no decision. `has_event` says that a key or a button has moved.
    pub fn note_taps(&self, has_event: bool) -> Result<()> {
        self.hooks()?.note_taps(has_event)
    }
}
