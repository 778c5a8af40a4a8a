//! `audit`: plays the scene in one way after another, and has the episodes examined.

mod behavior;

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Changes, Policies};
use crate::modes::{AuditPlayer, Evaluation, GivenPolicy, Summary, Training};
use crate::recording::{EpisodeLog, LoggedEpisode};
use anyhow::{Result, bail, ensure};
use behavior::AuditedBehavior;
use clap::{Args, value_parser};
use knack_data::audit::{AuditPlay, Script};
use knack_data::clip::MAX_STEPS;
use knack_data::config::Config;
use knack_data::library::{Library, LibraryFolder};
use knack_data::run_folder::RunFolder;
use knack_play::paths;
use knack_run::run::{Scoring, StopReason};
use knack_run::workflows::audit::{AuditReport, PLAY_ORDER, optimisation_config};
use std::collections::{BTreeMap, VecDeque};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    policies: Policies,
    /// Leave trained play out, even if the agents have a trained_policy
    #[arg(long, conflicts_with_all = ["run", "policy"])]
    untrained: bool,
    /// Also examine the whole episodes that a person recorded into this library
    #[arg(long, value_name = "DIR")]
    demonstrations: Option<String>,
    /// Episodes for each way of playing, rounded up so that all agents play as many
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(5..=10_000))]
    episodes: u32,
    /// Cuts episodes after this many decisions
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=MAX_STEPS as u64))]
    episode_limit: u64,
    /// Decisions for the short optimisation; 0 leaves it out [default: 40000, or 4000 off-policy]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(0..=10_000_000))]
    steps: Option<u64>,
    /// The folder for the report and the clips [default: user://knack/audits/SCENE_NAME]
    #[arg(long, value_name = "DIR")]
    output: Option<String>,
    /// Keep no clips of the findings
    #[arg(long)]
    no_pictures: bool,
    #[command(flatten)]
    changes: Changes,
}

pub struct Audit {
    arguments: Arguments,
    config: Config,
    given: Vec<GivenPolicy>,
    output: LibraryFolder,
    playing: Option<AuditPlay>,
    to_play: VecDeque<AuditPlay>,
    behaviors: BTreeMap<String, AuditedBehavior>,
    optimised: Vec<GivenPolicy>,
    /// Decisions of the plays before this one.
    earlier_decisions: u64,
    notes: Vec<String>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Audit> {
        let default = format!("user://knack/audits/{}", paths::scene_name());
        let output = paths::from_caller(self.output.as_ref().unwrap_or(&default));
        if let Some(path) = &self.demonstrations {
            ensure!(
                paths::from_caller(path).is_dir(),
                "--demonstrations: there is no folder {path}"
            );
        }
        knack_infer::files::create_ignored_folder(&output)?;
        let config = self.changes.config(&[])?;
        godot::global::seed(config.seed.unwrap_or(0) as i64);
        context.session.parameters.ask_for(config.parameters.clone());
        let mut log = EpisodeLog::new(!self.no_pictures);
        log.censuses = Some(BTreeMap::new());
        context.recording.keep_log(log);
        Ok(Audit {
            config,
            given: self.policies.load(context.session)?,
            arguments: self,
            output: LibraryFolder::new(output),
            playing: None,
            to_play: PLAY_ORDER.into(),
            behaviors: BTreeMap::new(),
            optimised: Vec::new(),
            earlier_decisions: 0,
            notes: Vec::new(),
        })
    }
}

impl Audit {
    fn run_folder(&self) -> RunFolder {
        RunFolder::new(self.output.path().join(format!("optimising-{}", std::process::id())))
    }

    /// False if there is nothing to play that way.
    fn begin(&mut self, context: JobContext, play: AuditPlay) -> Result<bool> {
        let (script, policies) = match play {
            AuditPlay::Random | AuditPlay::Idle => (Some(Script::Random), Vec::new()),
            AuditPlay::Wandering => (Some(Script::Wandering), Vec::new()),
            AuditPlay::Trained if self.arguments.untrained => return Ok(false),
            AuditPlay::Trained if self.given.is_empty() => (None, self.own_policies()),
            AuditPlay::Trained => (None, self.given.clone()),
            AuditPlay::Exploring => return self.begin_optimising(context),
            AuditPlay::Optimised | AuditPlay::Demonstrated => {
                (None, std::mem::take(&mut self.optimised))
            }
        };
        if script.is_none() && policies.is_empty() {
            return Ok(false);
        }
        let mut audit = AuditPlayer::new(play.name(), self.config.seed.unwrap_or(0), script);
        for (name, audited) in self.behaviors.iter().filter(|_| play == AuditPlay::Idle) {
            let idling = context.recording.with_log(|log| log.idling(&audited.behavior));
            idling.into_iter().for_each(|script| audit.set_script(name.clone(), script));
        }
        let agents = context.session.roster.commanded_agents().len().max(1);
        let episodes = (self.arguments.episodes as usize).next_multiple_of(agents);
        let mut evaluation = Evaluation::new(episodes, self.arguments.episode_limit, policies);
        evaluation.audit = Some(audit);
        context.session.set_mode(evaluation);
        Ok(true)
    }

