//! Tells whether any of many nodes has emitted a signal, which is cheaper than asking each.

use godot::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct SignalFlag {
    signal: StringName,
    was_emitted: Arc<AtomicBool>,
    listener: Callable,
}

impl SignalFlag {
    pub fn new(signal: &str) -> Self {
        let was_emitted = Arc::new(AtomicBool::new(false));
        let flag = was_emitted.clone();
        let listener =
            Callable::from_sync_fn("note_signal", move |_| flag.store(true, Ordering::Relaxed));
        Self { signal: signal.into(), was_emitted, listener }
    }

    pub fn connect(&self, node: &mut Gd<Node>) {
        if node.has_signal(&self.signal) && !node.is_connected(&self.signal, &self.listener) {
            node.connect(&self.signal, &self.listener);
        }
    }

    pub fn disconnect(&self, node: &mut Gd<Node>) {
        if node.has_signal(&self.signal) && node.is_connected(&self.signal, &self.listener) {
            node.disconnect(&self.signal, &self.listener);
        }
    }

    /// Whether the signal was emitted since the last call.
    pub fn take(&self) -> bool {
        self.was_emitted.swap(false, Ordering::Relaxed)
    }
}
