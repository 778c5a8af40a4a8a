//! Decisions that no policy here makes: those of a trainer in another process, or of the audit's script.

use super::Agent;
use anyhow::{Result, ensure};
use knack_data::audit::Script;
use knack_data::interop::wire::Description;
use knack_infer::random::Rng;

impl Agent {
    pub fn describe(&self) -> Result<Description> {
        let hooks = self.hooks()?;
        ensure!(!hooks.has_mask(), "it has an _action_mask(), which that protocol cannot carry");
        Ok(Description {
            behavior: self.config().behavior.to_string(),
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

    /// Completes the decision that it has prepared.
    pub fn set_action(&self, action: Vec<f32>) {
        let state = &mut *self.state.borrow_mut();
        (state.next.action, state.awaits_trainer) = (action, false);
    }

    /// Lets `script` complete the decision that it has prepared.
    pub fn follow_script(&self, script: &Script, rng: &mut Rng) {
        let Some(hooks) = self.hooks.get() else { return };
        let state = &mut *self.state.borrow_mut();
        let actions = (&hooks.actions.space, hooks.actions.done_action());
        let previous: &[f32] = if state.length > 0 { &state.last.action } else { &[] };
        state.next.action = script.act(actions, previous, &state.next.mask, rng);
    }
}
