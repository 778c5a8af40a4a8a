//! Reward models: fitting one to labels, choosing what to ask next, and paying a policy with it.

mod curve;
mod fit;
mod learned;
mod measure;
mod selection;
mod trust;

pub use curve::learning_curve;
pub use fit::{accuracy, fit};
pub use learned::LearnedReward;
pub use selection::choose_pairs;
