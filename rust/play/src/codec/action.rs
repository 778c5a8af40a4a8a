//! Action spaces, actions and masks between Dictionaries and rows of numbers.

use super::numbers::{numbers, type_name};
use super::observation::name_of;
use anyhow::{Context, Result, anyhow, ensure};
use godot::prelude::*;
use knack_data::interop;
use knack_infer::names;
use knack_infer::space::{ActionKind, ActionPart, ActionSpace};

pub struct ActionCodec {
    pub space: ActionSpace,
    /// The Dictionary key of each part, in the space's order.
    keys: Vec<Variant>,
    /// The part by which the agent says that it is done.
    done: Option<ActionPart>,
    /// The parts' names in the order of their declaration.
    declared: Vec<String>,
    /// Whether actions go out as they would have come from JSON: Arrays, and floats for choices.
    has_plain_values: bool,
}

impl ActionCodec {
    /// Takes what `_action_space` returned, and adds `done_action` if that lacks it.
    pub fn new(declared: &Variant, done_action: Option<String>) -> Result<Self> {
        const YES_OR_NO: ActionKind = ActionKind::Discrete(2);
        let mut parts = Vec::from_iter(done_action.clone().map(|name| (name, YES_OR_NO)));
        for (key, value) in dictionary(declared)?.iter_shared() {
            let name = name_of(&key)?;
            let kind = kind_of(&value).with_context(|| {
                format!("action {name:?} must be continuous(size) or discrete(size)")
            })?;
            ensure!(
                done_action.as_ref() != Some(&name) || kind == YES_OR_NO,
                "action {name:?} is a verifier's done_action, so it must be {YES_OR_NO}"
            );
            parts.push((name, kind));
        }
        let mut declared: Vec<_> = parts.iter().map(|(name, _)| name.clone()).collect();
        if declared.iter().skip(1).any(|name| done_action.as_ref() == Some(name)) {
            declared.remove(0);
        }
        let space = ActionSpace::new(parts)?;
        let done =
            space.parts().iter().find(|part| done_action.as_ref() == Some(&part.name)).cloned();
        Ok(Self { done, declared, ..Self::of(space) })
    }

    pub fn of(space: ActionSpace) -> Self {
        let keys = space.parts().iter().map(|part| part.name.to_variant()).collect();
        let declared = space.parts().iter().map(|part| part.name.clone()).collect();
        Self { space, keys, done: None, declared, has_plain_values: false }
    }

    pub fn with_plain_values(self) -> Self {
        Self { has_plain_values: true, ..self }
    }

    pub fn order(&self, is_sorted: bool) -> Vec<String> {
        let mut names = self.declared.clone();
        if is_sorted {
            names.sort_unstable();
        }
        names
    }

    /// Takes the numbers of the parts in the order of their declaration.
    pub fn read_flat(&self, flat: &[f32], action: &mut Vec<f32>) -> Result<()> {
        action.resize(self.space.size(), 0.0);
        interop::write_action(&interop::in_order(&self.space, &self.declared)?, flat, action)
    }

    pub fn done_action(&self) -> Option<&str> {
        self.done.as_ref().map(|part| part.name.as_str())
    }

    pub fn says_done(&self, action: &[f32]) -> bool {
        self.done.as_ref().is_some_and(|part| action.get(part.columns.end - 1) == Some(&1.0))
    }

    pub fn to_dictionary(&self, action: &[f32]) -> VarDictionary {
        let mut dictionary = VarDictionary::new();
        if self.has_plain_values {
            self.declared.iter().for_each(|name| dictionary.set(name.as_str(), &Variant::nil()));
        }
        for (part, key) in self.space.parts().iter().zip(&self.keys) {
            let values = &action[part.columns.clone()];
            let choice = || values.iter().position(|&x| x == 1.0).unwrap_or(0) as i64;
            let value = match (part.kind, self.has_plain_values) {
                (ActionKind::Continuous(_), false) => PackedFloat32Array::from(values).to_variant(),
                (ActionKind::Continuous(_), true) => {
                    values.iter().map(f32::to_variant).collect::<VarArray>().to_variant()
                }
                (ActionKind::Discrete(_), false) => choice().to_variant(),
                (ActionKind::Discrete(_), true) => (choice() as f64).to_variant(),
            };
            dictionary.set(key, &value);
        }
        dictionary
    }

