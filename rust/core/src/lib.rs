//! What Knack is made of apart from the engine and the learners: spaces, transitions, inference
//! and file formats.

pub mod audit;
pub mod channels;
pub mod clip;
pub mod config;
pub mod distribution;
pub mod episode;
pub mod evaluation;
pub mod files;
pub mod goal;
pub mod groups;
pub mod input;
pub mod interop;
pub mod labels;
pub mod library;
pub mod names;
pub mod network;
pub mod normalizer;
pub mod policy;
pub mod preferences;
pub mod random;
pub mod replay;
pub mod rollout;
pub mod run;
pub mod settings;
pub mod space;
pub mod statistics;
pub mod taps;
pub mod tensor_file;
pub mod variety;
