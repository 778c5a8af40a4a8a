//! The neural part of a reward model: fitting an ensemble to labels.

mod fit;
mod trust;

pub use fit::{accuracy, fit, learning_curve};
