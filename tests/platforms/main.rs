//! The release zip on other platforms: under Wine, in Chromium and under qemu. `scripts/test platforms` builds
//! and installs what they need.

mod arm;
mod game;
mod web;
mod windows;

// The editor's tests use the rest of these.
#[allow(dead_code)]
#[path = "../editor/desktop.rs"]
mod desktop;
#[allow(dead_code)]
#[path = "../editor/project.rs"]
mod project;
#[allow(dead_code)]
#[path = "../editor/window.rs"]
mod window;
