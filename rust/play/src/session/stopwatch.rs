//! Where the main thread's time goes.

use std::cell::Cell;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Timed {
    /// All that Knack does in a tick, the other two and any waiting included.
    Tick,
    Inference,
    Recording,
}

#[derive(Default)]
pub struct Stopwatch([Cell<Duration>; 3]);

impl Stopwatch {
    pub(super) fn time(&self, task: Timed, work: impl FnOnce()) {
        let started = Instant::now();
        work();
        self.0[task as usize].update(|spent| spent + started.elapsed());
    }

    pub fn seconds(&self, task: Timed) -> f64 {
        self.0[task as usize].get().as_secs_f64()
    }
}
