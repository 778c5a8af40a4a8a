//! A training run: its threads, its files and the evaluation of its policies. No Godot.

pub mod evaluation;
pub mod league;
pub mod run;
pub mod threads;
pub mod workers;
pub mod workflows;
mod writer;
