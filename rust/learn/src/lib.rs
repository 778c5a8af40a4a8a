//! Networks and learners on burn, and the runs that feed them.
//!
//! Learners are plain synchronous objects; only [`threads`] starts a thread.

mod anchor;
pub mod checkpoint;
mod curiosity;
pub mod curriculum;
pub mod distribution;
pub mod evaluation;
mod fused;
mod head;
pub mod imitation;
mod inputs;
pub mod learner;
pub mod network;
pub mod off_policy;
pub mod ppo;
mod regression;
pub mod reward;
pub mod run;
mod shape;
pub mod threads;
pub mod trainer;
mod waiting;
mod workspace;
mod writer;
