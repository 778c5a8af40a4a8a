//! Counts the ticks in which the agents are stepped.

use crate::engine;
use std::cell::Cell;

#[derive(Default)]
pub struct Clock {
    stepped_at: Cell<Option<u64>>,
    ticks: Cell<u64>,
}

impl Clock {
    /// False if the agents have been stepped in this tick already.
    pub(crate) fn advance(&self) -> bool {
        let now = Some(engine::now());
        let is_new = self.stepped_at.replace(now) != now;
        self.ticks.set(self.ticks() + u64::from(is_new && !engine::is_paused()));
        is_new
    }

    /// The engine's count of ticks when the agents' latest step began.
    pub(super) fn stepped_at(&self) -> Option<u64> {
        self.stepped_at.get()
    }

    /// Pauses are left out.
    pub fn ticks(&self) -> u64 {
        self.ticks.get()
    }

    /// For agents that must all decide together: whether a period starts `ahead` ticks from now.
    pub fn starts_period(&self, period: u32, ahead: u64) -> bool {
        (self.ticks() + ahead).is_multiple_of(period.max(1).into())
    }
}
