//! ONNX models in the layout of Godot RL Agents: inputs `obs` and a dummy `state_ins`, outputs
//! `output` and `state_outs`.

mod encoders;
mod export;
mod flow;
mod import;
mod operators;
pub mod proto;
mod trace;
mod value;

pub use export::export;
pub use import::import;

pub const MAX_BYTES: u64 = 16 << 20;
const OBSERVATION: &str = "obs";
const OUTPUT: &str = "output";
const STATE_IN: &str = "state_ins";
const STATE_OUT: &str = "state_outs";
