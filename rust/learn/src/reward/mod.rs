//! Reward models: fitting one to labels, choosing what to ask next, and paying a policy with it.

mod curve;
mod fit;
mod measure;
mod selection;
mod shaper;
mod trust;

pub use curve::learning_curve;
pub use fit::{accuracy, fit};
pub use selection::choose_pairs;
pub use shaper::Shaper;
