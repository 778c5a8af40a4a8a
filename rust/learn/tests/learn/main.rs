mod fused;
mod ppo;
mod run;
mod world;
