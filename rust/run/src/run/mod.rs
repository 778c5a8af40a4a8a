//! A training run as the simulation sees it: transitions go in, policies come out.

mod adding;
mod defaults;
mod ending;
mod handle;
mod memory_limits;
mod rivals;
mod rollback;
mod warm_start;

pub use defaults::{TEACHING_STEPS, teaching_steps};
pub use handle::LearnerHandle;
pub use rivals::SelfPlay;
pub use rollback::roll_back;
pub use warm_start::WarmStart;

use crate::threads::{BackgroundThread, Signals};
use crate::writer::{WriteJob, write_all};
use anyhow::{Context, Result, bail, ensure};
use crossbeam_channel::{Sender, bounded};
use ending::Stage;
use knack_data::config::Config;
use knack_data::parameters::Parameters;
use knack_data::rollout::Transition;
use knack_data::run_folder::{RunFolder, metrics::MetricsLog};
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::files;
use knack_infer::policy::{Arrangement, Batch, Behavior};
use knack_infer::random::generator;
use knack_learn::algorithms::explore;
use knack_learn::checkpoint;
use knack_learn::curriculum::Curriculum;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

#[derive(Clone)]
pub struct RunOptions {
    pub folder: RunFolder,
    pub resume: bool,
    /// Whether the simulation waits for the learner, which makes a run repeatable. Otherwise it
    /// never waits, and drops the rollouts that the learner has no time for.
    pub lockstep: bool,
    /// Wins over the scene's settings, and over those of a resumed run.
    pub config: Config,
    /// Set from anywhere, such as a signal handler, to stop and save.
    pub interrupted: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    Steps,
    Target,
    /// The policy seems to game the reward model, and `stop_on_gaming` is on.
    Gaming,
    /// The labels show no taste to train on.
    NoPattern,
    Requested,
    Failed,
}

impl StopReason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Steps => "steps",
            Self::Target => "target",
            Self::Gaming => "gaming",
            Self::NoPattern => "no_pattern",
            Self::Requested => "stopped",
            Self::Failed => "error",
        }
    }
}

/// When a run scores its policies as a game would play them.
#[derive(Clone, Copy, PartialEq)]
pub enum Scoring {
    Never,
    DuringTraining,
    /// After it too, which holds the game up.
    AlsoAfter,
}

pub struct Run {
    pub scoring: Scoring,
    /// Whether its owner gives the learners their reward models as it goes, and stops it. At its
    /// step limit it then only takes no more steps.
    pub is_teaching: bool,
    /// The machine's memory, where it is known.
    pub memory_bytes: Option<u64>,
    /// By behaviour, until it is added: what the values of its sensors mean.
    pub arrangements: HashMap<String, BTreeMap<String, Arrangement>>,
    /// The behaviours whose agents are on teams.
    pub on_teams: BTreeSet<String>,
    pub self_play: SelfPlay,
    /// Of the game, this one included.
    copies: u64,
    cores: isize,
    options: RunOptions,
    seed: u64,
    /// The settings of every behaviour so far, as `config.toml` has them.
    resolved: Config,
    /// The steps in each behaviour's checkpoint.
    resumed_at: HashMap<String, u64>,
    resumed_curricula: HashMap<String, Curriculum>,
    resumed_behaviors: HashMap<String, Behavior>,
    warm_starts: HashMap<String, WarmStart>,
    steps: u64,
    stop_reason: Option<StopReason>,
    stage: Stage,
    /// What the learners ended with.
    result: Result<()>,
    signals: Arc<Signals>,
    // Dropped in this order, each ending the next.
    learners: Vec<LearnerHandle>,
    jobs: Option<Sender<WriteJob>>,
    writer: Option<BackgroundThread<()>>,
    lock: Arc<File>,
}

