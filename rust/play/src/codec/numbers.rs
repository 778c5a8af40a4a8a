//! Flattens any value that an observation may hold into numbers.

use crate::engine;
use anyhow::Result;
use godot::prelude::*;
use knack_infer::space::{MAX_OBSERVATION_SIZE, UNNAMED_PART};
use std::fmt;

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

pub fn type_name(value: &Variant) -> GString {
    godot::global::type_string(value.get_type().ord().into())
}

/// Any value that an observation may hold, as numbers. `name` is for the error.
pub fn numbers(value: &Variant, name: &str) -> Result<Vec<f32>> {
    let mut out = Vec::new();
    flatten(value, &mut out, 0).map_err(|flaw| flaw.within(name))?;
    Ok(out)
}

#[derive(Clone)]
pub struct Flaw {
    /// Indices from the outermost array inwards.
    place: String,
    text: String,
    not_finite: bool,
}

impl Flaw {
    pub fn new(text: String) -> Self {
        Self { place: String::new(), text, not_finite: false }
    }

    pub fn at(mut self, index: usize) -> Self {
        self.place.insert_str(0, &format!("[{index}]"));
        self
    }

    pub fn within(self, part: &str) -> anyhow::Error {
        let Self { place, text, not_finite } = self;
        let message = match part {
            UNNAMED_PART => format!("observation{place} {text}"),
            _ => format!("{part:?}{place} {text}"),
        };
        if not_finite { NotFinite(message).into() } else { anyhow::Error::msg(message) }
    }
}

pub fn flatten(value: &Variant, out: &mut Vec<f32>, depth: usize) -> Result<(), Flaw> {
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
        VariantType::PACKED_FLOAT32_ARRAY => match value.to::<PackedFloat32Array>().as_slice() {
            // A picture has too many values to push one by one.
            values if are_sound(values, out.len()) => out.extend_from_slice(values),
            _ => packed!(PackedFloat32Array, |x| [x]),
        },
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
        VariantType::OBJECT
            if depth > 0
                && ["KnackPart", "Image", "SubViewport"].iter().any(|it| is_class(value, it)) =>
        {
            return Err(Flaw::new("is a list, a grid or an image, which must be a part of its own; return a Dictionary, with a key for it".into()));
        }
        // With no renderer, that is what a viewport gives for its image.
        VariantType::OBJECT
            if value.try_to::<Option<Gd<Object>>>().is_ok_and(|it| it.is_none())
                && !engine::has_renderer() =>
        {
            return Err(Flaw::new(
                "is null; a viewport has an image only if the command gets --render".into(),
            ));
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

fn are_sound(values: &[f32], after: usize) -> bool {
    after + values.len() <= MAX_OBSERVATION_SIZE
        && values.iter().fold(true, |all, x| all & x.is_finite())
}

fn is_class(value: &Variant, class: &str) -> bool {
    value.try_to::<Gd<Object>>().is_ok_and(|object| object.is_class(class))
}
