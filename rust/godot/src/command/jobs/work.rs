//! `work`, which `train --workers` starts its other copies of the game with.

use super::{Job, Report, Step};
use crate::command::ProgressLine;
use crate::director::{self, Feeding};
use crate::workers::messages::{self, Orders};
use crate::{pace, recording};
use anyhow::{Context, Result};
use clap::Args;
use knack_learn::threads::Worker;
use serde_json::json;
use std::sync::mpsc::{Receiver, channel};

#[derive(Args)]
pub struct Arguments {
    #[arg(long)]
    seed: u64,
}

pub struct Work {
    orders: Receiver<Orders>,
    /// `None` before the first round.
    ticks_left: Option<u64>,
}

impl Arguments {
    pub fn start(self) -> Result<Work> {
        let (inbox, orders) = channel();
        let listen = move || -> Result<()> {
            let mut input = std::io::stdin().lock();
            while messages::receive(&mut input).is_ok_and(|orders| inbox.send(orders).is_ok()) {}
            // The run is gone. There is nothing to save, and a script may be holding the main thread.
            signal_hook::low_level::exit(0)
        };
        // It blocks until the process ends, so it cannot be joined.
        std::mem::forget(Worker::spawn("worker's listener", listen)?);
        director::with(|director| director.start_feeding(Feeding::new(self.seed)));
        recording::switch_off();
        godot::global::seed(self.seed as i64);
        Ok(Work { orders, ticks_left: None })
    }
}

/// Nobody reads a worker's log, so the run must hear of a fault.
pub fn tell_of_failure(message: &str) {
    if director::with(|director| director.feeding().is_some()) {
        let _ = messages::send(&mut std::io::stdout(), &messages::Report::Failed(message.into()));
    }
}

impl Job for Work {
    fn tick(&mut self, _line: &mut ProgressLine) -> Result<Step> {
        if self.ticks_left == Some(0) {
            let rollouts = director::with(|director| {
                let lanes = director.feeding().into_iter().flat_map(|feeding| &mut feeding.lanes);
                lanes.map(|lane| std::mem::take(&mut lane.rollout)).collect()
            });
            messages::send(&mut std::io::stdout(), &messages::Report::Played(rollouts))?;
        }
        if self.ticks_left.is_none_or(|ticks| ticks == 0) {
            let Orders { ticks, speed_up, lanes } =
                self.orders.recv().context("the run is gone")?;
            director::with(|director| director.follow_orders(lanes))?;
            if speed_up != pace::speed_up() {
                pace::set_speed_up(speed_up);
            }
            self.ticks_left = Some(ticks);
        }
        self.ticks_left = self.ticks_left.map(|ticks| ticks.saturating_sub(1));
        Ok(Step::Waiting)
    }

    fn cut_short(&mut self) -> Result<Report> {
        Ok(Report { text: String::new(), json: json!({}) })
    }
}