impl Run {
    pub fn open(options: RunOptions) -> Result<Self> {
        let folder = &options.folder;
        let path = folder.path().display();
        ensure!(
            !options.resume || !folder.checkpoints().is_empty(),
            "there is no checkpoint to resume in {path}"
        );
        let lock = folder.lock()?;
        ensure!(
            options.resume || !folder.holds_run(),
            "{path} holds a run already; resume it, or choose another folder"
        );

        // An order that an earlier run left unread is not for this one.
        folder.take_control();
        files::remove_leftovers(folder.path(), Duration::ZERO);
        let mut resolved = if options.resume { folder.read_config()? } else { Config::default() };
        let seed = options.config.seed.or(resolved.seed).unwrap_or(0);
        resolved.seed = Some(seed);
        resolved.parameters.extend(options.config.parameters.clone());
        let (mut resumed_at, mut resumed_curricula) = (HashMap::new(), HashMap::new());
        let mut resumed_behaviors = HashMap::new();
        for path in folder.checkpoints() {
            let bytes = files::read(&path, checkpoint::FORMAT.max_bytes)?;
            let (behavior, counters, curriculum) = checkpoint::peek(&bytes)
                .with_context(|| format!("cannot resume from {}", path.display()))?;
            // A copy that someone keeps beside it is not part of the run.
            if path == folder.checkpoint(&behavior.name) {
                resumed_curricula.insert(behavior.name.clone(), curriculum);
                resumed_at.insert(behavior.name.clone(), counters.steps);
                resumed_behaviors.insert(behavior.name.clone(), behavior);
            }
        }
        let cores = std::thread::available_parallelism().map_or(1, |count| count.get() as isize);
        let steps = resumed_at.values().sum();
        Ok(Self {
            self_play: SelfPlay::new(generator(seed, &format!("matches from {steps}"))),
            scoring: Scoring::DuringTraining,
            is_teaching: false,
            memory_bytes: None,
            copies: 1,
            cores,
            arrangements: HashMap::new(),
            on_teams: BTreeSet::new(),
            options,
            seed,
            resolved,
            steps,
            resumed_at,
            resumed_curricula,
            resumed_behaviors,
            warm_starts: HashMap::new(),
            stop_reason: None,
            stage: Stage::Training,
            result: Ok(()),
            signals: Arc::default(),
            learners: Vec::new(),
            jobs: None,
            writer: None,
            lock: Arc::new(lock),
        })
    }

    /// The folder stays locked until this is dropped too.
    pub fn share_lock(&self) -> Arc<File> {
        self.lock.clone()
    }

    /// Starts the log once the behaviours in the scene are known, and refuses settings for others.
    pub fn begin(&mut self, behaviors: &[&str]) -> Result<()> {
        let mut stored: Vec<_> = self.resumed_at.keys().map(String::as_str).collect();
        stored.sort_unstable();
        self.options.config.check_behaviors(&[behaviors, &stored].concat())?;
        if self.options.resume && !behaviors.iter().any(|name| stored.contains(name)) {
            bail!(
                "the run to resume trained the behaviors {stored:?}, but the scene has {behaviors:?}"
            );
        }
        let only_behavior =
            (behaviors.len() == 1 && stored.len() <= 1).then(|| behaviors[0].to_owned());
        let log = MetricsLog::open(self.folder(), &self.resumed_at, only_behavior)?;
        // Bounded, so a slow disk holds up the learners and never fills the memory.
        let ((jobs, queue), folder) = (bounded(16), self.folder().clone());
        let writer = BackgroundThread::spawn("writer", move || write_all(&folder, log, queue))?;
        (self.jobs, self.writer) = (Some(jobs), Some(writer));
        Ok(())
    }

    /// How many copies of the game feed it, this one included.
    pub fn set_copies(&mut self, copies: u32) {
        self.copies = copies.into();
    }

    pub fn has_begun(&self) -> bool {
        self.writer.is_some()
    }

    /// Says how a behaviour that has not been added yet is to start.
    pub fn set_warm_start(&mut self, behavior: &str, warm_start: WarmStart) {
        self.warm_starts.insert(behavior.to_owned(), warm_start);
    }

    /// Whether a learned reward is, or will be, part of any behaviour's.
    pub fn has_taste(&self) -> bool {
        self.is_teaching
            || self.warm_starts.values().any(|start| start.reward_model.is_some())
            || self.learners.iter().any(|learner| learner.reward_model.is_some())
    }

    /// For a scene's `_reset`, which comes before its behaviour has a learner too.
    pub fn difficulty(&self, behavior: &str, scene_settings: &Settings) -> f64 {
        if let Some(learner) = self.learners.iter().find(|learner| learner.name() == behavior) {
            return learner.status.difficulty;
        }
        let curriculum = self.resumed_curricula.get(behavior).cloned().unwrap_or_default();
        self.settings_for(behavior, scene_settings, None)
            .map_or(1.0, |it| curriculum.difficulty(&it))
    }

    pub fn folder(&self) -> &RunFolder {
        &self.options.folder
    }

    pub fn is_lockstep(&self) -> bool {
        self.options.lockstep
    }

