//! Tells whether any of many nodes has emitted a signal, which is cheaper than asking each.

use godot::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Alarm {
    signal: StringName,
    has_rung: Arc<AtomicBool>,
    listener: Callable,
}

impl Alarm {
    pub fn new(signal: &str) -> Self {
        let has_rung = Arc::new(AtomicBool::new(false));
        let flag = has_rung.clone();
        let listener = Callable::from_sync_fn("ring", move |_| flag.store(true, Ordering::Relaxed));
        Self { signal: signal.into(), has_rung, listener }
    }

    pub fn watch(&self, node: &mut Gd<Node>) {
        if node.has_signal(&self.signal) && !node.is_connected(&self.signal, &self.listener) {
            node.connect(&self.signal, &self.listener);
        }
    }

    pub fn release(&self, node: &mut Gd<Node>) {
        if node.has_signal(&self.signal) && node.is_connected(&self.signal, &self.listener) {
            node.disconnect(&self.signal, &self.listener);
        }
    }

    /// Whether it has rung since the last call.
    pub fn take(&self) -> bool {
        self.has_rung.swap(false, Ordering::Relaxed)
    }
}
