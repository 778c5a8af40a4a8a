//! Where the main thread's time goes.

use std::cell::Cell;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Task {
    /// All that Knack does in a tick, the other two and any waiting included.
    Tick,
    Inference,
    Recording,
}

thread_local! {
    static SPENT: Cell<[Duration; 3]> = const { Cell::new([Duration::ZERO; 3]) };
}

pub fn time<T>(task: Task, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    let mut spent = SPENT.get();
    spent[task as usize] += started.elapsed();
    SPENT.set(spent);
    result
}

pub fn seconds(task: Task) -> f64 {
    SPENT.get()[task as usize].as_secs_f64()
}
