//! How an episode ends, and how it is closed and reported.

use super::{Agent, Phase};
use crate::director;
use anyhow::Result;
use godot::classes::Engine;
use godot::prelude::*;
use knack_data::rollout::Outcome;
use knack_infer::episode::Episode;

impl Agent {
    /// For a script.
    pub(super) fn end_by_game(&self, outcome: Outcome, success: bool) {
        if !self.is_overtime() && self.end_now(outcome, success) {
            let now = Engine::singleton().get_physics_frames();
            self.wait_for_late_touches(self.last_tick.get().unwrap_or(now));
        }
    }

    /// For a reward node.
    pub fn end(&self, outcome: Outcome, success: bool) {
        match self.is_overtime() || self.is_hearing_reports() {
            true if outcome == Outcome::Ended => self.end_by_late_touch(success),
            _ => _ = self.end_now(outcome, success),
        }
    }

    /// False if an earlier end stands.
    fn end_now(&self, outcome: Outcome, success: bool) -> bool {
        match self.phase.get() {
            Phase::Running => self.state.borrow_mut().is_requested = false,
            Phase::Over { outcome: Outcome::Truncated, .. } if outcome == Outcome::Ended => {}
            _ => return false,
        }
        self.phase.set(Phase::Over {
            outcome,
            success,
            tick: Engine::singleton().get_physics_frames(),
        });
        self.attempt(Self::settle);
        // A controller's getters may be called only at decisions.
        if !self.is_adopted() {
            self.attempt(Self::observe);
            self.note_final_mask();
        }
        true
    }

    /// An off-policy learner values the last state of a cut episode by what is allowed there.
    pub(super) fn note_final_mask(&self) {
        let Some(hooks) = self.hooks.get().filter(|hooks| hooks.has_mask()) else { return };
        let has_future = match self.phase.get() {
            Phase::Over { outcome, success, .. } => {
                outcome == Outcome::Truncated || (success && self.has_goal())
            }
            _ => false,
        };
        let lane = self.state.borrow().open_lane().filter(|_| has_future);
        if lane.is_some_and(|lane| director::with(|director| director.is_off_policy(lane))) {
            // No action follows, so a mask that allows nothing is no fault here.
            let mut mask = Vec::new();
            let final_mask = hooks.action_mask(&mut mask).ok().map(|()| mask);
            self.state.borrow_mut().final_mask = final_mask;
        }
    }

    /// Cuts the episode short, so that the next starts with a reset from now on.
    pub fn start_afresh(&self) {
        match self.phase.get() {
            Phase::Settling => self.phase.set(Phase::AwaitingReset),
            _ => self.end(Outcome::Truncated, false),
        }
    }

    /// Truncates an episode that has had all its decisions, in place of the one that is due.
    pub fn truncate_at_limit(&self) -> Result<()> {
        let mut state = self.state.borrow_mut();
        if self.is_running()
            && state
                .last
                .seat
                .as_ref()
                .is_some_and(|seat| (1..=state.length).contains(&seat.max_episode_steps))
        {
            self.phase.set(Phase::Over { outcome: Outcome::Truncated, success: false, tick: 0 });
            // With no `_reset` to start a new game, the game is still waiting for its answer.
            state.is_requested &= !self.hooks()?.has_reset();
            drop(state);
            self.settle()?;
            self.note_final_mask();
            self.wait_for_late_touches(Engine::singleton().get_physics_frames() - 1);
        }
        Ok(())
    }

    /// Closes an episode that ended before `now`.
    pub fn close_if_over(&self, now: u64) {
        if let Phase::Over { outcome, success, tick } = self.phase.get()
            && tick < now
        {
            self.phase.set(Phase::AwaitingReset);
            self.close_episode(outcome, success);
        }
    }

    pub(super) fn depart(&self) {
        crate::recording::note_departure(self);
        let (outcome, success) = match self.phase.replace(Phase::Gone) {
            Phase::Over { outcome, success, .. } => (outcome, success),
            // Its body may be gone, so the last observation stands in for a final one.
            _ => (Outcome::Truncated, false),
        };
        if !director::with(|director| director.is_shut_down()) {
            self.close_episode(outcome, success);
            director::with(|director| director.retire(self.id));
        }
    }

    fn close_episode(&self, outcome: Outcome, success: bool) {
        self.last_tick.set(None);
        let episode = {
            let state = &mut *self.state.borrow_mut();
            let episode = state.episode(outcome == Outcome::Truncated, success);
            state.length = 0;
            state.channels.clear();
            state.ledger.violations.clear();
            // With goals the learner works out success itself, so only a failure is an end.
            let for_learner = if success && self.has_goal() { Outcome::Truncated } else { outcome };
            state.finish_episode(self.id, for_learner, &episode);
            state.pursuit = Default::default();
            episode
        };
        self.finish_trial(&episode);
        // An episode with no decision in it has nothing to report.
        if episode.length > 0 {
            let info = episode_info(&episode).to_variant();
            self.node.clone().upcast::<Object>().emit_signal("episode_ended", &[info]);
        }
    }
}

fn episode_info(episode: &Episode) -> VarDictionary {
    let mut channels = VarDictionary::new();
    for (name, &sum) in &episode.channels {
        channels.set(name.as_str(), sum);
    }
    vdict! {
        "return" => episode.total_reward(),
        "length" => episode.length as i64,
        "success" => episode.success,
        "truncated" => episode.truncated,
        "channels" => &channels,
        "violations" => episode.total_violations() as i64,
    }
}
