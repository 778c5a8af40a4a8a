//! Flattens what `_observe` returns into numbers.

use anyhow::{Result, bail, ensure};
use godot::prelude::*;
use knack_infer::goal;
use knack_infer::space::{MAX_OBSERVATION_SIZE, ObservationSpace, UNNAMED_PART};
use std::fmt;
use std::ops::Range;

const MAX_DEPTH: usize = 16;

/// A NaN or an infinity. Unlike other faults it may be gone by the next decision.
#[derive(Debug)]
pub struct NotFinite(pub String);

impl fmt::Display for NotFinite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotFinite {}

/// Reads observations of one space.
pub struct ObservationReader {
    pub space: ObservationSpace,
    /// The Dictionary key and size of each part, in the space's order.
    parts: Vec<(Variant, usize)>,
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
        let mut sizes = Vec::new();
        for (key, value) in parts {
            let mut values = Vec::new();
            let name = name_of(&key)?;
            ensure!(
                !name.starts_with(goal::PREFIX),
                "names such as {name:?} are kept for HerGoalEnv; rename the part"
            );
            flatten(&value, &mut values, 0).map_err(|flaw| flaw.within(&name))?;
            sizes.push((name, values.len()));
        }
        let space = if may_be_empty {
            ObservationSpace::partial(sizes)
        } else {
            ObservationSpace::new(sizes)?
        };
        let parts = space.parts().map(|(name, size)| (name.to_variant(), size)).collect();
        Ok(Self { pieces: pieces_of(observation, &space)?, space, parts })
    }

    pub fn read(&self, observation: &Variant, out: &mut Vec<f32>) -> Result<()> {
        if self.try_read(observation, out) {
            return Ok(());
        }
        // The slow way round finds the words for what is wrong.
        Self::like(observation, true)?.space.check_matches(&self.space, "the first observation")?;
        bail!("the observation changed while it was read")
    }

    fn try_read(&self, observation: &Variant, out: &mut Vec<f32>) -> bool {
        out.clear();
        let mut part = |value: &Variant, size: usize| {
            let end = out.len() + size;
            flatten(value, out, 0).is_ok() && out.len() == end
        };
        if observation.get_type() != VariantType::DICTIONARY {
            let mut parts = self.space.parts();
            return matches!((parts.next(), parts.next()), (Some((UNNAMED_PART, size)), None) if part(observation, size));
        }
        let dictionary = observation.to::<AnyDictionary>();
        dictionary.len() == self.parts.len()
            && self
                .parts
                .iter()
                .all(|(key, size)| dictionary.get(key).is_some_and(|value| part(&value, *size)))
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

pub fn type_name(value: &Variant) -> GString {
    godot::global::type_string(value.get_type().ord().into())
}

/// Any value that an observation may hold, as numbers. `name` is for the error.
pub fn numbers(value: &Variant, name: &str) -> Result<Vec<f32>> {
    let mut out = Vec::new();
    flatten(value, &mut out, 0).map_err(|flaw| flaw.within(name))?;
    Ok(out)
}

struct Flaw {
    /// Indices from the outermost array inwards.
    place: String,
    text: String,
    not_finite: bool,
}

impl Flaw {
    fn new(text: String) -> Self {
        Self { place: String::new(), text, not_finite: false }
    }

    fn at(mut self, index: usize) -> Self {
        self.place.insert_str(0, &format!("[{index}]"));
        self
    }

    fn within(self, part: &str) -> anyhow::Error {
        let Self { place, text, not_finite } = self;
        let message = match part {
            UNNAMED_PART => format!("observation{place} {text}"),
            _ => format!("{part:?}{place} {text}"),
        };
        if not_finite { NotFinite(message).into() } else { anyhow::Error::msg(message) }
    }
}

fn flatten(value: &Variant, out: &mut Vec<f32>, depth: usize) -> Result<(), Flaw> {
    macro_rules! packed {
        ($array:ty, $convert:expr) => {
            for (index, element) in value.to::<$array>().as_slice().iter().enumerate() {
                push(out, $convert(*element)).map_err(|flaw| flaw.at(index))?;
            }
        };
    }
    let color = |color: Color| [color.r, color.g, color.b, color.a];
    match value.get_type() {
        VariantType::FLOAT => push(out, [value.to::<f64>() as f32])?,
        VariantType::INT => push(out, [value.to::<i64>() as f32])?,
        VariantType::BOOL => push(out, [f32::from(value.to::<bool>())])?,
        VariantType::VECTOR2 => push(out, value.to::<Vector2>().to_array())?,
        VariantType::VECTOR3 => push(out, value.to::<Vector3>().to_array())?,
        VariantType::VECTOR4 => push(out, value.to::<Vector4>().to_array())?,
        VariantType::VECTOR2I => push(out, value.to::<Vector2i>().to_vector2().to_array())?,
        VariantType::VECTOR3I => push(out, value.to::<Vector3i>().to_vector3().to_array())?,
        VariantType::VECTOR4I => push(out, value.to::<Vector4i>().to_vector4().to_array())?,
        VariantType::COLOR => push(out, color(value.to()))?,
        VariantType::QUATERNION => {
            let Quaternion { x, y, z, w } = value.to();
            push(out, [x, y, z, w])?;
        }
        VariantType::PACKED_FLOAT32_ARRAY => packed!(PackedFloat32Array, |x| [x]),
        VariantType::PACKED_FLOAT64_ARRAY => packed!(PackedFloat64Array, |x| [x as f32]),
        VariantType::PACKED_BYTE_ARRAY => packed!(PackedByteArray, |x| [f32::from(x)]),
        VariantType::PACKED_INT32_ARRAY => packed!(PackedInt32Array, |x| [x as f32]),
        VariantType::PACKED_INT64_ARRAY => packed!(PackedInt64Array, |x| [x as f32]),
        VariantType::PACKED_VECTOR2_ARRAY => packed!(PackedVector2Array, |v: Vector2| v.to_array()),
        VariantType::PACKED_VECTOR3_ARRAY => packed!(PackedVector3Array, |v: Vector3| v.to_array()),
        VariantType::PACKED_VECTOR4_ARRAY => packed!(PackedVector4Array, |v: Vector4| v.to_array()),
        VariantType::PACKED_COLOR_ARRAY => packed!(PackedColorArray, color),
        VariantType::ARRAY if depth == MAX_DEPTH => {
            return Err(Flaw::new(format!("is nested deeper than the limit of {MAX_DEPTH}")));
        }
        VariantType::ARRAY => {
            for (index, element) in value.to::<AnyArray>().iter_shared().enumerate() {
                flatten(&element, out, depth + 1).map_err(|flaw| flaw.at(index))?;
            }
        }
        VariantType::NIL => return Err(Flaw::new("is null".into())),
        _ => {
            let name = type_name(value);
            return Err(Flaw::new(format!(
                "is of type {name}; use numbers, bools, vectors, Quaternions, Colors or arrays"
            )));
        }
    }
    Ok(())
}

fn push<const N: usize>(out: &mut Vec<f32>, values: [f32; N]) -> Result<(), Flaw> {
    if let Some(bad) = values.iter().find(|x| !x.is_finite()) {
        let text = if bad.is_nan() { "is NaN" } else { "is infinite" };
        return Err(Flaw { not_finite: true, ..Flaw::new(text.into()) });
    }
    if out.len() + N > MAX_OBSERVATION_SIZE {
        return Err(Flaw::new(format!("is past the limit of {MAX_OBSERVATION_SIZE} values")));
    }
    out.extend(values);
    Ok(())
}
