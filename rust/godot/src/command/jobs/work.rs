//! `work`, which `train --workers` starts its other copies of the game with.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::child::{parameter_options, same_game};
use crate::modes::Feeding;
use anyhow::Result;
use clap::Args;
use knack_data::parameters::Parameters;
use knack_play::session::Session;
use knack_run::workers::{connection, messages};
use std::process::Command;

#[derive(Args)]
pub struct Arguments {
    #[arg(long)]
    seed: u64,
}

pub struct Work;

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Work> {
        let feeding = Feeding::new(self.seed, connection::RunConnection::open()?);
        context.session.set_mode(feeding);
        context.recording.switch_off();
        godot::global::seed(self.seed as i64);
        Ok(Work)
    }
}

/// Nobody reads a worker's log, so the run must hear of a fault.
pub fn tell_of_failure(session: &Session, message: &str) {
    if session.mode_as::<Feeding>().is_some() {
        let _ = connection::tell(&messages::Report::Failed(message.into()));
    }
}

impl Job for Work {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        context.session.mode_as::<Feeding>().map(|mut feeding| feeding.tick()).transpose()?;
        Ok(JobState::Waiting)
    }

    fn cut_short(&mut self, context: JobContext) -> Result<Report> {
        // Otherwise a signal has ended it.
        if context.session.is_shut_down() {
            let _ = connection::tell(&messages::Report::Quit);
        }
        Ok(Report::empty())
    }
}

/// The command that starts a worker, but for its seed.
pub fn command(parameters: &Parameters) -> Command {
    let mut command = same_game(&["--quiet"], None);
    command.arg("work").args(parameter_options(parameters));
    command
}
