mod carry;
mod checkpoints;
mod fused;
mod gradients;
mod inputs;
mod memory;
mod off_policy;
mod ppo;
mod preferences;
#[path = "../../../infer/tests/infer/refusal.rs"]
mod refusal;
mod smoothness;
mod starting;
#[path = "../../../infer/tests/infer/support.rs"]
#[allow(dead_code)]
mod support;
mod world;
