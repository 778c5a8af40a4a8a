//! The command line after `-- --knack`.

use crate::director::{Evaluating, GivenPolicy};
use crate::paths;
use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, value_parser};
use knack_core::config::{self, Config};
use knack_core::policy::{self, Policy};
use knack_core::run::RunFolder;
use knack_core::settings::{DEFINITIONS, Settings};
use knack_learn::run::RunOptions;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const LAUNCH_HELP: &str = "SCENE is a res:// path. --project DIR names the Godot project that has it; the default is \
Knack's examples. Other relative paths start at the current folder.";

#[derive(Parser)]
#[command(name = "knack", bin_name = "knack", version)]
pub enum Command {
    /// Train the scene's agents
    #[command(override_usage = "knack train SCENE [--project DIR] [OPTIONS]", after_help = settings_help())]
    Train(Train),
    /// Score a policy on fresh episodes, taking its likeliest actions
    #[command(override_usage = "knack eval SCENE [--project DIR] [OPTIONS]", after_help = LAUNCH_HELP)]
    Eval(Eval),
    /// Play the scene with the given policies until it is closed
    #[command(override_usage = "knack play SCENE [--project DIR] [OPTIONS]", after_help = LAUNCH_HELP)]
    Play(Policies),
}

#[derive(Args)]
pub struct Train {
    /// The folder for policies, checkpoints and logs [default: a new runs/SCENE_NAME]
    #[arg(long, value_name = "DIR")]
    run: Option<String>,
    /// The run's total of decisions, also on resume; 0 never stops
    #[arg(long, value_name = "N")]
    steps: Option<String>,
    /// Seeds the learner, its actions and Godot's global generator [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// A TOML file of settings, which win over the scene's
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
    /// One setting, which wins over the file's; BEHAVIOR.KEY=VALUE sets it for one behavior
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Go on from the run's checkpoint, with its settings
    #[arg(long)]
    resume: bool,
    /// Never wait for the learner, and drop what it has no time for; not repeatable
    #[arg(long)]
    live: bool,
    /// End with one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Policies {
    /// Use the best policies of this run
    #[arg(long, value_name = "DIR", conflicts_with = "policy")]
    run: Option<String>,
    /// Use this policy; with neither option, each agent plays its trained_policy
    #[arg(long, value_name = "[BEHAVIOR=]FILE", num_args = 1..)]
    policy: Vec<String>,
}

#[derive(Args)]
pub struct Eval {
    #[command(flatten)]
    policies: Policies,
    /// How many episodes to count, shared evenly among the agents
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000_000))]
    episodes: u32,
    /// Seeds Godot's global generator
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(i64).range(0..=config::MAX_SEED))]
    pub seed: i64,
    /// Cuts the episodes of agents with no max_episode_steps after this many decisions
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..))]
    episode_limit: u64,
    /// End with one line of JSON
    #[arg(long)]
    pub json: bool,
}

fn settings_help() -> String {
    let mut help = format!("{LAUNCH_HELP}\n\nSettings and their defaults:\n");
    for (definition, default) in DEFINITIONS.iter().zip(Settings::default().to_table().values()) {
        let _ = write!(help, "  {} = {default}\n     {}\n", definition.name, definition.help);
    }
    help
}

impl Train {
    pub fn options(&self, interrupted: Arc<AtomicBool>) -> Result<RunOptions> {
        let mut config = match &self.config {
            Some(path) => Config::parse(&paths::read(path, config::MAX_BYTES)?)
                .with_context(|| path.clone())?,
            None => Config::default(),
        };
        let mut overrides = Config::default();
        for assignment in &self.set {
            overrides.assign(assignment).with_context(|| format!("--set {assignment}"))?;
        }
        config.merge(overrides);
        let mut flags = Config::default();
        for (name, value) in [("steps", &self.steps), ("seed", &self.seed)] {
            if let Some(value) = value {
                flags.set_key(name, &value.as_str().into()).with_context(|| format!("--{name}"))?;
            }
        }
        config.merge(flags);
        let folder = match &self.run {
            Some(path) => RunFolder::new(paths::from_caller(path)),
            None => RunFolder::numbered(
                &paths::from_caller("runs").join(paths::scene_name()),
                self.resume,
            ),
        };
        Ok(RunOptions { folder, resume: self.resume, lockstep: !self.live, config, interrupted })
    }
}

impl Eval {
    pub fn evaluating(&self) -> Result<Evaluating> {
        self.policies.evaluating(self.episodes as usize, self.episode_limit)
    }
}

impl Policies {
    pub fn is_empty(&self) -> bool {
        self.run.is_none() && self.policy.is_empty()
    }

    pub fn evaluating(&self, episodes: usize, episode_limit: u64) -> Result<Evaluating> {
        let mut given = Vec::new();
        if let Some(run) = &self.run {
            let folder = RunFolder::new(paths::from_caller(run));
            for path in folder.best_policies() {
                let policy = load(&path.to_string_lossy(), None)?;
                // A copy that someone keeps beside it is not part of the run.
                if path == folder.best_policy(&policy.behavior) {
                    given.push(policy);
                }
            }
            ensure!(
                !given.is_empty(),
                "there is no BEHAVIOR.best.knack in {}",
                folder.path().display()
            );
        }
        for argument in &self.policy {
            given.push(match argument.split_once('=') {
                Some((behavior, path)) if !paths::exists(argument) => load(path, Some(behavior))?,
                _ => load(argument, None)?,
            });
        }
        Ok(Evaluating::new(episodes, episode_limit, given, self.run.is_some()))
    }
}

fn load(path: &str, behavior: Option<&str>) -> Result<GivenPolicy> {
    let source = format!("policy {path}");
    let policy = Policy::from_bytes(&paths::read(path, policy::FORMAT.max_bytes)?)
        .with_context(|| source.clone())?;
    let (is_named, behavior) =
        (behavior.is_some(), behavior.unwrap_or(&policy.behavior.name).to_owned());
    Ok(GivenPolicy { policy: Arc::new(policy), source, behavior, is_named })
}
