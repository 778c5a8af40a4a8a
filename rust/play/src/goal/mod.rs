//! Goals as a scene states them.

mod frame;
mod node;
mod source;

pub use node::HerGoalEnv;
pub use source::GoalSource;
