//! What a game may do to an agent that lives in it: hold it, take some of its actions, and weaken it.

use super::assignment::{Assignment, Driver};
use super::{Agent, State};
use anyhow::{Context, Result};
use godot::prelude::*;
use knack_infer::random::generator;
use knack_infer::skill::{Clumsiness, Handicap};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Shared with the agent's `KnackGameplay`, since binding that node in every tick would be slow.
pub struct Gameplay {
    pub skill: Cell<f64>,
    pub style: Cell<f64>,
    pub clumsiness: Cell<Clumsiness>,
    pub is_suspended: Cell<bool>,
    pub resets_in_game: Cell<bool>,
    /// By action, with the value that a script has given, if it has.
    pub scripted: RefCell<BTreeMap<String, Option<Variant>>>,
}

impl Default for Gameplay {
    fn default() -> Self {
        let (clumsiness, is_suspended, scripted) = Default::default();
        let (skill, style) = (1.0.into(), 1.0.into());
        Self { skill, style, clumsiness, is_suspended, resets_in_game: true.into(), scripted }
    }
}

impl Agent {
    pub(crate) fn set_gameplay(&self, gameplay: Rc<Gameplay>) {
        self.gameplay.replace(gameplay);
    }

    pub fn skill(&self) -> f64 {
        self.gameplay.borrow().skill.get()
    }

    pub fn style(&self) -> f64 {
        self.gameplay.borrow().style.get()
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.gameplay.borrow().is_suspended.get()
    }

    pub(crate) fn resets_in_game(&self) -> bool {
        self.gameplay.borrow().resets_in_game.get()
    }

    /// What its policy sees of the decision's input, if that is not the input itself.
    pub(super) fn handicapped_input(&self, state: &mut State) -> Option<Vec<f32>> {
        let assignment = state.next.assignment.as_deref()?;
        // A run scores its policies at their best.
        let Assignment { driver: Driver::Fixed(policy, _), learner: None, .. } = assignment else {
            return None;
        };
        let skill = assignment.skill.unwrap_or(self.skill() as f32);
        if skill >= 1.0 {
            state.handicap = None;
            return None;
        }
        let period = assignment.decision_period as f32 / crate::pace::tick_rate() as f32;
        let new = || Handicap::new(generator(godot::global::randi() as u64, "handicap"));
        Some(state.handicap.get_or_insert_with(new).perceive(
            &policy.0,
            (skill, self.gameplay.borrow().clumsiness.get()),
            period,
            &state.next.input,
        ))
    }

    /// Puts a script's values into `action`. Gives the script's actions that have none, and are at rest.
    pub(super) fn yield_to_script(&self, action: &mut [f32]) -> Result<Vec<String>> {
        let (gameplay, mut left_alone) = (self.gameplay.borrow(), Vec::new());
        for (name, value) in gameplay.scripted.borrow().iter() {
            let written = self.hooks()?.actions.write_part(name, value.as_ref(), action);
            written.context("its KnackGameplay")?;
            left_alone.extend(value.is_none().then(|| name.clone()));
        }
        Ok(left_alone)
    }
}
