//! What a person would see of an arena: its capture as data, and its replay without its scripts.

mod allowed;
mod capture;
mod format;
mod limits;
mod replay;
mod value;
mod wire;

pub use capture::{Capture, CaptureOptions};
