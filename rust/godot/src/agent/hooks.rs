//! Calls into an agent's script. A hook may do anything, even free its node.

use super::action::ActionCodec;
use super::node::RLAgent;
use super::observation::ObservationReader;
use crate::goal::GoalSource;
use crate::script_errors::call_hook as call;
use anyhow::{Context, Result, ensure};
use godot::prelude::*;
use knack_core::goal::GoalColumns;
use knack_core::space::{ObservationSpace, Spaces};
use std::cell::OnceCell;

pub struct Hooks {
    node: Gd<Object>,
    observe: StringName,
    act: StringName,
    reset: Option<StringName>,
    action_mask: Option<StringName>,
    manual_action: Option<StringName>,
    pub actions: ActionCodec,
    observations: OnceCell<ObservationReader>,
    goal: Option<GoalSource>,
    /// With a goal: the observation with the goal's parts added, and where those lie.
    with_goal: OnceCell<(ObservationSpace, GoalColumns)>,
}

impl Hooks {
    pub fn of(node: &Gd<RLAgent>, done_action: Option<String>) -> Result<Self> {
        let goal = GoalSource::of(&node.clone().upcast())?;
        let node = node.clone().upcast::<Object>();
        ensure!(
            node.get_script().is_some(),
            "it has no script, or its script failed to load; it needs _action_space(), _observe() and _act()"
        );
        let optional = |name: &str| node.has_method(name).then(|| StringName::from(name));
        let required = |name: &str| {
            optional(name).with_context(|| format!("its script lacks the hook {name}()"))
        };
        let (action_space, observe, act) =
            (required("_action_space")?, required("_observe")?, required("_act")?);
        Ok(Self {
            observe,
            act,
            reset: optional("_reset"),
            action_mask: optional("_action_mask"),
            manual_action: optional("_manual_action"),
            actions: call(&node, &action_space, &[], |declared| {
                ActionCodec::new(declared, done_action)
            })?,
            observations: OnceCell::new(),
            goal,
            with_goal: OnceCell::new(),
            node,
        })
    }

    /// Known from the first observation on.
    pub fn spaces(&self) -> Result<Spaces> {
        let own = &self.observations.get().context("it has observed nothing yet")?.space;
        let observation = self.with_goal.get().map_or(own, |(whole, _)| whole).clone();
        Ok(Spaces { observation, action: self.actions.space.clone() })
    }

    /// Known from the first observation on.
    pub fn goals(&self) -> Option<(&GoalSource, GoalColumns)> {
        Some((self.goal.as_ref()?, self.with_goal.get()?.1))
    }

    pub fn observed_parts(&self) -> Vec<(String, std::ops::Range<usize>)> {
        let own = self.observations.get().map(|reader| reader.pieces.clone()).unwrap_or_default();
        let Some((_, goals)) = self.goals() else { return own };
        // The goal's three parts lie among the others.
        let past_goals = |(name, columns): (String, std::ops::Range<usize>)| {
            let shift = if columns.start < goals.achieved().start { 0 } else { 3 * goals.size };
            (name, columns.start + shift..columns.end + shift)
        };
        own.into_iter().map(past_goals).collect()
    }

    pub fn has_reset(&self) -> bool {
        self.reset.is_some()
    }

    pub fn has_manual_action(&self) -> bool {
        self.manual_action.is_some()
    }

    pub fn observe(&self, out: &mut Vec<f32>) -> Result<()> {
        call(&self.node, &self.observe, &[], |observation| match self.observations.get() {
            Some(reader) => reader.read(observation, out),
            None => {
                let reader = ObservationReader::like(observation, self.goal.is_some())?;
                self.observations.get_or_init(|| reader).read(observation, out)
            }
        })?;
        self.goal.as_ref().map_or(Ok(()), |source| self.add_goals(source, out))
    }

    fn add_goals(&self, source: &GoalSource, observation: &mut Vec<f32>) -> Result<()> {
        let [achieved, desired] = source.goals(self.goals().map(|(_, columns)| columns.size))?;
        let rule = source.rule(achieved.len())?;
        let columns = match self.goals() {
            Some((_, columns)) => columns,
            None => {
                let whole = GoalColumns::add_to(&self.spaces()?.observation, achieved.len())?;
                let columns =
                    GoalColumns::of(&whole).context("the goal is not in the observation")?;
                self.with_goal.get_or_init(|| (whole, columns)).1
            }
        };
        columns.insert(&rule, observation, &achieved, &desired);
        Ok(())
    }

    pub fn act(&self, action: VarDictionary) -> Result<()> {
        call(&self.node, &self.act, &[action.to_variant()], |_| Ok(()))
    }

    pub fn reset(&self) -> Result<()> {
        self.reset.as_ref().map_or(Ok(()), |hook| call(&self.node, hook, &[], |_| Ok(())))
    }

    pub fn action_mask(&self, mask: &mut Vec<bool>) -> Result<()> {
        mask.clear();
        mask.resize(self.actions.space.mask_size(), true);
        let Some(hook) = &self.action_mask else { return Ok(()) };
        call(&self.node, hook, &[], |given| self.actions.read_mask(given, mask))
    }

    /// Leaves `action` empty if the script has no such hook.
    pub fn manual_action(&self, action: &mut Vec<f32>) -> Result<()> {
        action.clear();
        let Some(hook) = &self.manual_action else { return Ok(()) };
        call(&self.node, hook, &[], |given| self.actions.read_action(given, action))
    }
}
