//! Reward models: fitting one to labels, and choosing which pairs to ask about next.

mod curve;
mod fit;
mod selection;
mod trust;

pub use curve::learning_curve;
pub use fit::{accuracy, fit};
pub use selection::choose_pairs;
