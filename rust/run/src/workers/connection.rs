//! A worker's end of the pipes to its run.

use super::messages::{self, LearnerOrders, MatchOrders, Need, Orders, Report};
use crate::threads::BackgroundThread;
use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, unbounded};
use knack_data::settings::Settings;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_LISTENER: AtomicBool = AtomicBool::new(false);

pub struct RunConnection {
    orders: Receiver<Orders>,
    /// `None` before the first orders.
    ticks_left: Option<u64>,
    /// Of the newest orders, until it is set.
    speed_up: Option<u32>,
    /// Orders that have come and were not followed yet, oldest first.
    pub unread: Vec<(Vec<LearnerOrders>, Option<MatchOrders>)>,
    /// For behaviours that have no policy here yet.
    difficulties: HashMap<String, f64>,
}

impl RunConnection {
    pub fn open() -> Result<Self> {
        let (inbox, orders) = unbounded();
        let listen = move || -> Result<()> {
            let mut input = std::io::stdin().lock();
            while let Ok(orders) = messages::receive(&mut input) {
                drop(inbox.send(orders));
            }
            // The run is gone. There is nothing to save, and a script may be holding the main thread.
            signal_hook::low_level::exit(0)
        };
        // A read cannot be cancelled, so the thread ends with the process: see `exit_if_worker`.
        std::mem::forget(BackgroundThread::spawn("worker's listener", listen)?);
        HAS_LISTENER.store(true, Relaxed);
        let (unread, difficulties) = Default::default();
        Ok(Self { orders, ticks_left: None, speed_up: None, unread, difficulties })
    }

    /// Call before each tick. After a round it sends `played`, and waits for the next. Gives the
    /// speed-up of any orders that are new.
    pub fn tick(&mut self, played: impl FnOnce() -> Report) -> Result<Option<u32>> {
        if self.ticks_left.is_none_or(|ticks| ticks == 0) {
            self.exchange(&played())?;
        }
        self.ticks_left = self.ticks_left.map(|ticks| ticks.saturating_sub(1));
        Ok(self.speed_up.take())
    }

    /// Waits for the next orders, which may or may not meet the need.
    pub fn wait(&mut self, need: Need) -> Result<()> {
        self.exchange(&Report::Waiting(need))
    }

    /// Waits until the run has said what it is.
    pub fn difficulty(&mut self, behavior: &str, settings: impl Fn() -> Settings) -> Result<f64> {
        loop {
            if let Some(&difficulty) = self.difficulties.get(behavior) {
                return Ok(difficulty);
            }
            self.wait(Need::Difficulty(behavior.into(), Box::new(settings())))?;
        }
    }

    /// The run takes one report for each of its orders.
    fn exchange(&mut self, report: &Report) -> Result<()> {
        if self.ticks_left.is_some() {
            tell(report)?;
        }
        let Orders { ticks, speed_up, learners, difficulty, matches } =
            self.orders.recv().context("the run is gone")?;
        (self.ticks_left, self.speed_up) = (Some(ticks), Some(speed_up));
        self.unread.push((learners, matches));
        self.difficulties.extend(difficulty);
        Ok(())
    }
}

pub fn tell(report: &Report) -> Result<()> {
    messages::send(&mut std::io::stdout(), report)
}

/// Call before the library unloads, which would take the code from under the listener.
pub fn exit_if_worker() {
    if HAS_LISTENER.load(Relaxed) {
        signal_hook::low_level::exit(0)
    }
}
