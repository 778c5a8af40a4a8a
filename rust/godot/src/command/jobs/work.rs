//! `work`, which `train --workers` starts its other copies of the game with.

use super::{Job, Report, Step};
use crate::command::ProgressLine;
use crate::director::{self, Feeding};
use crate::recording;
use crate::workers::{messages, uplink};
use anyhow::Result;
use clap::Args;
use serde_json::json;

#[derive(Args)]
pub struct Arguments {
    #[arg(long)]
    seed: u64,
}

pub struct Work;

impl Arguments {
    pub fn start(self) -> Result<Work> {
        let feeding = Feeding::new(self.seed, uplink::Uplink::open()?);
        director::with(|director| director.start_feeding(feeding));
        recording::switch_off();
        godot::global::seed(self.seed as i64);
        Ok(Work)
    }
}

/// Nobody reads a worker's log, so the run must hear of a fault.
pub fn tell_of_failure(message: &str) {
    if director::with(|director| director.feeding().is_some()) {
        let _ = uplink::tell(&messages::Report::Failed(message.into()));
    }
}

impl Job for Work {
    fn tick(&mut self, _line: &mut ProgressLine) -> Result<Step> {
        director::with(|director| {
            let unread = director.feeding().map(Feeding::tick).transpose()?;
            unread.into_iter().flatten().try_for_each(|lanes| director.follow_orders(lanes))
        })?;
        Ok(Step::Waiting)
    }

    fn cut_short(&mut self) -> Result<Report> {
        // Otherwise a signal has ended it.
        if director::with(|director| director.is_shut_down()) {
            let _ = uplink::tell(&messages::Report::Quit);
        }
        Ok(Report { text: String::new(), json: json!({}) })
    }
}
