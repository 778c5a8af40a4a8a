//! The sensors, actions and resets under an agent, which stand in for its script's hooks or join them.

use crate::attached::{nodes_of, part_name};
use crate::codec::{KnackPart, declare_continuous, declare_discrete};
use crate::controls::{self, Arena, Binding, KnackAction, KnackReset, KnackRestart, Presser};
use crate::joints::KnackJoints;
use crate::node_times::timed;
use crate::sensors::{Sensor, SensorNode, as_sensor};
use anyhow::{Context, Result, bail, ensure};
use godot::prelude::*;
use knack_infer::part::PartKind;
use knack_infer::policy::Arrangement;
use knack_infer::space::{ActionKind, UNNAMED_PART};
use std::collections::BTreeMap;

/// One of the nodes, with what it takes to name it after it is freed.
struct Attached<T> {
    id: InstanceId,
    key: Variant,
    label: String,
    part: T,
}

impl<T> Attached<T> {
    fn new(node: &Gd<Node>, part: T, problems: Vec<String>) -> Result<Self> {
        let label = format!("its {} \"{}\"", node.get_class(), node.get_name());
        if let Some(problem) = problems.first() {
            bail!("{label}: {problem}");
        }
        Ok(Self { id: node.instance_id(), key: part_name(node).to_variant(), label, part })
    }

    fn using<R>(&self, act: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let label = &self.label;
        ensure!(self.id.lookup_validity(), "{label} was freed; keep it for as long as its agent");
        timed(self.id, || act(&self.part)).with_context(|| label.clone())
    }

    fn add_to(&self, parts: &mut VarDictionary, value: &Variant) -> Result<()> {
        let Self { key, label, .. } = self;
        ensure!(!parts.contains_key(key), "{label}: the name \"{key}\" is taken; rename the node");
        parts.set(key, value);
        Ok(())
    }
}

impl Attached<Gd<KnackAction>> {
    fn with_binding<R>(&self, act: impl FnOnce(Binding) -> Result<R>) -> Result<R> {
        self.using(|node| {
            let binding = node.bind().binding();
            act(binding)
        })
    }
}

impl Attached<Gd<KnackJoints>> {
    fn change<R>(&self, act: impl FnOnce(&mut KnackJoints) -> R) -> Result<R> {
        self.using(|node| Ok(act(&mut node.clone().bind_mut())))
    }
}

#[derive(Default)]
pub struct AttachedNodes {
    sensors: Vec<Attached<Box<dyn Sensor>>>,
    actions: Vec<Attached<Gd<KnackAction>>>,
    /// These are among the sensors too.
    joints: Vec<Attached<Gd<KnackJoints>>>,
    resets: Vec<Attached<Gd<KnackReset>>>,
    restart: Option<Attached<Gd<KnackRestart>>>,
    /// Whether a person can play through them.
    pub has_inputs: bool,
    pub has_camera: bool,
}

impl AttachedNodes {
    pub fn of(agent: &Gd<Node>) -> Result<Self> {
        let mut all = Self::default();
        for node in nodes_of(agent) {
            if let Some(sensor) = as_sensor(&node) {
                let problems = sensor.problems();
                all.has_camera |= matches!(sensor.kind(), Some(PartKind::Image(_)));
                all.sensors.push(Attached::new(&node, sensor, problems)?);
            } else if let Ok(action) = node.clone().try_cast::<KnackAction>() {
                all.has_inputs |= action.bind().binding().has_inputs();
                all.actions.push(Attached::new(&node, action.clone(), action.bind().problems())?);
            } else if let Ok(mut joints) = node.clone().try_cast::<KnackJoints>() {
                joints.bind_mut().set_up();
                ensure!(
                    !all.joints.iter().any(|other| other.part.bind().overlaps(&joints.bind())),
                    "two of its KnackJoints drive the same limbs; keep one"
                );
                all.joints.push(Attached::new(&node, joints.clone(), joints.problems())?);
                all.sensors.push(Attached::new(&node, Box::new(joints) as _, Vec::new())?);
            } else if let Ok(reset) = node.clone().try_cast::<KnackReset>() {
                all.resets.push(Attached::new(&node, reset.clone(), reset.bind().problems())?);
            } else if let Ok(restart) = node.clone().try_cast::<KnackRestart>() {
                ensure!(all.restart.is_none(), "it has two KnackRestart nodes; keep one");
                all.restart =
                    Some(Attached::new(&node, restart.clone(), restart.bind().problems())?);
            }
        }
        Ok(all)
    }

    pub fn can_sense(&self) -> bool {
        !self.sensors.is_empty()
    }

    pub fn can_act(&self) -> bool {
        !self.actions.is_empty() || !self.joints.is_empty()
    }

    pub fn can_reset(&self) -> bool {
        !self.resets.is_empty() || self.restart.is_some()
    }

    /// The arena of its `KnackRestart`.
    pub fn restarted_arena(&self) -> Result<Option<Arena>> {
        self.restart.as_ref().map(|it| it.using(|node| node.bind().arena())).transpose()
    }

    pub fn arrangements(&self) -> BTreeMap<String, Arrangement> {
        let sensors = self.sensors.iter().filter(|sensor| sensor.id.lookup_validity());
        let sensed = sensors.filter_map(|it| Some((it.key.to_string(), it.part.arrangement()?)));
        let joints = self.joints.iter().filter(|it| it.id.lookup_validity());
        let driven = joints.filter_map(|it| {
            let [_, driven] = it.part.bind().arrangements()?;
            Some((Arrangement::action_key(&it.key.to_string()), driven))
        });
        let mut all = BTreeMap::new();
        all.extend(sensed.chain(driven));
        all
    }

