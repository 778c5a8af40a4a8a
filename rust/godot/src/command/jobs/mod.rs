//! The commands, one to a file.

mod audit;
mod compare;
mod convert;
mod eval;
mod imitate;
mod label;
mod label_collector;
mod play;
mod probe;
mod record;
mod serve;
mod sweep;
mod tournament;
mod train;
mod trials;
mod tune;
mod work;
mod workers;

pub use work::tell_of_failure;

use crate::modes::Summary;
use crate::recording::ClipRecording;
use crate::runs::Runs;
use crate::tiler::Tilers;
use anyhow::{Context, Result, bail};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use knack_data::config::Config;
use knack_data::parameters::assignment;
use knack_data::run_folder::RunFolder;
use knack_data::settings::{DEFINITIONS, Settings};
use knack_play::session::Session;
use knack_run::run::RunOptions;
use serde_json::{Value, json};
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const LAUNCH_HELP: &str = "SCENE is a res:// path. Other relative paths start at the current folder. A launcher in the addon \
runs its own project. With scripts/knack, --project DIR names the project; the default is Knack's examples.";

#[derive(Parser)]
#[command(name = "knack", bin_name = "knack", version)]
pub struct CommandLine {
    #[command(subcommand)]
    command: Subcommands,
    /// A game parameter: a number, LOW..HIGH to draw it for each episode, or curriculum:EASY..HARD
    #[arg(long, global = true, value_name = "NAME=VALUE", display_order = 99)]
    param: Vec<String>,
    /// Have a renderer even with no window. Knack does this by itself for the cameras that it finds
    #[arg(long, global = true, display_order = 99)]
    pub render: bool,
    /// End with one line of JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
enum Subcommands {
    /// Train the scene's agents
    #[command(after_help = settings_help())]
    Train(train::Arguments),
    /// Score a policy on fresh episodes, played as a game plays it
    Eval(eval::Arguments),
    /// Let policies play each other on the scene's teams, and give their table
    Tournament(tournament::Arguments),
    /// Train several seeds or settings, and score each with an interval
    Sweep(sweep::Arguments),
    /// Look for flaws in the reward before training: idle, random and trained play, and a short optimisation
    Audit(audit::Arguments),
    /// Play the scene with the given policies until it is closed
    Play(play::Arguments),
    /// Record clips of the scene's agents into a library
    Record(record::Arguments),
    /// Teach a policy a taste: record, ask for labels, fit a reward model, fine-tune, repeat
    Tune(tune::Arguments),
    /// Let a script or a model label a library's clips
    Label(label::Arguments),
    /// Fit a reward model, and show its accuracy and the clips that it likes, dislikes and doubts
    Probe(probe::Arguments),
    /// Compare two policies blind, and give the win rate of the second
    Compare(compare::Arguments),
    /// Move a policy towards the winners of the labels, and check that it keeps its task
    Dpo(imitate::DpoArguments),
    /// Make a policy that copies recorded play
    Clone(imitate::CloneArguments),
    /// Write a policy as an ONNX model, in the layout of Godot RL Agents
    Export(convert::ExportArguments),
    /// Read an ONNX model, or a file of demonstrations, of Godot RL Agents
    Import(convert::ImportArguments),
    /// Let godot-rl, or another trainer that speaks its protocol, drive the scene
    Serve(serve::Arguments),
    #[command(hide = true)]
    Work(work::Arguments),
}

/// What a command has to say at its end.
pub struct Report {
    pub text: String,
    pub json: Value,
}

impl Report {
    fn empty() -> Self {
        Self { text: String::new(), json: json!({}) }
    }
}

pub enum JobState {
    /// With a number that changes whenever the command gets on.
    Working(u64),
    /// For something that may take any time.
    Waiting,
    Done(Report),
    /// It has a report, and that says why it failed.
    Failed(Report),
}

/// What a job works with.
#[derive(Clone, Copy)]
pub struct JobContext<'a> {
    pub session: &'a Session,
    pub runs: &'a Runs,
    pub recording: &'a ClipRecording,
    pub tilers: &'a Tilers,
    /// Set by Ctrl-C.
    pub interrupted: &'a Arc<AtomicBool>,
}

impl JobContext<'_> {
    /// For a run in lockstep, which Ctrl-C stops.
    fn run_options(&self, folder: RunFolder, resume: bool, config: Config) -> RunOptions {
        RunOptions { folder, resume, lockstep: true, config, interrupted: self.interrupted.clone() }
    }
}

pub trait Job {
    /// Called before each physics tick.
    fn tick(&mut self, context: JobContext, line: &mut super::ProgressLine) -> Result<JobState>;

    /// Called once the agents have acted, before those that died in doing so are freed.
    fn after_step(&mut self, _context: JobContext) -> Result<()> {
        Ok(())
    }

    /// The run that it started has stopped and is saved.
    fn training_stopped(
        &mut self,
        _context: JobContext,
        _summary: &Summary,
    ) -> Result<Option<Report>> {
        Ok(None)
    }

    /// The game quit, or Ctrl-C was pressed, before the job was done.
    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        bail!("the scene quit before the command was done")
    }

    /// The job is over, in whatever way.
    fn clean_up(&mut self, _context: JobContext) {}
}

impl CommandLine {
    pub fn read(arguments: &[String]) -> Result<Self, clap::Error> {
        let command = Self::command().mut_subcommands(|command| {
            let usage = format!("knack {} SCENE [OPTIONS]", command.get_name());
            let more = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            command.override_usage(usage).after_help(format!("{LAUNCH_HELP}\n{more}"))
        });
        Self::from_arg_matches(&command.try_get_matches_from(arguments)?)
    }

    pub fn start(self, context: JobContext) -> Result<Box<dyn Job>> {
        let read = |text: &String| assignment(text).with_context(|| format!("--param {text:.80}"));
        context.session.parameters.ask_for(self.param.iter().map(read).collect::<Result<_>>()?);
        Ok(match self.command {
            Subcommands::Train(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Eval(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Tournament(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Sweep(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Audit(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Play(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Record(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Tune(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Label(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Probe(arguments) => Box::new(arguments),
            Subcommands::Compare(arguments) => Box::new(arguments.start()?),
            Subcommands::Dpo(arguments) => Box::new(arguments.start()),
            Subcommands::Clone(arguments) => Box::new(arguments),
            Subcommands::Work(arguments) => Box::new(arguments.start(context)?),
            Subcommands::Export(arguments) => Box::new(arguments),
            Subcommands::Import(arguments) => Box::new(arguments),
            Subcommands::Serve(arguments) => Box::new(arguments.start()),
        })
    }
}

fn settings_help() -> String {
    let mut help = String::from("\nSettings and their defaults:\n");
    for (definition, default) in DEFINITIONS.iter().zip(Settings::default().to_table().values()) {
        let _ = write!(help, "  {} = {default}\n     {}\n", definition.name, definition.help);
    }
    help
}
