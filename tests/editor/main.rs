//! Drives the real editor and an exported game on a virtual screen, with real clicks and keys.

mod audit;
mod desktop;
mod fixtures;
mod game;
mod nodes;
mod on_screen;
mod panel;
mod project;
mod rivals;
mod set_up;
mod takeover;
mod teaching;
mod training;
mod window;