    /// The agents' `trained_policy`, if every behaviour has one that still fits.
    fn own_policies(&mut self) -> Vec<GivenPolicy> {
        let policies: Result<Option<Vec<_>>> =
            self.behaviors.values().map(AuditedBehavior::own_policy).collect();
        let left_out = |error| self.notes.push(format!("Trained play was left out: {error:#}."));
        policies.map_err(left_out).ok().flatten().unwrap_or_default()
    }

    fn begin_optimising(&mut self, context: JobContext) -> Result<bool> {
        let is_off_policy = self.behaviors.values().any(AuditedBehavior::is_off_policy);
        let Some(config) = optimisation_config(&self.config, self.arguments.steps, is_off_policy)?
        else {
            return Ok(false);
        };
        let options = context.run_options(self.run_folder(), false, config);
        context.runs.start(context.session, options, |run| run.scoring = Scoring::Never)?;
        Ok(true)
    }

    /// Whether the present play is over, and its decisions.
    fn progress(&self, context: JobContext) -> (bool, u64) {
        let session = context.session;
        match self.playing {
            Some(AuditPlay::Exploring) => {
                session.mode_as::<Training>().map_or((true, 0), |it| (false, it.run.steps()))
            }
            Some(_) if let Some(it) = session.mode_as::<Evaluation>() => {
                (it.tally.is_complete(), it.decisions)
            }
            _ => (!session.roster.commanded_agents().is_empty(), 0),
        }
    }

    fn report(&mut self, context: JobContext) -> Result<Report> {
        let mut episodes =
            context.recording.with_log(|it| std::mem::take(&mut it.episodes)).unwrap_or_default();
        let censuses =
            context.recording.with_log(|it| it.censuses.take()).flatten().unwrap_or_default();
        let mut report = AuditReport::new(self.output.clone(), std::mem::take(&mut self.notes));
        let has_several = self.behaviors.len() > 1;
        for (name, AuditedBehavior { behavior, evidence, .. }) in &mut self.behaviors {
            let is_own =
                |logged: &mut LoggedEpisode| logged.attempt.clip.info.behavior.name == *name;
            let (attempts, stages): (Vec<_>, Vec<_>) = episodes
                .extract_if(.., is_own)
                .map(|logged| (logged.attempt, logged.stage))
                .unzip();
            (evidence.attempts, evidence.has_rivals) = (attempts, has_several);
            let own = censuses.values().filter(|(behavior, _)| behavior == name);
            evidence.censuses = own.map(|(_, census)| census.clone()).collect();
            if let Some(path) = &self.arguments.demonstrations {
                let library = Library::open(LibraryFolder::new(paths::from_caller(path)));
                report.add_demonstrations(evidence, behavior, &library, path)?;
            }
            report.add_behavior(name, evidence, &stages)?;
        }
        let (text, json) = report.finish(knack_play::engine::current_scene_file())?;
        Ok(Report { text, json })
    }
}

impl Job for Audit {
    fn after_step(&mut self, context: JobContext) -> Result<()> {
        match self.playing {
            Some(AuditPlay::Random) => {
                behavior::gather(context.session, &mut self.behaviors, &self.config)
            }
            _ => Ok(()),
        }
    }

    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let (is_over, decisions) = self.progress(context);
        if !is_over {
            return Ok(JobState::Working(self.earlier_decisions + decisions));
        }
        self.earlier_decisions += decisions;
        if self.playing == Some(AuditPlay::Random) {
            ensure!(!self.behaviors.is_empty(), "no agent outlived its first decision");
            let names: Vec<_> = self.behaviors.keys().map(String::as_str).collect();
            self.config.check_behaviors(&names)?;
        }
        self.playing = None;
        while let Some(play) = self.to_play.pop_front() {
            if self.begin(context, play)? {
                self.playing = Some(play);
                break;
            }
        }
        context.recording.with_log(|log| log.set_play(self.playing));
        let Some(play) = self.playing else { return self.report(context).map(JobState::Done) };
        line.show_when_changed(match play {
            AuditPlay::Exploring => "Optimising against the reward".into(),
            play => format!("Playing: {}", play.name()),
        });
        context.session.roster.agents().iter().for_each(|agent| agent.start_afresh());
        Ok(JobState::Working(self.earlier_decisions))
    }

    fn training_stopped(
        &mut self,
        _context: JobContext,
        summary: &Summary,
    ) -> Result<Option<Report>> {
        if summary.reason == StopReason::Requested {
            bail!("the scene quit before the audit was done");
        }
        let given = summary.statuses.iter().map(|status| GivenPolicy {
            policy: status.policy.clone(),
            source: "the optimised policy".into(),
            behavior: status.policy.behavior.name.clone(),
            is_named: true,
            is_from_run: true,
        });
        self.optimised = given.collect();
        Ok(None)
    }

    fn clean_up(&mut self, context: JobContext) {
        // After a fault the run may still be saving into the folder.
        context.runs.finish(context.session);
        let _ = std::fs::remove_dir_all(self.run_folder().path());
    }
}
