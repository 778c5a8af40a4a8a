//! The files and the wire protocol of Godot RL Agents; docs/migrating.md describes their use.

pub mod demonstrations;
pub mod onnx;
pub mod wire;

use anyhow::{Context, Result, ensure};
use knack_infer::space::{ActionKind, ActionPart, ActionSpace};

/// The parts of `space` in the order of `names`. That tool goes by order where Knack goes by name.
pub fn in_order<'a>(space: &'a ActionSpace, names: &[String]) -> Result<Vec<&'a ActionPart>> {
    ensure!(names.len() == space.parts().len(), "the order {names:?} does not list every action");
    let part = |name: &String| space.parts().iter().find(|part| part.name == *name);
    names.iter().map(|name| part(name).with_context(|| format!("{name:?} is no action"))).collect()
}

/// Writes one part of an action row from its numbers, where a discrete choice is its index.
pub fn write_part(part: &ActionPart, values: &[f32], row: &mut [f32]) -> Result<()> {
    let (name, size, out) = (&part.name, part.kind.size(), &mut row[part.columns.clone()]);
    ensure!(values.iter().all(|x| x.is_finite()), "action {name:?} is not finite");
    if let ActionKind::Continuous(_) = part.kind {
        ensure!(values.len() == size, "action {name:?} has {} values, not {size}", values.len());
        out.iter_mut().zip(values).for_each(|(out, x)| *out = x.clamp(-1.0, 1.0));
    } else {
        let is_choice = |x: f32| x.fract() == 0.0 && (0.0..size as f32).contains(&x);
        ensure!(
            matches!(values, [x] if is_choice(*x)),
            "action {name:?} must be an int from 0 to {}",
            size - 1
        );
        out.fill(0.0);
        out[values[0] as usize] = 1.0;
    }
    Ok(())
}

/// How many numbers [`write_part`] takes.
pub fn flat_size(part: &ActionPart) -> usize {
    match part.kind {
        ActionKind::Continuous(size) => size,
        ActionKind::Discrete(_) => 1,
    }
}

/// Writes a whole action row from the numbers of `parts`, one after the other.
pub fn write_action(parts: &[&ActionPart], mut flat: &[f32], row: &mut [f32]) -> Result<()> {
    let (found, wanted) = (flat.len(), parts.iter().map(|part| flat_size(part)).sum::<usize>());
    ensure!(found == wanted, "the action has {found} values, and the scene's agent takes {wanted}");
    let mut next = |part: &ActionPart| flat.split_off(..flat_size(part)).unwrap_or_default();
    parts.iter().try_for_each(|part| write_part(part, next(part), row))
}

/// A JSON number or bool, or lists of them to any depth that the parser allows, as a flat list.
#[derive(Debug, Default, PartialEq)]
pub struct Numbers(pub Vec<f32>);

impl<'de> serde::Deserialize<'de> for Numbers {
    fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let mut numbers = Vec::new();
        source.deserialize_any(flat::Into(&mut numbers)).map(|()| Self(numbers))
    }
}

mod flat {
    use serde::de::{DeserializeSeed, Deserializer, Error, SeqAccess, Visitor};

    pub struct Into<'a>(pub &'a mut Vec<f32>);

    impl<'de> DeserializeSeed<'de> for Into<'_> {
        type Value = ();

        fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
            source.deserialize_any(self)
        }
    }

    impl<'de> Visitor<'de> for Into<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a number or a list of numbers")
        }

        fn visit_f64<E: Error>(self, x: f64) -> Result<(), E> {
            self.0.push(x as f32);
            if (x as f32).is_finite() { Ok(()) } else { Err(E::custom("a number is too large")) }
        }

        fn visit_i64<E: Error>(self, x: i64) -> Result<(), E> {
            self.visit_f64(x as f64)
        }

        fn visit_u64<E: Error>(self, x: u64) -> Result<(), E> {
            self.visit_f64(x as f64)
        }

        fn visit_bool<E: Error>(self, x: bool) -> Result<(), E> {
            self.visit_f64(f64::from(x))
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
            while list.next_element_seed(Into(self.0))?.is_some() {}
            Ok(())
        }
    }
}
