//! What a mode or a recorder may see of an agent.

use super::assignment::Assignment;
use super::{Agent, Phase};
use godot::prelude::*;
use knack_data::clip::Ending;
use knack_data::rollout::Outcome;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A tick at which one step is over.
#[derive(Clone, Copy)]
pub enum Boundary {
    Decision,
    End(Ending),
}

pub struct AgentView<'a> {
    /// The episode's decisions so far.
    pub length: u64,
    pub observation: &'a [f32],
    /// Who made the last decision, what it was, and what was allowed.
    pub assignment: Option<&'a Rc<Assignment>>,
    pub action: &'a [f32],
    pub mask: &'a [bool],
    pub action_size: usize,
    /// The episode's sums so far.
    pub channels: &'a [(GString, f64)],
    pub violations: &'a BTreeMap<String, u64>,
    /// The seed of its reset, where it was given one.
    pub start: Option<u64>,
    pub has_succeeded: bool,
}

impl Agent {
    pub fn boundary(&self, is_due: bool, now: u64) -> Option<Boundary> {
        match self.phase.get() {
            Phase::Running if is_due => Some(Boundary::Decision),
            Phase::Over { outcome, success, tick } if tick < now => {
                Some(Boundary::End(match outcome {
                    Outcome::Ended if success => Ending::Succeeded,
                    Outcome::Ended => Ending::Ended,
                    _ => Ending::Truncated,
                }))
            }
            _ => None,
        }
    }

    pub fn view<T>(&self, look: impl FnOnce(&AgentView) -> T) -> T {
        let state = self.state.borrow();
        let last = &state.last;
        look(&AgentView {
            length: state.length,
            observation: &state.observation,
            assignment: last.assignment.as_ref(),
            action: if last.assignment.is_some() { &last.action } else { &[] },
            mask: &last.mask,
            action_size: self.hooks.get().map_or(0, |hooks| hooks.actions.space.size()),
            channels: &state.channels,
            violations: &state.ledger.violations,
            start: state.start,
            has_succeeded: matches!(self.phase.get(), Phase::Over { success: true, .. }),
        })
    }

    /// An agent that plays with variety draws other amounts of noise.
    pub fn resample_noise(&self) {
        if let Some(noise) = &mut self.state.borrow_mut().noise {
            noise.resample();
        }
    }
}
