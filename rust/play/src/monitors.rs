//! Knack's entries among Godot's performance monitors, which a shipped game can read too.

use crate::session::{Callback, Session, Timed};
use godot::classes::Performance;
use godot::prelude::*;
use std::cell::Cell;
use std::rc::Rc;

const MONITORS: [(&str, Timed); 2] =
    [("Knack/tick_ms", Timed::Tick), ("Knack/inference_ms", Timed::Inference)];
/// A browser's clock is too coarse for a single tick.
const TICKS_PER_READING: u32 = 60;

#[derive(Default)]
pub struct Monitors {
    ticks: Cell<u32>,
    /// The stopwatch's seconds at the last reading.
    totals: [Cell<f64>; MONITORS.len()],
    readings: [Cell<f64>; MONITORS.len()],
}

impl Monitors {
    pub fn register() -> Rc<Self> {
        let monitors = Rc::<Self>::default();
        for (index, (name, _)) in MONITORS.into_iter().enumerate() {
            let monitors = monitors.clone();
            let read = Callable::from_fn(name, move |_| monitors.readings[index].get());
            Performance::singleton().add_custom_monitor(name, &read);
        }
        monitors
    }

    /// The singleton outlives this library.
    pub(crate) fn unregister() {
        let mut performance = Performance::singleton();
        for (name, _) in MONITORS {
            if performance.has_custom_monitor(name) {
                performance.remove_custom_monitor(name);
            }
        }
    }
}

impl Callback for Monitors {
    fn after_tick(&self, session: &Session) {
        self.ticks.update(|ticks| (ticks + 1) % TICKS_PER_READING);
        if self.ticks.get() == 0 {
            for (index, (_, task)) in MONITORS.into_iter().enumerate() {
                let total = session.stopwatch.seconds(task);
                let spent = total - self.totals[index].replace(total);
                self.readings[index].set(1000.0 * spent / f64::from(TICKS_PER_READING));
            }
        }
    }
}
