//! Reads what `_observe` returns, part by part.

use super::numbers::{Flaw, flatten, numbers};
use super::part::read_object;
use anyhow::{Result, anyhow, bail, ensure};
use godot::prelude::*;
use knack_infer::goal;
use knack_infer::part::PartKind;
use knack_infer::space::{ObservationSpace, UNNAMED_PART};
use std::ops::Range;

/// Reads observations of one space.
pub struct ObservationReader {
    pub space: ObservationSpace,
    /// The Dictionary key, size and kind of each part, in the space's order.
    parts: Vec<(Variant, usize, Option<PartKind>)>,
    /// For messages: each named part, or each element of an Array, and its columns.
    pub pieces: Vec<(String, Range<usize>)>,
}

impl ObservationReader {
    /// The reader for observations like this one.
    pub fn like(observation: &Variant, may_be_empty: bool) -> Result<Self> {
        let parts = match observation.try_to::<AnyDictionary>() {
            Ok(dictionary) => dictionary.iter_shared().collect(),
            Err(_) if observation.is_nil() => {
                bail!("it returned nothing; return an Array or a Dictionary")
            }
            Err(_) => vec![(UNNAMED_PART.to_variant(), observation.clone())],
        };
        let (mut sizes, mut kinds) = (Vec::new(), Vec::new());
        for (key, value) in parts {
            let mut values = Vec::new();
            let name = name_of(&key)?;
            ensure!(
                !name.starts_with(goal::PREFIX),
                "names such as {name:?} are kept for HerGoalEnv; rename the part"
            );
            let kind = read_part(&value, &mut values).map_err(|flaw| flaw.within(&name))?;
            kinds.extend(kind.map(|kind| (name.clone(), kind)));
            sizes.push((name, values.len()));
        }
        let space = if may_be_empty {
            ObservationSpace::partial(sizes)
        } else {
            ObservationSpace::new(sizes)?
        };
        let space = space.with_kinds(kinds)?;
        let parts =
            space.layout().map(|(name, it, kind)| (name.to_variant(), it.len(), kind)).collect();
        Ok(Self { pieces: pieces_of(observation, &space)?, space, parts })
    }

    pub fn read(&self, observation: &Variant, out: &mut Vec<f32>) -> Result<()> {
        if self.try_read(observation, out) {
            return Ok(());
        }
        // The slow way round finds the words for what is wrong.
        let found = Self::like(observation, true)?.space;
        let is_resized = |(name, size)| {
            found.kind(name).is_none() && found.parts().any(|(own, now)| own == name && now != size)
        };
        let hint = if self.space.parts().any(is_resized) {
            "; if its length varies, use KnackPart.list()"
        } else {
            ""
        };
        found
            .check_matches(&self.space, "the first observation")
            .map_err(|error| anyhow!("{error}{hint}"))?;
        bail!("the observation changed while it was read")
    }

    fn try_read(&self, observation: &Variant, out: &mut Vec<f32>) -> bool {
        out.clear();
        let mut part = |value: &Variant, &(_, size, kind): &(_, usize, _)| {
            let end = out.len() + size;
            read_part(value, out).is_ok_and(|found| found == kind) && out.len() == end
        };
        if observation.get_type() != VariantType::DICTIONARY {
            let is_unnamed = self.space.parts().all(|(name, _)| name == UNNAMED_PART);
            return is_unnamed && matches!(&self.parts[..], [only] if part(observation, only));
        }
        let dictionary = observation.to::<AnyDictionary>();
        dictionary.len() == self.parts.len()
            && self
                .parts
                .iter()
                .all(|it| dictionary.get(&it.0).is_some_and(|value| part(&value, it)))
    }
}

/// Appends its numbers, and gives its kind unless it is a plain vector.
fn read_part(value: &Variant, out: &mut Vec<f32>) -> Result<Option<PartKind>, Flaw> {
    match (value.get_type() == VariantType::OBJECT).then(|| read_object(value, out)).flatten() {
        Some(kind) => kind.map(Some),
        None => flatten(value, out, 0).map(|()| None),
    }
}

fn pieces_of(
    observation: &Variant,
    space: &ObservationSpace,
) -> Result<Vec<(String, Range<usize>)>> {
    let sizes: Vec<_> = match observation.try_to::<AnyArray>() {
        Ok(array) => {
            let piece =
                |(index, value)| Ok((format!("[{index}]"), numbers(&value, UNNAMED_PART)?.len()));
            array.iter_shared().enumerate().map(piece).collect::<Result<_>>()?
        }
        Err(_) => space.parts().map(|(name, size)| (format!("{name:?}"), size)).collect(),
    };
    let mut end = 0;
    let place = |(name, size)| {
        end += size;
        (name, end - size..end)
    };
    Ok(sizes.into_iter().filter(|(_, size)| *size > 0).map(place).collect())
}

/// An observation as scripts read it back.
pub fn named_parts(space: &ObservationSpace, mut values: &[f32]) -> VarDictionary {
    let mut parts = VarDictionary::new();
    for (name, size) in space.parts() {
        parts.set(name, &PackedFloat32Array::from(values.split_off(..size).unwrap_or_default()));
    }
    parts
}

pub fn name_of(key: &Variant) -> Result<String> {
    match key.get_type() {
        VariantType::STRING | VariantType::STRING_NAME => Ok(key.to_string()),
        _ => bail!("the key {key} is not a name; use a String"),
    }
}
