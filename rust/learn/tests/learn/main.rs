mod fused;
mod ppo;
mod preferences;
mod run;
mod world;
