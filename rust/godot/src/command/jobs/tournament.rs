//! `tournament`: lets players meet each other on the scene's teams, and gives their table.

use super::{Job, JobContext, JobState, Report};
use crate::command::arguments::{load_policy, load_run, restore_parameters, seed_parser};
use crate::command::figures::{self, grouped};
use crate::command::progress::ProgressLine;
use crate::modes::{Entrant, EntrantKind, GivenPolicy, RoundRobin};
use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use knack_data::run_folder::RunFolder;
use knack_play::paths;
use knack_run::league::ladder::RUNGS;
use std::sync::Arc;

const MOST_PLAYERS: usize = 64;

#[derive(Args)]
pub struct Arguments {
    /// Policy files, runs for their best policies, script for _manual_action(), or random
    #[arg(long, value_name = "PLAYER", num_args = 1..)]
    players: Vec<String>,
    /// Adds this run's easy, medium and hard policies, or with no ladder its best
    #[arg(long, value_name = "DIR")]
    run: Option<String>,
    /// Adds each snapshot of the run's pool, in place of those
    #[arg(long, requires = "run")]
    pool: bool,
    /// More players. The others then meet only these, and not each other
    #[arg(long, value_name = "PLAYER", num_args = 1..)]
    against: Vec<String>,
    /// For each pair of players, shared evenly among the teams
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(2..=1_000_000))]
    matches: u32,
    /// Seeds Godot's global generator
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = seed_parser())]
    seed: u64,
    /// Cuts a match after this many decisions of an agent with no max_episode_steps
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..))]
    episode_limit: u64,
    /// Plays with this much of training's noise, from 0 to 1 [default: each policy's own]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    action_noise: Option<f32>,
}

pub struct Tournament;

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Tournament> {
        ensure!(
            self.action_noise.is_none_or(|noise| (0.0..=1.0).contains(&noise)),
            "--action-noise must be from 0 to 1"
        );
        ensure!(
            self.players.len() + self.against.len() <= MOST_PLAYERS,
            "a tournament has at most {MOST_PLAYERS} players"
        );
        let mut entrants = Vec::new();
        if let Some(run) = self.run.as_deref().map(|run| RunFolder::new(paths::from_caller(run))) {
            restore_parameters(&run, context.session)?;
            entrants = self.of_run(&run)?;
        }
        for (is_yardstick, names) in [(false, &self.players), (true, &self.against)] {
            for name in names {
                ensure!(
                    entrants.iter().all(|it| it.name != *name),
                    "the player {name} is named twice"
                );
                entrants.push(Entrant { is_yardstick, ..self.named(name)? });
            }
        }
        ensure!(
            entrants.len() > 1,
            "a tournament needs two players or more; name them with --players, or give a --run"
        );
        context.session.set_mode(RoundRobin::new(
            entrants,
            self.matches,
            self.episode_limit,
            self.seed,
        ));
        godot::global::seed(self.seed as i64);
        Ok(Tournament)
    }

    fn named(&self, name: &str) -> Result<Entrant> {
        let folder = RunFolder::new(paths::from_caller(name));
        let kind = match name {
            "script" => EntrantKind::Script,
            "random" => EntrantKind::Random,
            _ if folder.path().is_dir() => {
                return Ok(self.entrant(name, load_run(&folder, RunFolder::best_policy)?));
            }
            _ if !paths::exists(name) && !name.contains('=') => {
                bail!(
                    "there is no player {name}; give a policy file, a run folder, script or random"
                )
            }
            _ => return Ok(self.entrant(name, vec![load_policy(name)?])),
        };
        Ok(Entrant { name: name.into(), kind, is_yardstick: false })
    }

    fn of_run(&self, run: &RunFolder) -> Result<Vec<Entrant>> {
        let best = load_run(run, RunFolder::best_policy)?;
        if self.pool {
            ensure!(
                !run.pool().is_empty(),
                "{} has no pool, since it was trained with no rival",
                run.path().display()
            );
            let snapshot = |steps| {
                let policies = load_run(&run.pooled(steps), RunFolder::best_policy)?;
                Ok(self.entrant(&format!("step {}", grouped(steps)), policies))
            };
            return run.pool().into_iter().map(snapshot).collect();
        }
        let mut entrants = Vec::new();
        for rung in RUNGS {
            let files =
                best.iter().map(|it| run.rung(&it.behavior, rung)).filter(|path| path.exists());
            let policies = files
                .map(|path| load_policy(&path.to_string_lossy()))
                .collect::<Result<Vec<_>>>()?;
            entrants.extend((!policies.is_empty()).then(|| self.entrant(rung, policies)));
        }
        let is_whole = best.iter().all(|it| run.rung(&it.behavior, RUNGS[2]).exists());
        entrants.extend((!is_whole).then(|| self.entrant("best", best)));
        Ok(entrants)
    }

    fn entrant(&self, name: &str, policies: Vec<GivenPolicy>) -> Entrant {
        let with_noise = |GivenPolicy { behavior, policy, .. }| {
            (
                behavior,
                self.action_noise.map_or(policy.clone(), |it| Arc::new(policy.with_noise(it))),
            )
        };
        let kind = EntrantKind::Policies(policies.into_iter().map(with_noise).collect());
        Entrant { name: name.into(), kind, is_yardstick: false }
    }
}

impl Job for Tournament {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let Some(mode) = context.session.mode_as::<RoundRobin>() else {
            return Ok(JobState::Waiting);
        };
        let Some(tournament) = &mode.tournament else { return Ok(JobState::Working(0)) };
        let (done, wanted) = tournament.progress();
        if done < wanted {
            line.show(|| format!("Playing: {} of {} matches", grouped(done), grouped(wanted)));
            return Ok(JobState::Working(mode.decisions));
        }
        let (mut lines, mut json) =
            (vec![tournament.in_words(mode.has_unlike_teams())], tournament.to_json());
        lines.extend(figures::parameters(context.session));
        json["parameters"] = figures::parameters_as_json(context.session);
        Ok(JobState::Done(Report { text: lines.join("\n"), json }))
    }

    fn cut_short(&mut self, context: JobContext) -> Result<Report> {
        let progress = context
            .session
            .mode_as::<RoundRobin>()
            .and_then(|it| Some(it.tournament.as_ref()?.progress()));
        let (done, wanted) = progress.unwrap_or_default();
        bail!("the scene quit after {done} of {wanted} matches")
    }
}
