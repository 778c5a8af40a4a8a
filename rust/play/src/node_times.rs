//! How long single nodes take, in the few ticks in which a command asks.

use godot::prelude::*;
use std::cell::RefCell;
use std::time::{Duration, Instant};

pub type NodeTimes = Vec<(InstanceId, Duration)>;

thread_local! {
    static TIMES: RefCell<Option<NodeTimes>> = const { RefCell::new(None) };
}

pub fn start() {
    TIMES.set(Some(Vec::new()));
}

pub fn stop() -> NodeTimes {
    TIMES.take().unwrap_or_default()
}

pub fn add(node: InstanceId, time: Duration) {
    TIMES.with_borrow_mut(|times| times.as_mut().map(|it| it.push((node, time))));
}

/// What `work` has other nodes do counts for `node`.
pub fn timed<T>(node: InstanceId, work: impl FnOnce() -> T) -> T {
    let Some(mut times) = TIMES.take() else { return work() };
    let (started, result) = (Instant::now(), work());
    times.push((node, started.elapsed()));
    TIMES.set(Some(times));
    result
}
