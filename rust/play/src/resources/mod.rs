//! The resources that an agent takes in the inspector.

mod policy;
mod settings;

pub use policy::{KnackPolicy, register_formats, unregister_formats};
pub use settings::{KnackSettings, setting_value};
