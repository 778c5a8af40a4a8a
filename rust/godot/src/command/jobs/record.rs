//! `record`.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Baseline, Clips, Policies, scene_behavior, seed_parser};
use crate::modes::{Evaluation, GivenPolicy, Takes};
use crate::recording::ClipRequest;
use anyhow::{Context, Result, ensure};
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
    /// Play each situation eight times, in deliberately different ways, as tune does for its pairs
    #[arg(long, conflicts_with_all = ["exact", "manual"])]
    takes: bool,
    /// Record a person playing the first agent, in a window
    #[arg(long, conflicts_with_all = ["run", "policy"])]
    manual: bool,
    /// Seeds that noise and Godot's global generator [default: a new one each time]
    #[arg(long, value_name = "N", value_parser = seed_parser())]
    seed: Option<u64>,
}

pub struct Record {
    wanted: Option<usize>,
    /// For `--takes`, until the scene has agents: the policy that was given, if any, and the seed.
    takes: Option<(Option<GivenPolicy>, u64)>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Record> {
        let seed = self.seed.unwrap_or_else(|| rand::random::<u32>().into());
        let wanted =
            self.clips.or((!self.manual).then_some(DEFAULT_CLIPS)).map(|clips| clips as usize);
        let given = self.policies.load(context.session)?;
        ensure!(
            !self.takes || given.len() <= 1,
            "--takes records one policy; give it with --policy"
        );
        let takes = self.takes.then(|| (given.first().cloned(), seed));
        let mut evaluation = Evaluation::uncounted(given);
        evaluation.variety = (!self.exact).then_some(seed);
        match self.manual {
            true => context.session.set_mode(Manual),
            false => context.session.set_mode(evaluation),
        };
        let agents = if self.manual { 1 } else { usize::MAX };
        context.recording.request(Some(ClipRequest { agents, ..self.shape.request(wanted, seed) }));
        godot::global::seed(seed as i64);
        Ok(Record { wanted, takes })
    }
}

impl Job for Record {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        if let Some((given, seed)) = &self.takes {
            let name = given.as_ref().filter(|it| it.is_named).map(|it| it.behavior.as_str());
            let Some((behavior, agent)) = scene_behavior(context.session, name)? else {
                return Ok(JobState::Working(0));
            };
            let own = || Baseline { policy: None, behavior: None }.load(Some(&agent));
            let policy = given.as_ref().map_or_else(own, |it| Ok(it.policy.clone()))?;
            context.session.set_mode(Takes::in_manners(&behavior, policy, *seed));
            self.takes = None;
        }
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