    pub fn has_joints(&self) -> bool {
        !self.joints.is_empty()
    }

    pub fn aim_cameras(&self) {
        self.sensors.iter().filter(|it| it.id.lookup_validity()).for_each(|it| it.part.aim());
    }

    /// What `_observe` gave, with a part for each sensor.
    pub fn complete_observation(&self, scripted: &Variant) -> Result<Variant> {
        if self.sensors.is_empty() {
            return Ok(scripted.clone());
        }
        let mut parts = copy_of(scripted).unwrap_or_else(|| vdict! { UNNAMED_PART => scripted });
        let mut values = Vec::new();
        for sensor in &self.sensors {
            values.clear();
            sensor.using(|sensor| sensor.sense(&mut values))?;
            let part = match sensor.part.kind() {
                Some(kind) => KnackPart::of(kind, std::mem::take(&mut values)),
                None => PackedFloat32Array::from(&values[..]).to_variant(),
            };
            sensor.add_to(&mut parts, &part)?;
        }
        Ok(parts.to_variant())
    }

    pub fn complete_action_space(&self, scripted: &Variant) -> Result<Variant> {
        self.complete_actions(scripted, |kind, _| match kind {
            ActionKind::Continuous(size) => declare_continuous(size as i64).to_variant(),
            ActionKind::Discrete(size) => declare_discrete(size as i64).to_variant(),
        })
    }

    /// A script's own answer for a node's action wins over the person's.
    pub fn complete_manual_action(&self, scripted: &Variant) -> Result<Variant> {
        let Some(own) = copy_of(scripted).filter(|_| self.can_act()) else {
            return Ok(scripted.clone());
        };
        let mut all: VarDictionary =
            self.complete_actions(&VarDictionary::new().to_variant(), controls::read_inputs)?.to();
        all.extend_dictionary(&own, true);
        Ok(all.to_variant())
    }

    fn complete_actions(
        &self,
        scripted: &Variant,
        value: fn(ActionKind, &[StringName]) -> Variant,
    ) -> Result<Variant> {
        let Some(mut parts) = copy_of(scripted) else { return Ok(scripted.clone()) };
        for action in &self.actions {
            action.add_to(
                &mut parts,
                &action.with_binding(|binding| Ok(value(binding.kind, &binding.inputs)))?,
            )?;
        }
        for joints in &self.joints {
            let kind = ActionKind::Continuous(joints.change(|it| it.action_size())?);
            joints.add_to(&mut parts, &value(kind, &[]))?;
        }
        Ok(parts.to_variant())
    }

    /// With no `presser` the agent is manual, and its inputs are a person's or its script's.
    pub fn act(
        &self,
        decided: &VarDictionary,
        presser: Option<Presser>,
        left_alone: &[String],
    ) -> Result<()> {
        for joints in self.joints.iter().filter(|it| !left_alone.contains(&it.key.to_string())) {
            let action: PackedFloat32Array = decided.at(&joints.key).try_to().unwrap_or_default();
            joints.change(|it| it.aim(action.as_slice()))?;
        }
        self.actions.iter().try_for_each(|action| {
            action.using(|node| {
                if left_alone.iter().any(|name| *name == action.key.to_string()) {
                    let binding = node.bind().binding_to_let_go();
                    binding.let_go();
                    return Ok(());
                }
                let (binding, value) = (node.bind().binding_to_act(), decided.at(&action.key));
                presser.map_or(Ok(()), |presser| binding.press(&value, presser))?;
                binding.steer(&value)
            })
        })
    }

    /// Presses the inputs of each action that `_manual_action` gave an answer for.
    pub fn press_for_script(&self, scripted: &Variant, decided: &VarDictionary) -> Result<()> {
        let answers = copy_of(scripted).unwrap_or_default();
        self.actions.iter().try_for_each(|action| {
            action.with_binding(|binding| match answers.contains_key(&action.key) {
                true => binding.press(&decided.at(&action.key), Presser::Script),
                false => {
                    binding.release();
                    Ok(())
                }
            })
        })
    }

    pub fn let_go(&self) {
        for action in self.actions.iter().filter(|action| action.id.lookup_validity()) {
            let binding = action.part.bind().binding_to_let_go();
            binding.let_go();
        }
        self.joints.iter().for_each(|joints| drop(joints.change(|it| it.aim(&[]))));
        controls::deliver_presses();
    }

    pub fn reset(&self) -> Result<()> {
        for action in &self.actions {
            action.with_binding(|binding| binding.rest())?;
        }
        // Before the reset, which undoes whatever a script does on hearing of a release.
        controls::deliver_presses();
        self.restart.iter().try_for_each(|restart| restart.using(KnackRestart::start_game))?;
        for reset in &self.resets {
            reset.using(KnackReset::put_back)?;
        }
        self.joints.iter().try_for_each(|joints| joints.change(KnackJoints::reset))?;
        let forget = |sensor: &Attached<Box<dyn Sensor>>| {
            sensor.using(|sensor| {
                sensor.forget();
                Ok(())
            })
        };
        self.sensors.iter().try_for_each(forget)
    }
}

/// Untyped, whatever the script typed its Dictionary as.
fn copy_of(value: &Variant) -> Option<VarDictionary> {
    let mut copy = VarDictionary::new();
    for (key, value) in value.try_to::<AnyDictionary>().ok()?.iter_shared() {
        copy.set(&key, &value);
    }
    Some(copy)
}
