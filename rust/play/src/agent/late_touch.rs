//! Keeps an episode open until physics has reported its last tick.
//!
//! The engine tells of an area that a body entered in one tick only as the tick after next begins.
//! So where a reward node watches physics, an episode that the game or the time limit has ended
//! closes a tick later. In that tick the body stands still, and only such reports count.

use super::assignment::Driver;
use super::{Agent, Phase};
use crate::attached::body_of;
use crate::engine;
use godot::prelude::*;
use knack_data::rollout::Outcome;

impl Agent {
    /// Call as the episode ends, with the last tick that was part of it.
    pub(super) fn wait_for_late_touches(&self, last_tick: u64) {
        let Phase::Over { outcome, success, .. } = self.phase.get() else { return };
        // That protocol closes all episodes in the same tick, and a shipped game must not stutter.
        let closes_at_once = self
            .state
            .borrow()
            .last
            .assignment
            .as_ref()
            .is_some_and(|it| it.driver == Driver::Remote || !it.has_resets);
        if !closes_at_once && self.watches_physics() {
            self.last_tick.set(Some(last_tick));
            self.phase.set(Phase::Over { outcome, success, tick: last_tick + 1 });
        }
    }

    /// Whether the episode would have closed by now, had it not waited.
    pub fn awaits_late_touches(&self) -> bool {
        self.last_tick.get().is_some_and(|last| self.clock.stepped_at() > Some(last))
    }

    /// Whether a signal that comes now, while the episode waits, is one of physics' reports. They
    /// come as a tick begins, before the agents' step.
    pub(super) fn is_hearing_reports(&self) -> bool {
        self.last_tick.get().is_some() && self.clock.stepped_at() < Some(engine::now())
    }

    /// The nodes of its body that would move it, or nothing if they may serve another agent too.
    pub fn scripts_of_body(&self) -> Vec<Gd<Node>> {
        let is_solid =
            |it: &Gd<Node>| it.is_class("CollisionObject2D") || it.is_class("CollisionObject3D");
        let Some(body) = body_of(&self.node).filter(is_solid) else { return Vec::new() };
        let below = engine::descendants(&body);
        if below.iter().any(|node| node.is_class("RLAgent") && *node != self.node) {
            return Vec::new();
        }
        below.into_iter().chain([body]).filter(|node| node.is_physics_processing()).collect()
    }

    /// A touch that is reported late came before the end that the episode had, and wins over it.
    pub(super) fn end_by_late_touch(&self, has_succeeded: bool) {
        if let Phase::Over { success, tick, .. } = self.phase.get() {
            let success = success || has_succeeded;
            self.phase.set(Phase::Over { outcome: Outcome::Ended, success, tick });
            self.attempt(Self::settle);
        }
    }
}