    /// The game parameters that it was given, now or before a resume.
    pub fn parameters(&self) -> &Parameters {
        &self.resolved.parameters
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn learners(&self) -> &[LearnerHandle] {
        &self.learners
    }

    pub fn learners_mut(&mut self) -> &mut [LearnerHandle] {
        &mut self.learners
    }

    /// Over all behaviours, resumed steps included.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// 0 for none.
    pub fn step_limit(&self) -> u64 {
        let limits = || self.learners.iter().map(|learner| learner.settings.steps);
        if limits().any(|limit| limit == 0) { 0 } else { limits().max().unwrap_or(0) }
    }

    fn is_at_step_limit(&self) -> bool {
        (1..=self.steps).contains(&self.step_limit())
    }

    /// How long the simulation has waited for learners.
    pub fn waiting_time(&self) -> Duration {
        self.learners.iter().map(|learner| learner.waited.0).sum()
    }

    pub fn dropped_rollouts(&self) -> u64 {
        self.learners.iter().map(|learner| learner.dropped_rollouts).sum()
    }

    pub fn stop_reason(&self) -> Option<StopReason> {
        self.stop_reason
    }

    /// Draws an action for each row of the batch from the learner's current policy.
    pub fn explore(&mut self, learner: usize, batch: &mut Batch) -> Result<()> {
        let LearnerHandle { status, settings, rng, .. } = &mut self.learners[learner];
        explore((&status.policy, status.random_action_rate), settings.algorithm, rng, batch)
    }

    /// Adds a transition, with the episode that it finishes. In lockstep this waits for the
    /// learner when a rollout is full.
    pub fn record(&mut self, learner: usize, transition: Transition, finished: Option<Episode>) {
        self.stop_if_done();
        if self.stop_reason.is_some() || self.is_at_step_limit() {
            return;
        }
        self.steps += 1;
        self.learners[learner].record(transition);
        self.learners[learner].rollout.episodes.extend(finished);
        if self.learners[learner].is_full(self.copies) {
            self.deliver(learner);
        }
    }

    fn deliver(&mut self, learner: usize) {
        let progress = share(self.steps, self.step_limit());
        // A game that is being played has other threads to run.
        let busy = self.copies as usize + self.learners.len() + usize::from(!self.options.lockstep);
        let free_cores = self.cores - busy as isize;
        let learner = &mut self.learners[learner];
        learner.deliver(progress, !self.options.lockstep, free_cores);
        if self.options.lockstep {
            learner.catch_up(&self.options.interrupted);
        }
    }

    fn stop_if_done(&mut self) {
        let mut with_target =
            self.learners.iter().filter(|learner| learner.settings.has_target()).peekable();
        let has_met_targets =
            with_target.peek().is_some() && with_target.all(|it| it.evaluator.has_met_target());
        let is_gaming =
            |it: &LearnerHandle| it.settings.stop_on_gaming && !it.status.warnings.is_empty();
        if self.options.interrupted.load(Relaxed) {
            self.stop(StopReason::Requested);
        } else if has_met_targets {
            self.stop(StopReason::Target);
        } else if self.learners.iter().any(is_gaming) {
            self.stop(StopReason::Gaming);
        } else if self.is_at_step_limit() && !self.is_teaching {
            self.stop(StopReason::Steps);
        }
    }

    /// Call once per tick. Gives the learners that have had an update since. It waits only in
    /// lockstep, for the learners to end.
    pub fn poll(&mut self) -> Vec<usize> {
        if !self.options.lockstep {
            self.learners.iter_mut().for_each(LearnerHandle::take_updates);
        }
        let writer_ended = self.writer.as_ref().is_some_and(BackgroundThread::is_finished);
        if self.stop_reason.is_none()
            && (writer_ended || self.learners.iter().any(LearnerHandle::has_ended))
        {
            self.stop(StopReason::Failed);
        }
        let updated: Vec<_> = (0..self.learners.len())
            .filter(|&learner| std::mem::take(&mut self.learners[learner].has_news))
            .collect();
        self.learners.iter_mut().for_each(|learner| learner.evaluator.poll());
        self.stop_if_done();
        self.follow_league(!updated.is_empty());
        for &index in updated.iter().filter(|_| self.scoring != Scoring::Never) {
            let (limit, wants_figure) =
                (self.step_limit(), self.scoring != Scoring::DuringTraining);
            let LearnerHandle { evaluator, status, .. } = &mut self.learners[index];
            // Its own part of the limit.
            let part = status.counters.steps as f64 / self.steps.max(1) as f64;
            evaluator.follow(status, (part * limit as f64) as u64, wants_figure);
        }
        self.move_towards_end();
        updated
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop(StopReason::Requested);
        drop(self.finish());
    }
}

fn share(steps: u64, limit: u64) -> f64 {
    if limit == 0 { 0.0 } else { (steps as f64 / limit as f64).min(1.0) }
}
