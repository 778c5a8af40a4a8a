//! Gets an agent's pictures ready before it observes.

use super::{Agent, Phase};

impl Agent {
    /// False until its script and nodes have been read.
    pub fn needs_renderer(&self) -> bool {
        self.hooks.get().is_some_and(|hooks| hooks.needs_renderer())
    }

    /// Whether a decision is due in this tick, as far as that is known before its first stage.
    pub(crate) fn is_about_to_observe(&self) -> bool {
        let state = self.state.borrow();
        match self.phase.get() {
            Phase::Settling => true,
            Phase::Running => state.ticks_to_decision == 1 || state.is_requested,
            _ => false,
        }
    }

    /// Whether its controller is about to read the game's own viewports.
    pub(crate) fn is_about_to_read_viewports(&self) -> bool {
        self.is_adopted() && self.needs_renderer() && self.is_about_to_observe()
    }

    pub(crate) fn aim_cameras(&self) {
        let hooks = self.hooks.get().filter(|hooks| hooks.attached.has_camera);
        hooks.filter(|_| self.is_about_to_observe()).inspect(|hooks| hooks.attached.aim_cameras());
    }
}
