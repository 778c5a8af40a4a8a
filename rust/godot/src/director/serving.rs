//! Keeps agents in step for a trainer in another process, which wants them all at once.

use super::seat::{Driver, Seat};
use crate::coordinator::is_on_beat;
use anyhow::{Result, ensure};
use knack_infer::episode::Episode;
use std::collections::HashMap;

/// The end of an episode that the trainer has not heard of.
pub struct Finale {
    pub observation: Vec<f32>,
    /// Of the last decision.
    pub reward: f64,
    pub episode: Episode,
}

pub struct Serving {
    pub period: u32,
    /// Whether the trainer chose the period, rather than the scene.
    pub is_period_given: bool,
    /// By agent.
    pub finales: HashMap<u64, Finale>,
}

impl Serving {
    pub(super) fn seat(&self, seat: &mut Seat) -> Result<()> {
        let (own, shared) = (seat.decision_period, self.period);
        ensure!(
            self.is_period_given || own == shared,
            "decision_period is {own} here but {shared} on the first agent, and that protocol steps all together"
        );
        (seat.driver, seat.decision_period) = (Driver::Remote, shared);
        Ok(())
    }

    /// An episode is set up one tick before a common decision, once the end of the last is told.
    pub(super) fn may_reset(&self, agent: u64) -> bool {
        let is_told = is_on_beat(self.period, 0) || !self.finales.contains_key(&agent);
        is_told && is_on_beat(self.period, 1)
    }
}
