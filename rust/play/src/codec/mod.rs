//! Observations and actions, between Godot's values and rows of numbers.

mod action;
mod numbers;
mod observation;
mod part;

pub use action::{ActionCodec, declare_continuous, declare_discrete};
pub use numbers::{NotFinite, numbers};
pub use observation::{ObservationReader, name_of, named_parts};
pub use part::{KnackPart, read_image, views};
