//! What `serve` needs of an agent whose decisions a trainer in another process makes.

use super::Agent;
use anyhow::{Context, Result, ensure};
use knack_data::interop::wire::Description;

impl Agent {
    pub fn describe(&self) -> Result<Description> {
        let hooks = self.hooks()?;
        ensure!(!hooks.has_mask(), "it has an _action_mask(), which that protocol cannot carry");
        Ok(Description {
            behavior: self.wiring().behavior.to_string(),
            spaces: hooks.spaces()?,
            action_order: hooks.actions.order(false),
        })
    }

    /// Its observation and what its last decision earned, if it is waiting for the next.
    pub fn open_question(&self) -> Option<(Vec<f32>, f64)> {
        let state = self.state.borrow();
        (state.awaits_trainer && self.is_running())
            .then(|| (state.observation.clone(), state.reward))
    }

    pub fn answer(&self, action: Vec<f32>) -> Result<()> {
        let seat = {
            let state = &mut *self.state.borrow_mut();
            (state.next.action, state.awaits_trainer) = (action, false);
            state.next.seat.clone().context("it was not waiting for a decision")?
        };
        self.act(&seat)
    }
}
