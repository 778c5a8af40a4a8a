//! What a shipped game needs: spaces, models and the policy file. No threads, burn or Godot.

pub mod distribution;
pub mod episode;
pub mod files;
pub mod goal;
pub mod input;
pub mod input_moments;
#[cfg(all(windows, target_env = "gnu"))]
#[allow(unsafe_code)]
mod mingw_math;
pub mod model;
pub mod names;
pub mod network;
pub mod normalizer;
pub mod part;
pub mod policy;
pub mod random;
pub mod skill;
pub mod space;
pub mod statistics;
pub mod taps;
pub mod tensor_file;
