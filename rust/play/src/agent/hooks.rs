//! Calls into an agent's script, and the nodes that stand in for one. A hook may do anything, even free its node.

use super::attached_nodes::AttachedNodes;
use super::controller::Controller;
use super::hex_images::{self, HexImage};
use crate::codec::{ActionCodec, ObservationReader};
use crate::controls::Presser;
use crate::goal::GoalSource;
use crate::script_errors::{Awaiting, call_hook as call};
use crate::scripts;
use crate::sensors::Observing;
use anyhow::{Context, Result, ensure};
use godot::prelude::*;
use knack_infer::goal::GoalColumns;
use knack_infer::space::{ObservationSpace, Spaces};
use knack_infer::taps::Taps;
use std::cell::{OnceCell, RefCell};

pub const SEES_NOTHING: &str =
    "add a sensor node such as KnackRaySensor under it, or write _observe() in a script";
pub const DOES_NOTHING: &str =
    "add a KnackAction under it, or write _action_space() and _act() in a script";

pub struct Hooks {
    node: Gd<Object>,
    pub attached: AttachedNodes,
    /// Those of a controller.
    images: Vec<HexImage>,
    observe: Option<StringName>,
    act: Option<StringName>,
    reset: Option<StringName>,
    action_mask: Option<StringName>,
    manual_action: Option<StringName>,
    /// Whether a person can take every action through the nodes alone.
    is_playable: bool,
    /// Whether `_manual_action` reads a person's input, once that has been asked.
    reads_input: OnceCell<bool>,
    /// Present once a person may have pressed something in this episode.
    taps: RefCell<Option<Taps>>,
    pub actions: ActionCodec,
    observations: OnceCell<ObservationReader>,
    goal: Option<GoalSource>,
    /// With a goal: the observation with the goal's parts added, and where those lie.
    with_goal: OnceCell<(ObservationSpace, GoalColumns)>,
}

impl Hooks {
    pub fn of(node: &Gd<Node>, done_action: Option<String>) -> Result<Self> {
        let goal = GoalSource::of(node)?;
        let attached = AttachedNodes::of(node)?;
        let node = node.clone().upcast::<Object>();
        let optional = |name: &str| node.has_method(name).then(|| StringName::from(name));
        let required = |name: &str, can_do_without: bool, remedy: &str| {
            let lack = match node.get_script() {
                Some(_) => format!("its script lacks the hook {name}()"),
                None => "it has no script, or its script failed to load".into(),
            };
            ensure!(can_do_without || node.has_method(name), "{lack}; {remedy}");
            Ok(optional(name))
        };
        let action_space = required("_action_space", attached.can_act(), DOES_NOTHING)?;
        let observe = required("_observe", attached.can_sense() || goal.is_some(), SEES_NOTHING)?;
        Ok(Self {
            observe,
            act: required("_act", action_space.is_none(), "write it to carry the actions out")?,
            reset: optional("_reset"),
            action_mask: optional("_action_mask"),
            manual_action: optional("_manual_action"),
            is_playable: attached.has_inputs && action_space.is_none(),
            actions: ask(&node, &action_space, |declared| {
                ActionCodec::new(&attached.complete_action_space(declared)?, done_action)
            })?,
            attached,
            images: Vec::new(),
            reads_input: OnceCell::new(),
            taps: RefCell::default(),
            observations: OnceCell::new(),
            goal,
            with_goal: OnceCell::new(),
            node,
        })
    }

