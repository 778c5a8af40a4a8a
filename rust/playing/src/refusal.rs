//! What this library says when it is asked for more than playing.

use anyhow::anyhow;
use godot::classes::Os;
use godot::prelude::*;
use knack_play::{diagnostics, engine};

pub const REASON: &str = "this game has Knack's playing library, which cannot train, record or label. Only a desktop export can, with Knack > Playing Library off";

pub fn refuse(request: &'static str) {
    diagnostics::report_fault(None, &anyhow!(REASON).context(request));
}

/// Ends a game that was started with one of Knack's commands, which would otherwise play for ever.
pub fn refuse_command() {
    let os = Os::singleton();
    if os.get_cmdline_user_args().contains("--knack")
        || os.get_cmdline_args().contains("--knack=serve")
    {
        godot::global::printerr(&[format!("Knack: error: {REASON}").to_variant()]);
        if let Some(mut tree) = engine::scene_tree() {
            tree.quit_ex().exit_code(1).done();
        }
    }
}
