//! The nodes through which an agent with no script acts, and starts its episodes.

mod action;
mod input_map;
mod reset;

pub use action::{Binding, KnackAction};
pub use reset::KnackReset;
