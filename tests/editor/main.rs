//! Drives the real editor and an exported game on a virtual screen, with real clicks and keys.

mod desktop;
mod game;
mod panel;
mod project;
mod rewards;
mod teaching;
mod training;
mod window;
