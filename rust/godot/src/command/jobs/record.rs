//! `record`.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Clips, Policies, seed_parser};
use crate::modes::Evaluation;
use crate::recording::ClipRequest;
use anyhow::{Context, Result};
use clap::{Args, value_parser};
use knack_play::session::Manual;
use serde_json::json;
use std::collections::BTreeMap;

const DEFAULT_CLIPS: u32 = 60;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    policies: Policies,
    #[command(flatten)]
    shape: Clips,
    /// How many clips to add [default: 60, or with --manual until the window is closed]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    clips: Option<u32>,
    /// Play the policy as a game would, rather than with varied noise
    #[arg(long)]
    exact: bool,
    /// Record a person playing the first agent, in a window
    #[arg(long, conflicts_with_all = ["run", "policy"])]
    manual: bool,
    /// Seeds that noise and Godot's global generator [default: a new one each time]
    #[arg(long, value_name = "N", value_parser = seed_parser())]
    seed: Option<u64>,
}

pub struct Record {
    wanted: Option<usize>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Record> {
        let seed = self.seed.unwrap_or_else(|| rand::random::<u32>().into());
        let wanted =
            self.clips.or((!self.manual).then_some(DEFAULT_CLIPS)).map(|clips| clips as usize);
        let mut evaluation = Evaluation::uncounted(self.policies.load(context.session)?);
        evaluation.variety = (!self.exact).then_some(seed);
        match self.manual {
            true => context.session.set_mode(Manual),
            false => context.session.set_mode(evaluation),
        };
        let agents = if self.manual { 1 } else { usize::MAX };
        context.recording.request(Some(ClipRequest { agents, ..self.shape.request(wanted, seed) }));
        godot::global::seed(seed as i64);
        Ok(Record { wanted })
    }
}

impl Job for Record {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let saved = context.recording.saved_count();
        if self.wanted.is_some_and(|wanted| saved >= wanted) {
            return self.cut_short(context).map(JobState::Done);
        }
        line.show(|| {
            self.wanted.map_or(format!("Recorded {saved} clips"), |wanted| {
                format!("Recorded {saved} of {wanted} clips")
            })
        });
        Ok(JobState::Working(context.session.decisions()))
    }

    fn cut_short(&mut self, context: JobContext) -> Result<Report> {
        let (clips, folders) = context.recording.saved();
        let mut libraries = BTreeMap::<_, usize>::new();
        for folder in &folders {
            *libraries.entry(folder.path().to_string_lossy()).or_default() += 1;
        }
        let first = libraries.keys().next().context("it ended before any clip was complete")?;
        let lines: Vec<_> = libraries
            .iter()
            .map(|(path, count)| format!("Added {count} clips to {path}"))
            .collect();
        Ok(Report {
            text: lines.join("\n"),
            json: json!({"clips": clips.len(), "library": first, "libraries": libraries, "ids": clips}),
        })
    }
}
