//! What learning from labels needs apart from gradients.

mod dataset;
mod estimate;
pub mod judges;
mod model;

pub use dataset::{Comparison, Dataset, behavior_in, demonstrations};
pub use estimate::{Accuracy, Proportion};
pub use model::{FORMAT, Member, RewardModel, Scores, clip_features, push_features};
