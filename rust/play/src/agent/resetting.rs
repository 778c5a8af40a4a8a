//! How an agent gets from one episode to the next.

use super::assignment::Assignment;
use super::hooks::Hooks;
use super::{Agent, Phase};
use crate::controls::Arena;
use anyhow::Result;
use godot::prelude::*;

impl Agent {
    pub(crate) fn awaits_reset(&self) -> bool {
        self.phase.get() == Phase::AwaitingReset
    }

    /// Reads its script and nodes, unless it has. False if a hook freed its node meanwhile.
    pub(crate) fn load_hooks(&self) -> Result<bool> {
        self.hooks().map(|_| !self.is_gone())
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun.get()
    }

    /// The arena of its `KnackRestart`, once its nodes have been read.
    pub(crate) fn restarted_arena(&self) -> Result<Option<Arena>> {
        self.hooks.get().map_or(Ok(None), |hooks| hooks.attached.restarted_arena())
    }

    /// Goes on from the agent that had its place before the arena started again.
    pub(crate) fn succeed(&self, earlier: &Self) {
        self.state.borrow_mut().noise = earlier.state.borrow_mut().noise.take();
        // Live training leaves its result there.
        if let Some(policy) = earlier.config().policy.filter(|it| it.get_path().is_empty()) {
            self.node.clone().set("trained_policy", &policy.to_variant());
        }
    }

    /// Starts the next episode where the last one ended.
    pub(crate) fn go_on(&self) {
        self.has_begun.set(true);
        self.phase.set(Phase::Settling);
    }

    /// `seed` is what the game's generator was given, where the start is to repeat.
    pub(crate) fn reset(&self, seed: Option<u64>) -> Result<()> {
        let hooks = self.hooks()?;
        if let Some(controller) = &self.controller {
            return self.restart(controller);
        }
        self.go_on();
        self.is_holding.set(false);
        self.state.borrow_mut().start = seed;
        if let Some(awaiting) = hooks.reset()?.filter(|_| !self.is_gone()) {
            self.state.borrow_mut().resetting = Some(awaiting);
            self.phase.set(Phase::Resetting);
        }
        Ok(())
    }

    /// Whether its `_reset` is to run in this tick, or to go on.
    pub(crate) fn is_being_reset(&self) -> bool {
        matches!(self.phase.get(), Phase::AwaitingReset | Phase::Resetting)
    }

    /// Whether its game is used to an episode that is cut short from outside.
    pub fn can_restart(&self, assignment: &Assignment) -> bool {
        self.is_adopted()
            || (self.has_reset()
                && assignment.max_episode_steps > 0
                && assignment.decision_period > 0)
    }

    pub fn has_reset(&self) -> bool {
        self.hooks.get().is_some_and(Hooks::has_reset)
    }
}
