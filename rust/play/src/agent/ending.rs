//! How an episode ends, and how it is closed and reported.

use super::event::EpisodeEnd;
use super::{Agent, Phase};
use crate::engine;
use anyhow::Result;
use godot::prelude::*;
use knack_data::rollout::Outcome;
use knack_infer::episode::Episode;
use std::mem::take;

impl Agent {
    /// For a script.
    pub(crate) fn end_by_game(&self, outcome: Outcome, success: bool) {
        if !self.awaits_late_touches() && self.end_now(outcome, success) {
            let now = engine::now();
            self.wait_for_late_touches(self.last_tick.get().unwrap_or(now));
        }
    }

    /// For a reward node.
    pub fn end(&self, outcome: Outcome, success: bool) {
        match self.awaits_late_touches() || self.is_hearing_reports() {
            true if outcome == Outcome::Ended => self.end_by_late_touch(success),
            _ => _ = self.end_now(outcome, success),
        }
    }

    /// For an agent that is leaving the tree, and whose body may be gone.
    pub(crate) fn end_unobserved(&self) {
        if self.is_running() {
            self.phase.set(Phase::Over {
                outcome: Outcome::Ended,
                success: false,
                tick: engine::now(),
            });
        }
    }

    /// False if an earlier end stands.
    fn end_now(&self, outcome: Outcome, success: bool) -> bool {
        match self.phase.get() {
            Phase::Running => self.state.borrow_mut().is_requested = false,
            Phase::Over { outcome: Outcome::Truncated, .. } if outcome == Outcome::Ended => {}
            _ => return false,
        }
        self.phase.set(Phase::Over { outcome, success, tick: engine::now() });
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
        if has_future && self.state.borrow().open_learner().is_some_and(|it| it.is_off_policy) {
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
    pub(crate) fn truncate_at_limit(&self) -> Result<()> {
        let mut state = self.state.borrow_mut();
        if self.is_running()
            && state.last.assignment.as_ref().is_some_and(|assignment| {
                (1..=state.length).contains(&assignment.max_episode_steps)
            })
        {
            self.phase.set(Phase::Over { outcome: Outcome::Truncated, success: false, tick: 0 });
            // With no `_reset` to start a new game, the game is still waiting for its answer.
            state.is_requested &= !self.hooks()?.has_reset();
            drop(state);
            self.settle()?;
            self.note_final_mask();
            self.wait_for_late_touches(engine::now() - 1);
        }
        Ok(())
    }

    /// Closes an episode that ended before `now`.
    pub(crate) fn close_if_over(&self, now: u64) -> Option<EpisodeEnd> {
        let Phase::Over { outcome, success, tick } = self.phase.get() else { return None };
        (tick < now).then(|| {
            self.phase.set(Phase::AwaitingReset);
            self.close_episode(outcome, success)
        })
    }

    /// Its node has left the tree.
    pub(crate) fn depart(&self) -> EpisodeEnd {
        match self.phase.replace(Phase::Gone) {
            Phase::Over { outcome, success, .. } => self.close_episode(outcome, success),
            // Its body may be gone, so the last observation stands in for a final one.
            _ => self.close_episode(Outcome::Truncated, false),
        }
    }

    fn close_episode(&self, outcome: Outcome, success: bool) -> EpisodeEnd {
        self.last_tick.set(None);
        let state = &mut *self.state.borrow_mut();
        let episode = state.episode(outcome == Outcome::Truncated, success);
        // With goals the learner works out success itself, so only a failure is an end.
        let for_learner = if success && self.has_goal() { Outcome::Truncated } else { outcome };
        let transition = state.close_transition(self.id, for_learner, false);
        state.last_reward = take(&mut state.reward);
        (state.length, state.awaits_trainer) = (0, false);
        (state.final_mask, state.goal, state.ledger) = Default::default();
        state.channels.clear();
        (state.handicap, state.memory) = (None, None);
        EpisodeEnd {
            episode,
            assignment: state.last.assignment.take(),
            reward: state.last_reward,
            transition,
            is_shared: take(&mut state.is_shared),
        }
    }

    /// Tells scripts of a closed episode. One with no decision in it has nothing to report.
    pub(crate) fn announce(&self, episode: &Episode) {
        if episode.length > 0 {
            self.node.clone().emit_signal("episode_ended", &[episode_info(episode).to_variant()]);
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
