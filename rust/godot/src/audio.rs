//! Keeps a game that runs far ahead of real time from crashing in Godot's mixer.

use godot::classes::AudioServer;
use godot::prelude::*;
use knack_play::session::{Callback, Session};

/// Godot frees a sound's old volumes two frames after it has set new ones, and trusts the mixer's thread
/// to have read them by then. With no frame limit that can take microseconds, so each frame waits for it.
pub struct MixerBarrier;

impl Callback for MixerBarrier {
    fn after_frame(&self, _session: &Session) {
        let mut server = AudioServer::singleton();
        server.lock();
        server.unlock();
    }
}
