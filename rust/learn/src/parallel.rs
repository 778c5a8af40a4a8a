//! Lets an update use a second thread where there is one. No result depends on it.

use anyhow::{Context, Result};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Once it says yes, it always does.
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);

/// Runs `work` with a second thread standing by for its [`join`]s.
pub fn with_second_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    struct SetOnDrop<'a>(&'a AtomicBool);
    impl Drop for SetOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let is_done = AtomicBool::new(false);
    let lead = || {
        let _on_return_or_panic = SetOnDrop(&is_done);
        work()
    };
    // Left to itself the helper would sleep between two joins, and waking takes as long as a task.
    let stand_by = || {
        while !is_done.load(Relaxed) {
            if rayon_core::yield_now() != Some(rayon_core::Yield::Executed) {
                std::thread::yield_now();
            }
        }
    };
    rayon_core::ThreadPoolBuilder::new()
        .num_threads(2)
        .build_scoped(|thread| thread.run(), |pool| pool.join(lead, stand_by).0)
        .context("cannot start a second learner thread")
}

/// Runs both: side by side within [`with_second_thread`], and otherwise in turn.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    match rayon_core::current_thread_index() {
        Some(_) => rayon_core::join(first, second),
        None => (first(), second()),
    }
}