    pub fn of_controller(controller: &Controller) -> Result<Self> {
        let node = controller.node()?;
        for method in ["get_obs", "set_action"] {
            ensure!(node.has_method(method), "its script lacks {method}()");
        }
        let shapes = controller.observation_shapes()?;
        let actions = ActionCodec::new(&controller.action_space()?, None);
        Ok(Self {
            attached: AttachedNodes::default(),
            images: shapes.iter().filter_map(|(name, it)| HexImage::declared(name, it)).collect(),
            observe: Some("get_obs".into()),
            act: Some("set_action".into()),
            reset: None,
            action_mask: None,
            manual_action: None,
            is_playable: controller.is_demonstrating(),
            actions: actions.context("get_action_space")?.with_plain_values(),
            reads_input: OnceCell::new(),
            taps: RefCell::default(),
            observations: OnceCell::new(),
            goal: None,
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
        // The goal's parts lie among the others.
        let past_goals = |(name, columns): (String, std::ops::Range<usize>)| {
            let shift = if columns.start < goals.achieved().start { 0 } else { goals.all().len() };
            (name, columns.start + shift..columns.end + shift)
        };
        own.into_iter().map(past_goals).collect()
    }

    pub fn has_reset(&self) -> bool {
        self.reset.is_some() || self.attached.can_reset()
    }

    pub fn needs_renderer(&self) -> bool {
        self.attached.has_camera || !self.images.is_empty()
    }

    pub fn has_mask(&self) -> bool {
        self.action_mask.is_some()
    }

    pub fn has_manual_action(&self) -> bool {
        self.manual_action.is_some() || self.is_playable
    }

    pub fn observe(&self, out: &mut Vec<f32>) -> Result<()> {
        let _observing = Observing::begin();
        ask(&self.node, &self.observe, |scripted| {
            let observation = &self
                .attached
                .complete_observation(&hex_images::decoded(&self.images, scripted)?)?;
            match self.observations.get() {
                Some(reader) => reader.read(observation, out),
                None => {
                    let reader = ObservationReader::like(observation, self.goal.is_some())?;
                    self.observations.get_or_init(|| reader).read(observation, out)
                }
            }
        })?;
        self.goal.as_ref().map_or(Ok(()), |source| self.add_goals(source, out))
    }

    fn add_goals(&self, source: &GoalSource, observation: &mut Vec<f32>) -> Result<()> {
        let [achieved, desired] = source.goals(self.goals().map(|(_, columns)| columns.size))?;
        let rule = source.rule(achieved.len())?;
        let rotation = source.rotation(achieved.len())?;
        let columns = match self.goals() {
            Some((_, columns)) => columns,
            None => {
                let whole = GoalColumns::add_in_frame(
                    &self.spaces()?.observation,
                    achieved.len(),
                    rotation.len().isqrt(),
                )?;
                let columns =
                    GoalColumns::of(&whole).context("the goal is not in the observation")?;
                self.with_goal.get_or_init(|| (whole, columns)).1
            }
        };
        columns.insert_in_frame(&rule, observation, [&achieved, &desired], &rotation);
        Ok(())
    }

    /// The nodes of the actions in `left_alone` do nothing.
    pub fn act(
        &self,
        action: VarDictionary,
        presser: Option<Presser>,
        left_alone: &[String],
    ) -> Result<()> {
        self.attached.act(&action, presser, left_alone)?;
        let Some(hook) = &self.act else { return Ok(()) };
        call(&self.node, hook, &[action.to_variant()], |_| Ok(()))
    }

    /// Whether its nodes press inputs or set members, which then stay as they are.
    pub fn holds_controls(&self) -> bool {
        self.attached.can_act()
    }

    pub fn let_go(&self) {
        self.attached.let_go();
    }

    pub fn reset(&self) -> Result<Option<Awaiting>> {
        self.taps.take();
        self.attached.reset()?;
        let Some(hook) = &self.reset else { return Ok(None) };
        call(&self.node, hook, &[], |returned| Ok(Awaiting::of(returned)))
    }

    pub fn action_mask(&self, mask: &mut Vec<bool>) -> Result<()> {
        mask.clear();
        mask.resize(self.actions.space.mask_size(), true);
        let Some(hook) = &self.action_mask else { return Ok(()) };
        call(&self.node, hook, &[], |given| self.actions.read_mask(given, mask))
    }

    /// Leaves `action` empty if the game moves a manual agent by itself.
    pub fn manual_action(&self, action: &mut Vec<f32>) -> Result<()> {
        action.clear();
        if !self.has_manual_action() {
            return Ok(());
        }
        let scripted = self.read_manual_action(action)?;
        if self.attached.has_inputs && self.manual_action.is_some() {
            self.attached.press_for_script(&scripted, &self.actions.to_dictionary(action))?;
        }
        self.taps.borrow_mut().iter_mut().for_each(|taps| taps.play(action));
        Ok(())
    }

    /// Gives what the script answered.
    fn read_manual_action(&self, action: &mut Vec<f32>) -> Result<Variant> {
        ask(&self.node, &self.manual_action, |given| {
            self.actions.read_action(&self.attached.complete_manual_action(given)?, action)?;
            Ok(given.clone())
        })
    }

    /// Looks at a person's controls between two decisions. A script is asked only after an event,
    /// and only if a person may be playing through it, since a bot's may count its calls.
    pub fn note_taps(&self, has_event: bool) -> Result<()> {
        let reads_input = || self.attached.has_inputs || scripts::mention(&self.node, "Input.");
        let is_asked = match self.manual_action {
            Some(_) => has_event && *self.reads_input.get_or_init(reads_input),
            None => self.is_playable && self.attached.has_inputs,
        };
        if is_asked {
            let mut action = Vec::new();
            self.read_manual_action(&mut action)?;
            let new = || Taps::new(&self.actions.space);
            self.taps.borrow_mut().get_or_insert_with(new).note(&action);
        }
        Ok(())
    }
}

/// Reads what a hook returns, or with no such hook an empty Dictionary.
fn ask<T>(
    node: &Gd<Object>,
    hook: &Option<StringName>,
    read: impl FnOnce(&Variant) -> Result<T>,
) -> Result<T> {
    match hook {
        Some(hook) => call(node, hook, &[], read),
        None => read(&VarDictionary::new().to_variant()),
    }
}
