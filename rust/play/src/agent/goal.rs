//! Judges each step of an agent that has a `HerGoalEnv`.

use super::event::Event;
use super::view::Boundary;
use super::{Agent, Phase};
use anyhow::Result;
use knack_data::rollout::Outcome;
use knack_infer::goal::{self, GoalRule, Ruling};

#[derive(Default)]
pub(super) struct GoalState {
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
    pub(crate) fn judge_goal(&self, is_due: bool, now: u64) -> Result<Option<Event>> {
        let Some((source, columns)) = self.hooks()?.goals() else { return Ok(None) };
        if self.boundary(is_due, now).is_none() {
            return Ok(None);
        }
        let (desired, achieved, assignment) = {
            let state = &mut *self.state.borrow_mut();
            let Some(desired) = state.goal.desired.take() else { return Ok(None) };
            let Some(assignment) = state.last.assignment.clone() else { return Ok(None) };
            (desired, state.observation[columns.achieved()].to_vec(), assignment)
        };
        let mut rule = source.rule(columns.size)?;
        rule.tolerance = assignment.goal_tolerance.unwrap_or(rule.tolerance);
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

        let mut stretch = std::mem::take(&mut self.state.borrow_mut().goal.achieved);
        let Some(learner) = assignment.driving_learner() else { return Ok(None) };
        if rule.is_scripted {
            stretch.push(achieved);
            let is_last = matches!(self.boundary(is_due, now), Some(Boundary::End(_)));
            let ask =
                |achieved: &[f32], desired: &[f32]| source.is_reached(&rule, achieved, desired);
            let hindsight =
                learner.hindsight.judge_if_full(&mut stretch, is_last, (self.id, now), ask)?;
            let goal = &mut self.state.borrow_mut().goal;
            (goal.achieved, goal.ruling) = (stretch, Some(Ruling { is_reached, hindsight }));
        }
        Ok(Some(Event::GoalJudged(learner.id, rule)))
    }
}