    /// Takes what `_manual_action` returned.
    pub fn read_action(&self, given: &Variant, action: &mut Vec<f32>) -> Result<()> {
        action.clear();
        action.resize(self.space.size(), 0.0);
        let given = dictionary(given)?;
        for key in given.keys_shared() {
            part_named(&key, "action", self.space.parts().iter())?;
        }
        for (part, key) in self.space.parts().iter().zip(&self.keys) {
            let name = &part.name;
            let not_done = (self.done_action() == Some(name)).then(|| 0.to_variant());
            let value = given
                .get(key)
                .or(not_done)
                .with_context(|| format!("action {name:?} is missing"))?;
            interop::write_part(part, &numbers(&value, name)?, action)?;
        }
        Ok(())
    }

    /// Replaces one part of `action`. With no value, that is zeros or the first choice.
    pub fn write_part(
        &self,
        name: &str,
        value: Option<&Variant>,
        action: &mut [f32],
    ) -> Result<()> {
        let part = part_named(&name.to_variant(), "action", self.space.parts().iter())?;
        let values = match (value, part.kind) {
            (Some(value), _) => numbers(value, name)?,
            (None, ActionKind::Continuous(size)) => vec![0.0; size],
            (None, ActionKind::Discrete(_)) => vec![0.0],
        };
        interop::write_part(part, &values, action)
    }

    /// Takes what `_action_mask` returned, into a mask that allows everything.
    pub fn read_mask(&self, given: &Variant, mask: &mut [bool]) -> Result<()> {
        for (key, value) in dictionary(given)?.iter_shared() {
            let part = part_named(&key, "discrete action", self.space.discrete_parts())?;
            let (name, size) = (&part.name, part.kind.size());
            let allowed = numbers(&value, name)?;
            ensure!(
                allowed.len() == size,
                "{name:?} has {} entries for {size} choices",
                allowed.len()
            );
            mask[self.space.mask_columns(part)]
                .iter_mut()
                .zip(allowed)
                .for_each(|(out, x)| *out = x != 0.0);
        }
        self.space.check_mask(mask)
    }
}

fn part_named<'a>(
    key: &Variant,
    kind: &str,
    parts: impl Iterator<Item = &'a ActionPart>,
) -> Result<&'a ActionPart> {
    let (name, parts) = (name_of(key)?, parts.collect::<Vec<_>>());
    let found = parts.iter().find(|part| part.name == name).copied();
    found.ok_or_else(|| names::unknown(kind, &name, parts.iter().map(|part| part.name.as_str())))
}

fn dictionary(value: &Variant) -> Result<AnyDictionary> {
    value.try_to().map_err(|_| anyhow!("it must return a Dictionary, not {}", type_name(value)))
}

/// An entry of what `_action_space` returns.
pub fn declare_continuous(size: i64) -> VarDictionary {
    vdict! { "action_type" => "continuous", "size" => size }
}

pub fn declare_discrete(size: i64) -> VarDictionary {
    vdict! { "action_type" => "discrete", "size" => size }
}

fn kind_of(declared: &Variant) -> Option<ActionKind> {
    let declared = declared.try_to::<AnyDictionary>().ok()?;
    let size = declared.get("size")?.try_to::<i64>().ok()?.max(0) as usize;
    match declared.get("action_type")?.to_string().as_str() {
        "continuous" => Some(ActionKind::Continuous(size)),
        "discrete" => Some(ActionKind::Discrete(size)),
        _ => None,
    }
}
