//! What the commands decide and report, apart from the engine that plays the game.

pub mod audit;
pub mod fitted_model;
pub mod label_schedule;
pub mod playtest;
pub mod ranking;
pub mod sweep;
pub mod task_check;
pub mod tournament;
pub mod win_rate;
