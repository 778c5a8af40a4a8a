//! Observations and actions, between Godot's values and rows of numbers.

mod action;
mod observation;

pub use action::{ActionCodec, declare_continuous, declare_discrete};
pub use observation::{NotFinite, ObservationReader, name_of, named_parts, numbers};
