//! The episodes of an agent that stands in for a Godot RL Agents controller.
//!
//! Such a game resets itself, and is asked about rewards and ends only at decisions. The observation
//! that comes with `done` is already of the next episode, which begins in the same tick.

use super::controller::Controller;
use super::{Agent, Phase};
use anyhow::{Context, Result};
use knack_data::rollout::Outcome;
use knack_infer::episode::DEFAULT_CHANNEL;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct ControllerState {
    is_done: bool,
    has_succeeded: bool,
    /// Since the game was asked to reset.
    ticks_waited: u32,
}

/// Each question is put to all controllers before the next, in the order that their `Sync` has.
pub fn read_controllers(due: &[&Rc<Agent>]) {
    let adopted: Vec<_> =
        due.iter().filter_map(|agent| Some((agent, agent.controller.as_ref()?))).collect();
    let ask = |of_newer: Option<bool>, question: fn(&Agent, &Controller) -> Result<()>| {
        for (agent, controller) in &adopted {
            if of_newer.is_none_or(|is_newer| is_newer == controller.is_newer) {
                agent.attempt(|agent| question(agent, controller));
            }
        }
    };
    ask(Some(false), Agent::read_reward);
    ask(Some(false), Agent::read_done);
    ask(None, |agent, _| agent.observe());
    ask(Some(true), Agent::read_success);
    ask(Some(true), Agent::read_reward);
    ask(Some(true), Agent::read_done);
    ask(None, |agent, _| agent.end_if_done());
}

impl Agent {
    pub fn is_adopted(&self) -> bool {
        self.controller.is_some()
    }

    /// The game gets a whole period to reset, and all its agents keep deciding in the same tick.
    pub(super) fn has_waited_for_reset(&self) -> bool {
        let period = self.config().decision_period as u32;
        let waited = &mut self.state.borrow_mut().controller.ticks_waited;
        *waited += 1;
        *waited >= period && self.clock.starts_period(period, 0)
    }

    /// What comes before the first decision is left over from the reset.
    fn has_decided(&self) -> bool {
        self.state.borrow().length > 0
    }

    fn read_reward(&self, controller: &Controller) -> Result<()> {
        let reward = controller.take_reward()?;
        match self.has_decided() {
            true => self.pay(reward, DEFAULT_CHANNEL.into()).context("get_reward"),
            false => Ok(()),
        }
    }

    fn read_done(&self, controller: &Controller) -> Result<()> {
        let is_done = controller.take_done()? && self.has_decided();
        self.state.borrow_mut().controller.is_done = is_done;
        Ok(())
    }

    fn read_success(&self, controller: &Controller) -> Result<()> {
        let has_succeeded = controller.reports_success()?;
        self.state.borrow_mut().controller.has_succeeded = has_succeeded;
        Ok(())
    }

    fn end_if_done(&self) -> Result<()> {
        let ControllerState { is_done, has_succeeded: success, .. } =
            self.state.borrow().controller;
        if is_done && self.is_running() {
            self.phase.set(Phase::Over { outcome: Outcome::Ended, success, tick: 0 });
            // The last observation of the episode stands in for its final one.
            self.swap_observations();
        }
        Ok(())
    }

    /// For one that sits out a tick or more. Its game has moved on, and must be asked for a new start.
    pub(crate) fn forget_own_reset(&self) {
        self.state.borrow_mut().controller = ControllerState::default();
    }

    /// The node that it stands in for.
    pub(crate) fn adopted_node(&self) -> Option<godot::obj::InstanceId> {
        self.controller.as_ref()?.link().0
    }

    fn swap_observations(&self) {
        let other = self.spare_observation.take().unwrap_or_default();
        let latest = std::mem::replace(&mut self.state.borrow_mut().observation, other);
        self.spare_observation.set(Some(latest));
    }

    pub(super) fn restart(&self, controller: &Controller) -> Result<()> {
        if std::mem::take(&mut self.state.borrow_mut().controller).is_done {
            self.swap_observations();
            self.phase.set(Phase::Running);
            return Ok(());
        }
        self.phase.set(Phase::Settling);
        controller.ask_for_reset()
    }
}
