//! Learning on burn: learners, reward sources and imitation. All of it is synchronous.

mod adaptation;
pub mod algorithms;
pub mod anchor;
pub mod carry;
pub mod checkpoint;
pub mod curriculum;
mod definition;
pub mod distribution;
mod fused;
mod head;
pub mod imitation;
mod inputs;
pub mod learner;
pub mod network;
mod off_policy;
mod parallel;
pub mod ppo;
mod regression;
pub mod reward_model;
mod reward_source;
mod sequences;
pub mod shape;
pub mod trainer;
pub mod waiting;
mod workspace;
