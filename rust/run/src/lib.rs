//! A training run: its threads, its files and the evaluation of its policies. No Godot.

pub mod evaluation;
pub mod run;
pub mod threads;
mod writer;
