//! Options that several commands share.

use crate::judge::JudgeScript;
use crate::modes::GivenPolicy;
use crate::recording::{ClipRecording, ClipRequest};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, value_parser};
use knack_data::clip::MAX_STEPS;
use knack_data::config::{self, Config};
use knack_data::library::{Library, LibraryFolder};
use knack_data::preferences::judges::Temper;
use knack_data::run_folder::RunFolder;
use knack_infer::names;
use knack_infer::policy::{self, Policy};
use knack_play::agent::Agent;
use knack_play::paths;
use knack_play::session::Session;
use knack_taste::model::{self, Taste};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Args)]
pub struct Changes {
    /// Seeds everything random, Godot's global generator included [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// A TOML file of settings, which win over the scene's
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
    /// One setting, which wins over the file's; BEHAVIOR.KEY=VALUE sets it for one behavior
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Changes {
    /// For another process, without the seed.
    pub fn options(&self) -> impl Iterator<Item = String> {
        let config = self.config.iter().map(|path| format!("--config={}", paths::as_typed(path)));
        config.chain(self.set.iter().map(|assignment| format!("--set={assignment}")))
    }

    /// `flags` are a command's own options that stand for settings.
    pub fn config(&self, flags: &[(&str, &Option<String>)]) -> Result<Config> {
        let mut config = match &self.config {
            Some(path) => Config::parse(&paths::read(path, config::MAX_BYTES)?)
                .with_context(|| path.clone())?,
            None => Config::default(),
        };
        let mut assigned = Config::default();
        for assignment in &self.set {
            assigned.assign(assignment).with_context(|| format!("--set {assignment}"))?;
        }
        config.merge(assigned);
        let mut flagged = Config::default();
        for (name, value) in [flags, &[("seed", &self.seed)]].concat() {
            if let Some(value) = value {
                flagged
                    .set_key(name, &value.as_str().into())
                    .with_context(|| format!("--{name}"))?;
            }
        }
        config.merge(flagged);
        Ok(config)
    }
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

impl Policies {
    pub fn folder(&self) -> Option<RunFolder> {
        self.run.as_deref().map(|run| RunFolder::new(paths::from_caller(run)))
    }

    /// A run's policies come with the game parameters that it was given.
    pub fn load(&self, session: &Session) -> Result<Vec<GivenPolicy>> {
        self.restore_parameters(session)?;
        self.load_with(RunFolder::best_policy)
    }

    pub fn restore_parameters(&self, session: &Session) -> Result<()> {
        self.folder().map_or(Ok(()), |folder| restore_parameters(&folder, session))
    }

    /// `file` chooses among a run's policies of one behaviour.
    pub fn load_with(&self, file: fn(&RunFolder, &str) -> PathBuf) -> Result<Vec<GivenPolicy>> {
        let mut given = self.folder().map_or(Ok(Vec::new()), |folder| load_run(&folder, file))?;
        for argument in &self.policy {
            given.push(load_policy(argument)?);
        }
        Ok(given)
    }
}

/// `file` chooses among the run's policies of one behaviour.
pub fn load_run(
    folder: &RunFolder,
    file: fn(&RunFolder, &str) -> PathBuf,
) -> Result<Vec<GivenPolicy>> {
    let mut given = Vec::new();
    for path in folder.best_policies() {
        let policy = load_policy(&path.to_string_lossy())?;
        // A copy that someone keeps beside it is not part of the run.
        if path == folder.best_policy(&policy.behavior) {
            let chosen = file(folder, &policy.behavior);
            let policy =
                if chosen == path { policy } else { load_policy(&chosen.to_string_lossy())? };
            given.push(GivenPolicy { is_from_run: true, ..policy });
        }
    }
    ensure!(!given.is_empty(), "there is no BEHAVIOR.best.knack in {}", folder.path().display());
    Ok(given)
}

/// Those that the run was given. A snapshot's folder may have no settings.
pub fn restore_parameters(folder: &RunFolder, session: &Session) -> Result<()> {
    if folder.config().exists() {
        session.parameters.restore(&folder.read_config()?.parameters);
    }
    Ok(())
}

/// Takes `FILE` or `BEHAVIOR=FILE`.
pub fn load_policy(argument: &str) -> Result<GivenPolicy> {
    let (behavior, path) = match argument.split_once('=') {
        Some((behavior, path)) if !paths::exists(argument) => (Some(behavior), path),
        _ => (None, argument),
    };
    let source = format!("policy {path}");
    let policy = Policy::from_bytes(&paths::read(path, policy::FORMAT.max_bytes)?)
        .with_context(|| source.clone())?;
    let (is_named, behavior) =
        (behavior.is_some(), behavior.unwrap_or(&policy.behavior.name).to_owned());
    Ok(GivenPolicy { policy: Arc::new(policy), source, behavior, is_named, is_from_run: false })
}

pub fn load_reward_model(path: &str) -> Result<Taste> {
    Taste::from_bytes(&paths::read(path, model::FORMAT.max_bytes)?)
        .with_context(|| format!("reward model {path}"))
}

pub fn library_folder(path: &str) -> LibraryFolder {
    if path.starts_with("res://") {
        paths::library(&paths::as_typed(path))
    } else {
        LibraryFolder::new(paths::from_caller(path))
    }
}

#[derive(Args)]
pub struct LibraryOption {
    /// The folder of clips and labels [default: the recorder's, or res://knack_library]
    #[arg(long, value_name = "DIR")]
    pub library: Option<String>,
}

impl LibraryOption {
    fn given(&self) -> Option<LibraryFolder> {
        self.library.as_deref().map(library_folder)
    }

    /// Only once the scene is in the tree.
    pub fn open(&self, recording: &ClipRecording) -> Library {
        Library::open(self.given().unwrap_or_else(|| recording.scene_library()))
    }
}

#[derive(Args)]
pub struct Clips {
    #[command(flatten)]
    pub library: LibraryOption,
    /// Decisions in each clip [default: the recorder's, or two seconds]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_STEPS as i64))]
    clip_steps: Option<u32>,
    /// Keep the transitions alone, for cloning or a scripted judge; nobody can watch such clips
    #[arg(long)]
    no_pictures: bool,
}

impl Clips {
    pub fn request(&self, clips: Option<usize>, seed: u64) -> ClipRequest {
        ClipRequest {
            library: self.library.given(),
            clip_steps: self.clip_steps.map(|steps| steps as usize),
            behavior: None,
            has_footage: !self.no_pictures,
            clips,
            agents: usize::MAX,
            seed,
        }
    }
}

#[derive(Args)]
pub struct Judging {
    /// A script that extends KnackJudge, to answer in place of a person
    #[arg(long, value_name = "SCRIPT")]
    judge: Option<String>,
    /// How a judge with _score_step() turns scores into verdicts
    #[arg(long, default_value = "perfect", value_parser = Temper::NAMED.map(|(name, _)| name))]
    temper: String,
}

impl Judging {
    pub fn load(&self, seed: u64) -> Result<Option<JudgeScript>> {
        let load = |path: &String| {
            JudgeScript::new(&paths::as_typed(path), Temper::parse(&self.temper)?, seed)
                .with_context(|| format!("judge {path}"))
        };
        self.judge.as_ref().map(load).transpose()
    }
}

/// The behaviour that a command is about: the named one, or the scene's only one. Also gives an
/// agent of it. `None` until the scene has agents.
pub fn scene_behavior(
    session: &Session,
    name: Option<&str>,
) -> Result<Option<(String, Rc<Agent>)>> {
    let mut known: BTreeMap<_, _> = session
        .roster
        .commanded_agents()
        .into_iter()
        .rev()
        .map(|agent| (agent.config().behavior.to_string(), agent))
        .collect();
    match name {
        _ if known.is_empty() => Ok(None),
        Some(name) => known
            .remove_entry(name)
            .map(Some)
            .ok_or_else(|| names::unknown("behavior", name, known.keys().map(String::as_str))),
        None if known.len() == 1 => Ok(known.pop_first()),
        None => bail!("the scene has the behaviors {:?}; choose one with --behavior", known.keys()),
    }
}

#[derive(Args)]
pub struct Baseline {
    /// The policy to start from, which is never changed [default: the agent's trained_policy]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<String>,
    /// Which behavior, if there are several
    #[arg(long, value_name = "NAME")]
    pub behavior: Option<String>,
}

impl Baseline {
    pub fn load(&self, agent: Option<&Agent>) -> Result<Arc<Policy>> {
        if let Some(path) = &self.policy {
            return Ok(load_policy(path)?.policy);
        }
        let advice = "there is no policy to start from; train or clone one first, then pass --policy or set the agent's trained_policy";
        let (agent, resource) =
            agent.and_then(|agent| Some((agent, agent.config().policy?))).context(advice)?;
        let policy = resource.bind().policy();
        let policy = policy.map_err(|problem| anyhow!("{}: trained_policy: {problem}", agent.path));
        policy.map(knack_play::takeover::with_spread)
    }
}

/// Where `--output` points, if a file can be made there.
pub fn new_file(output: &str) -> Result<PathBuf> {
    let path = paths::from_caller(output);
    ensure!(!path.exists(), "{} exists already; choose another --output", path.display());
    ensure!(
        path.parent().is_some_and(|folder| folder.is_dir()),
        "the folder of {} does not exist",
        path.display()
    );
    Ok(path)
}

pub fn run_folder(given: Option<&str>, default_name: &str, resume: bool) -> RunFolder {
    match given {
        Some(path) => RunFolder::new(paths::from_caller(path)),
        None => RunFolder::numbered(&paths::from_caller("runs").join(default_name), resume),
    }
}

pub fn seed_parser() -> clap::builder::RangedU64ValueParser<u64> {
    value_parser!(u64).range(0..=config::MAX_SEED as u64)
}

pub fn skill_parser(text: &str) -> Result<f32, &'static str> {
    share(text).ok_or("a skill is from 0 to 1")
}

pub fn style_parser(text: &str) -> Result<f32, &'static str> {
    share(text).ok_or("a style is from 0 to 1")
}

fn share(text: &str) -> Option<f32> {
    text.trim().parse().ok().filter(|share| (0.0..=1.0).contains(share))
}
