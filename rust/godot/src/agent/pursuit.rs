//! Judges each step of an agent that has a `HerGoalEnv`.

use super::moment::Boundary;
use super::{Agent, Phase};
use crate::director;
use anyhow::Result;
use knack_data::rollout::Outcome;
use knack_infer::goal::{self, GoalRule, MAX_STRETCH, Ruling};
use knack_infer::random::generator;

#[derive(Default)]
pub(super) struct Pursuit {
    /// The goal that the last decision was made for, until its step is judged. A game that sets a
    /// new goal on arrival has still reached the old one.
    pub desired: Option<Vec<f32>>,
    /// Under a scripted rule: what each step of this stretch achieved, and the last step's ruling.
    achieved: Vec<Vec<f32>>,
    pub ruling: Option<Ruling>,
}

impl Agent {
    pub fn has_goal(&self) -> bool {
        self.hooks.get().is_some_and(|hooks| hooks.goals().is_some())
    }

    /// Where the achieved goal lies in an observation.
    pub fn achieved_columns(&self) -> Option<std::ops::Range<usize>> {
        Some(self.hooks.get()?.goals()?.1.achieved())
    }

    /// `None` without a `HerGoalEnv`, and before the first observation.
    pub fn goal_rule(&self) -> Result<Option<GoalRule>> {
        self.hooks()?.goals().map(|(source, columns)| source.rule(columns.size)).transpose()
    }

    /// Pays for a step that is over, and ends its episode if that is due.
    pub fn judge_goal(&self, is_due: bool, now: u64) -> Result<()> {
        let Some((source, columns)) = self.hooks()?.goals() else { return Ok(()) };
        if self.boundary(is_due, now).is_none() {
            return Ok(());
        }
        let (desired, achieved, lane) = {
            let state = &mut *self.state.borrow_mut();
            let Some(desired) = state.pursuit.desired.take() else { return Ok(()) };
            let lane = state.last.seat.as_ref().and_then(|seat| seat.learning_lane());
            (desired, state.observation[columns.achieved()].to_vec(), lane)
        };
        let mut rule = source.rule(columns.size)?;
        let hindsight = director::with(|director| director.agree_on_goal(lane, &mut rule));
        let is_reached = source.is_reached(&rule, &achieved, &desired)?;
        // Not part of the step's own reward, since the learner works it out anew for each goal.
        self.state
            .borrow_mut()
            .add_to_channel(goal::reward(is_reached).into(), goal::CHANNEL.into())?;

        match self.phase.get() {
            Phase::Running | Phase::Over { outcome: Outcome::Truncated, .. }
                if is_reached && rule.ends_on_success =>
            {
                self.phase.set(Phase::Over { outcome: Outcome::Ended, success: true, tick: 0 });
                self.state.borrow_mut().is_requested &= !self.hooks()?.has_reset();
                self.note_final_mask();
            }
            Phase::Over { outcome: outcome @ Outcome::Truncated, tick, .. } => {
                self.phase.set(Phase::Over { outcome, success: is_reached, tick });
            }
            _ => {}
        }
        if !self.is_running() {
            self.settle()?;
        }

        let mut stretch = std::mem::take(&mut self.state.borrow_mut().pursuit.achieved);
        let Some((strategy, count, seed)) = hindsight.filter(|_| rule.is_scripted) else {
            return Ok(());
        };
        stretch.push(achieved);
        let mut ruling = Ruling { is_reached, hindsight: Vec::new() };
        if stretch.len() == MAX_STRETCH
            || matches!(self.boundary(is_due, now), Some(Boundary::End(_)))
        {
            let mut rng = generator(seed, &format!("hindsight of {} at {now}", self.id));
            let is_reached =
                |achieved: &[f32], desired: &[f32]| source.is_reached(&rule, achieved, desired);
            ruling.hindsight =
                strategy.judge(&std::mem::take(&mut stretch), count, &mut rng, is_reached)?;
        }
        let pursuit = &mut self.state.borrow_mut().pursuit;
        (pursuit.achieved, pursuit.ruling) = (stretch, Some(ruling));
        Ok(())
    }
}
