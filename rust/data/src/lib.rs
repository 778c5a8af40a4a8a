//! What training reads and writes: experience, clips, labels, settings and file formats.

pub mod audit;
pub mod channels;
pub mod clip;
pub mod config;
mod csv_text;
pub mod evaluation;
pub mod groups;
pub mod interop;
pub mod labels;
pub mod library;
pub mod motion;
pub mod parameters;
pub mod preferences;
pub mod replay;
pub mod rollout;
pub mod run_folder;
pub mod settings;
pub mod variety;
