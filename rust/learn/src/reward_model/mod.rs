//! Reward models: fitting one to labels, and choosing which pairs to ask about next.

mod fit;
mod selection;
mod trust;

pub use fit::{accuracy, fit, learning_curve};
pub use selection::choose_pairs;
