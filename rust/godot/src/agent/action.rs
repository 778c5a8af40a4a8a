//! Action spaces, actions and masks between Dictionaries and rows of numbers.

use super::observation::{name_of, numbers, type_name};
use anyhow::{Context, Result, anyhow, ensure};
use godot::prelude::*;
use knack_core::names;
use knack_core::space::{ActionKind, ActionPart, ActionSpace};

pub struct ActionCodec {
    pub space: ActionSpace,
    /// The Dictionary key of each part, in the space's order.
    keys: Vec<Variant>,
    /// The part by which the agent says that it is done.
    done: Option<ActionPart>,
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
        let space = ActionSpace::new(parts)?;
        let done =
            space.parts().iter().find(|part| done_action.as_ref() == Some(&part.name)).cloned();
        Ok(Self { done, ..Self::of(space) })
    }

    pub fn of(space: ActionSpace) -> Self {
        let keys = space.parts().iter().map(|part| part.name.to_variant()).collect();
        Self { space, keys, done: None }
    }

    pub fn done_action(&self) -> Option<&str> {
        self.done.as_ref().map(|part| part.name.as_str())
    }

    pub fn says_done(&self, action: &[f32]) -> bool {
        self.done.as_ref().is_some_and(|part| action.get(part.columns.end - 1) == Some(&1.0))
    }

    pub fn to_dictionary(&self, action: &[f32]) -> VarDictionary {
        let mut dictionary = VarDictionary::new();
        for (part, key) in self.space.parts().iter().zip(&self.keys) {
            let values = &action[part.columns.clone()];
            let value = match part.kind {
                ActionKind::Continuous(_) => PackedFloat32Array::from(values).to_variant(),
                ActionKind::Discrete(_) => {
                    (values.iter().position(|&x| x == 1.0).unwrap_or(0) as i64).to_variant()
                }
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
            let (name, size) = (&part.name, part.kind.size());
            let not_done = (self.done_action() == Some(name)).then(|| 0.to_variant());
            let value = given
                .get(key)
                .or(not_done)
                .with_context(|| format!("action {name:?} is missing"))?;
            let (values, out) = (numbers(&value, name)?, &mut action[part.columns.clone()]);
            if let ActionKind::Continuous(_) = part.kind {
                ensure!(
                    values.len() == size,
                    "action {name:?} has {} values, not {size}",
                    values.len()
                );
                out.iter_mut().zip(values).for_each(|(out, x)| *out = x.clamp(-1.0, 1.0));
            } else {
                let is_choice = |x: f32| x.fract() == 0.0 && (0.0..size as f32).contains(&x);
                ensure!(
                    matches!(values[..], [x] if is_choice(x)),
                    "action {name:?} must be an int from 0 to {}",
                    size - 1
                );
                out[values[0] as usize] = 1.0;
            }
        }
        Ok(())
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

fn kind_of(declared: &Variant) -> Option<ActionKind> {
    let declared = declared.try_to::<AnyDictionary>().ok()?;
    let size = declared.get("size")?.try_to::<i64>().ok()?.max(0) as usize;
    match declared.get("action_type")?.to_string().as_str() {
        "continuous" => Some(ActionKind::Continuous(size)),
        "discrete" => Some(ActionKind::Discrete(size)),
        _ => None,
    }
}
