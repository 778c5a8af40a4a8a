mod checkpoints;
mod evaluation;
mod fused;
mod off_policy;
mod ppo;
mod preferences;
mod run;
mod world;
