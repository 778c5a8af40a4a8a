//! The strict side of `eval`: a seed and a row for each episode, a clip for each failure, and thresholds.

use super::can_succeed;
use crate::command::jobs::JobContext;
use crate::modes::Evaluation;
use crate::recording::{EpisodeLog, LoggedEpisode};
use anyhow::Result;
use clap::Args;
use godot::prelude::*;
use knack_data::audit::AuditPlay;
use knack_data::evaluation::{EpisodeRow, Tally};
use knack_data::library::LibraryFolder;
use knack_play::{paths, script_errors};
use knack_run::workflows::playtest::{PlaytestReport, Thresholds};

pub use knack_run::workflows::playtest::Verdict;

const FILM_SECONDS: u32 = 120;

#[derive(Args)]
pub struct PlaytestOptions {
    /// Fails on any script error, and keeps a row and a seed for each episode and a clip of each failure
    #[arg(long)]
    strict: bool,
    /// Fails if a behavior's mean return is below this; implies --strict
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_return: Option<f64>,
    /// Fails if a behavior succeeds in less than this share of episodes, from 0 to 1; implies --strict
    #[arg(long, value_name = "X")]
    min_success_rate: Option<f64>,
    /// Fails if a behavior breaks more rules than this in a mean episode; implies --strict
    #[arg(long, value_name = "X")]
    max_violations: Option<f64>,
    /// The folder for the rows and the clips; implies --strict [default: user://knack/playtests/SCENE_NAME]
    #[arg(long, value_name = "DIR")]
    output: Option<String>,
    /// Keep no clips of the failures
    #[arg(long)]
    no_pictures: bool,
}

pub struct Playtest {
    report: PlaytestReport,
    /// The counted episodes that are under way, as of the last tick.
    open: Vec<EpisodeRow>,
}

impl PlaytestOptions {
    pub fn is_wanted(&self) -> bool {
        let thresholds = [self.min_return, self.min_success_rate, self.max_violations];
        self.strict || self.output.is_some() || thresholds.iter().any(Option::is_some)
    }

    pub fn start(&self, context: JobContext) -> Result<Option<Playtest>> {
        if !self.is_wanted() {
            return Ok(None);
        }
        let Self { min_return, min_success_rate, max_violations, .. } = *self;
        let default = format!("user://knack/playtests/{}", paths::scene_name());
        let output =
            LibraryFolder::new(paths::from_caller(self.output.as_ref().unwrap_or(&default)));
        let report = PlaytestReport::new(
            output,
            Thresholds { min_return, min_success_rate, max_violations },
        )?;
        context.tilers.switch_off();
        let mut log = EpisodeLog::new(!self.no_pictures);
        log.film_seconds = Some(FILM_SECONDS);
        log.set_play((!self.no_pictures).then_some(AuditPlay::Trained));
        context.recording.keep_log(log);
        Ok(Some(Playtest { report, open: Vec::new() }))
    }
}

impl Playtest {
    /// Call before each step.
    pub fn follow(&mut self, context: JobContext) -> Result<()> {
        let session = context.session;
        let Some(mut evaluation) = session.mode_as::<Evaluation>() else { return Ok(()) };
        let finished = std::mem::take(&mut evaluation.rows);
        let mut agents = session.roster.agents();
        agents.retain(|agent| {
            evaluation.counts_episode_of(agent.id) || agent.view(|it| it.length == 0)
        });
        drop(evaluation);
        self.open = agents
            .iter()
            .filter_map(|it| Evaluation::row(it, &it.config(), it.episode_so_far()))
            .collect();
        if let Some((error, count)) = script_errors::take_unclaimed() {
            // An episode that has just ended had the error too, unless its successor has begun.
            let suspects = if self.open.is_empty() { &finished } else { &self.open };
            self.report.add_error(error, count, suspects.iter().map(|row| row.seed));
        }
        let mut films =
            context.recording.with_log(|it| std::mem::take(&mut it.episodes)).unwrap_or_default();
        for row in finished {
            let film = films.extract_if(.., |it| it.attempt.start == Some(row.seed)).next();
            let film =
                film.and_then(|LoggedEpisode { attempt, stage }| Some((attempt.clip, stage?)));
            let can_succeed = can_succeed(session, &row.behavior);
            self.report.add_episode(row, can_succeed, film)?;
        }
        Ok(())
    }

    pub fn finish(self, context: JobContext, tally: &Tally) -> Result<Verdict> {
        context.recording.switch_off();
        self.report.finish(&tally.scores_by_behavior())
    }

    /// After a fault or Ctrl-C, keeps the rows so far.
    pub fn break_off(self) {
        match self.report.break_off(self.open) {
            Ok(text) => godot_print!("{text}"),
            Err(error) => godot_print!("{error:#}"),
        }
    }
}
