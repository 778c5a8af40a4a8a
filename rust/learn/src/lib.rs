//! Networks and learners on burn, and the runs that feed them.
//!
//! Learners are plain synchronous objects; only [`threads`] starts a thread.

mod anchor;
pub mod checkpoint;
pub mod distribution;
mod fused;
pub mod imitation;
pub mod network;
pub mod ppo;
pub mod reward;
pub mod run;
pub mod threads;
pub mod trainer;
