//! The Godot nodes that play, and the session that steps them. Nothing here trains or starts a thread.

#[macro_use]
pub mod attached;
pub mod addon;
pub mod agent;
pub mod arena;
pub mod autoloads;
pub mod codec;
pub mod controls;
pub mod diagnostics;
pub mod engine;
mod gameplay;
mod goal;
mod instances;
mod joints;
pub mod lifecycle;
pub mod monitors;
pub mod node_times;
pub mod options;
pub mod pace;
pub mod parameters;
pub mod paths;
mod rendering;
pub mod resources;
mod rewards;
pub mod rl_agent;
pub mod script_errors;
pub mod scripts;
mod sensors;
pub mod session;
pub mod takeover;
mod team;
pub mod training_nodes;
