//! What an agent's actions leave held, and what a person presses between two decisions.

use super::Agent;
use super::assignment::{Assignment, Driver};
use anyhow::Result;

impl Agent {
    /// Whether its last action left inputs pressed or members set.
    pub(crate) fn is_holding(&self) -> bool {
        self.is_holding.get() && !self.is_gone()
    }

    /// Whether it has had a fault since its last action.
    pub(crate) fn take_fault(&self) -> bool {
        self.has_faulted.take()
    }

    /// Its `control_mode` or its policy has been set. Reading them in every tick would be slow.
    pub(crate) fn note_change_of_driver(&self) {
        self.has_new_driver.set(true);
    }

    pub(crate) fn take_change_of_driver(&self) -> bool {
        self.has_new_driver.take()
    }

    pub(crate) fn let_go(&self) {
        self.is_holding.set(false);
        if let Some(hooks) = self.hooks.get() {
            hooks.let_go();
        }
        self.decide_soon();
    }

    /// When it gets control back, it need not stand idle for the rest of its period.
    pub(super) fn decide_soon(&self) {
        let ticks = &mut self.state.borrow_mut().ticks_to_decision;
        *ticks = (*ticks).min(1);
    }

    pub(crate) fn is_played_by_hand(&self) -> bool {
        let is_manual = |assignment: &Assignment| {
            assignment.driver == Driver::Manual && assignment.decision_period > 0
        };
        self.is_running() && self.state.borrow().last.assignment.as_deref().is_some_and(is_manual)
    }

    /// Call in each tick that has no decision. `has_event` says that a key or a button has moved.
    pub(crate) fn note_taps(&self, has_event: bool) -> Result<()> {
        self.hooks()?.note_taps(has_event)
    }
}
