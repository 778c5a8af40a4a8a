//! What a recorder may see of an agent.

use super::{Agent, Phase};
use crate::director::Seat;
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

pub struct Moment<'a> {
    /// The episode's decisions so far.
    pub length: u64,
    pub observation: &'a [f32],
    /// Who made the last decision, what it was, and what was allowed.
    pub seat: Option<&'a Rc<Seat>>,
    pub action: &'a [f32],
    pub mask: &'a [bool],
    pub action_size: usize,
    /// The episode's sums so far.
    pub channels: &'a [(GString, f64)],
    pub violations: &'a BTreeMap<String, u64>,
    /// The seed of its reset, where it was given one.
    pub start: Option<u64>,
    /// Whether an evaluation counts it.
    pub is_counted: bool,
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

    pub fn moment<T>(&self, look: impl FnOnce(&Moment) -> T) -> T {
        let state = self.state.borrow();
        let last = &state.last;
        look(&Moment {
            length: state.length,
            observation: &state.observation,
            seat: last.seat.as_ref(),
            action: if last.seat.is_some() { &last.action } else { &[] },
            mask: &last.mask,
            action_size: self.hooks.get().map_or(0, |hooks| hooks.actions.space.size()),
            channels: &state.channels,
            violations: &state.ledger.violations,
            start: state.start,
            is_counted: state.is_counted == Some(true),
            has_succeeded: matches!(self.phase.get(), Phase::Over { success: true, .. }),
        })
    }

    /// An agent that plays with variety takes on another manner.
    pub fn change_manner(&self) {
        if let Some(manner) = &mut self.state.borrow_mut().manner {
            manner.resample();
        }
    }
}
