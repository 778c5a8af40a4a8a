//! ONNX models in the layout of Godot RL Agents: inputs `obs` and a dummy `state_ins`, outputs
//! `output` and `state_outs`.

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

/// Every exporter writes the IR version first, and then more fields. A Knack file has `{` at 8.
pub fn looks_like(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 1..=20, 0x12..=0x7f, ..]) && bytes.get(8) != Some(&b'{')
}
