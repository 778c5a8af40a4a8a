//! `KnackTrainer`, through which scripts run training and hear of it.

use crate::modes::{Feeding, Summary, Training};
use crate::runs::{RunEvent, Runs, default_options};
use anyhow::{Context, Result, ensure};
use godot::global::Error;
use godot::prelude::*;
use knack_data::config::Config;
use knack_data::run_folder::RunFolder;
use knack_data::{parameters, settings};
use knack_infer::names;
use knack_learn::trainer::Status;
use knack_play::engine::is_main_thread;
use knack_play::options::Options;
use knack_play::resources::{KnackPolicy, setting_value};
use knack_play::session::Session;
use knack_play::{diagnostics, paths};
use knack_run::run::{RunOptions, StopReason};
use std::rc::Rc;

/// Starts, pauses and stops training from a script, in an exported game too.
///
/// ```gdscript
/// KnackTrainer.training_progressed.connect(func(progress): print(progress.mean_return))
/// KnackTrainer.start({"run": "user://runs/rival", "steps": 50000})
/// ```
///
/// Every `RLAgent` whose `control_mode` is Auto or Train takes part. The game keeps its frame
/// rate: learning happens on another thread. Call these methods on the main thread.
#[derive(GodotClass)]
#[class(init, singleton)]
pub struct KnackTrainer {
    runs: Rc<Runs>,
    base: Base<Object>,
}

#[godot_api]
impl KnackTrainer {
    /// Emitted after each update of a behavior's policy, with what `get_progress()` returns.
    #[signal]
    fn training_progressed(progress: VarDictionary);

    /// Emitted when a run has stopped and is saved. `summary` has `steps`, `run` (the folder) and
    /// `reason`: "steps", "target", "stopped" or "error". From then on, each agent that learned
    /// has the last policy as its `trained_policy`.
    #[signal]
    fn training_stopped(summary: VarDictionary);

    /// Emitted when training or an agent fails, with the node and the cause. Training then stops.
    #[signal]
    fn error_occurred(message: GString);

    /// Starts training. `options` may hold any setting of `KnackSettings`, by its name or as
    /// "BEHAVIOR.NAME", and these:
    ///
    /// - `run`: the folder to save in; a new one under `user://knack/runs` if left out
    /// - `resume`: true to go on from that folder's checkpoint
    /// - `parameters`: a Dictionary with a value for any `KnackParameter`, such as `3` or `"1..5"`
    /// - `seed`: for the learner and its actions
    /// - `lockstep`: true to make the game wait for the learner, so that a run can be repeated
    ///
    /// Returns `ERR_BUSY` if training or a command is running, and `FAILED` if it cannot start,
    /// which `error_occurred` then explains.
    #[func]
    fn start(&mut self, #[opt(default = Options::none())] options: Options) -> Error {
        let options = parse_options(&options.0);
        let Some(session) = session() else {
            return if is_main_thread() { Error::ERR_BUSY } else { Error::FAILED };
        };
        if Training::running(&session).is_some() || session.is_commanded || session.is_shut_down() {
            return Error::ERR_BUSY;
        }
        // The last run may still be saving into the folder that is to be looked at.
        self.runs.finish(&session);
        match options.and_then(|options| self.runs.start(&session, options(), |_| ())) {
            Ok(()) => Error::OK,
            Err(error) => {
                diagnostics::report_fault(None, &error.context("KnackTrainer.start"));
                Error::FAILED
            }
        }
    }

    /// Stops learning until `resume()`. Meanwhile the agents play the current policy.
    #[func]
    fn pause(&mut self) {
        with_training(|training| training.set_paused(true));
    }

    /// Goes on learning after `pause()`.
    #[func]
    fn resume(&mut self) {
        with_training(|training| training.set_paused(false));
    }

    /// Stops training and saves it, without holding up the game. `training_stopped` follows.
    #[func]
    fn stop(&mut self) {
        with_training(|training| training.run.stop(StopReason::Requested));
    }

    /// Whether a run is under way, paused or not.
    #[func]
    fn is_training(&self) -> bool {
        session().is_some_and(|session| {
            let is_worker = session.mode_as::<Feeding>().is_some();
            is_worker || Training::running(&session).is_some()
        })
    }

    /// Whether the run is paused.
    #[func]
    fn is_paused(&self) -> bool {
        session()
            .is_some_and(|session| Training::running(&session).is_some_and(|it| it.is_paused()))
    }

    /// Where a behavior stands, or an empty Dictionary before it has trained. As of its last
    /// update: `behavior`, `steps`, `updates`, `episodes`, and over the recent episodes
    /// `mean_return`, `mean_length`, `success_rate` and `mean_violations` (each 0 before the first);
    /// the curriculum's `difficulty`; and `advice`, sentences on what keeps it from its goals. While
    /// training runs also, as of now and over all behaviors: `run_steps`, `step_limit` and
    /// `dropped_rollouts`, those that came while the learner was busy.
    #[func]
    fn get_progress(&self, #[opt(default = "default")] behavior: GString) -> VarDictionary {
        let of = |session: Rc<Session>| {
            Some(progress(&session, &self.runs.status(&session, &behavior.to_string())?))
        };
        session().and_then(of).unwrap_or_default()
    }

    /// A behavior's newest policy, or null before it has trained.
    #[func]
    fn get_policy(&self, #[opt(default = "default")] behavior: GString) -> Option<Gd<KnackPolicy>> {
        let policy = self.runs.latest_policy(&*session()?, &behavior.to_string())?;
        Some(KnackPolicy::from_bytes(policy.to_bytes()))
    }
}

impl KnackTrainer {
    pub fn runs() -> Rc<Runs> {
        Self::singleton().bind().runs.clone()
    }

    pub fn announce(session: &Session, event: &RunEvent) {
        match event {
            RunEvent::Progress(status) => {
                emit("training_progressed", progress(session, status).to_variant())
            }
            RunEvent::Stopped(summary) => {
                emit("training_stopped", summary_info(summary).to_variant())
            }
        }
    }

    pub fn announce_fault(message: &str) {
        emit("error_occurred", message.to_variant());
    }
}

fn emit(signal: &str, argument: Variant) {
    KnackTrainer::singleton().upcast::<Object>().emit_signal(signal, &[argument]);
}

fn session() -> Option<Rc<Session>> {
    if !is_main_thread() {
        godot_error!(
            "Knack: call KnackTrainer on the main thread, for example with call_deferred()"
        );
    }
    Session::current()
}

fn with_training(change: impl FnOnce(&mut Training)) {
    session().inspect(|session| Training::change(session, change));
}

/// The default folder depends on what is on disk, so it is chosen as late as possible.
fn parse_options(options: &AnyDictionary) -> Result<impl FnOnce() -> RunOptions + use<>> {
    const OWN: [&str; 5] = ["run", "resume", "seed", "lockstep", "parameters"];
    let (mut folder, mut resume, mut lockstep, mut config) =
        (None, false, false, Config::default());
    for (key, value) in options.iter_shared() {
        let key = key.to_string();
        let flag = || {
            value
                .try_to::<bool>()
                .ok()
                .with_context(|| format!("option {key} must be true or false"))
        };
        match key.as_str() {
            "run" => folder = Some(RunFolder::new(paths::from_script(&value.to_string()))),
            "resume" => resume = flag()?,
            "lockstep" => lockstep = flag()?,
            "parameters" => {
                let given = value.try_to::<AnyDictionary>().ok();
                for (name, value) in
                    given.context("option parameters must be a Dictionary")?.iter_shared()
                {
                    config
                        .parameters
                        .extend([parameters::read(&name.to_string(), &setting_value(&value))?]);
                }
            }
            name => {
                let known =
                    || settings::DEFINITIONS.iter().map(|definition| definition.name).chain(OWN);
                ensure!(
                    name.contains('.') || known().any(|known| known == name),
                    names::unknown("option", name, known())
                );
                config.set_key(name, &setting_value(&value))?;
            }
        }
    }
    Ok(move || {
        let defaults = default_options(resume);
        RunOptions { folder: folder.unwrap_or(defaults.folder), lockstep, config, ..defaults }
    })
}

fn progress(session: &Session, status: &Status) -> VarDictionary {
    let score = status.score.as_ref();
    let mut progress = vdict! {
        "behavior" => status.policy.behavior.name.as_str(),
        "steps" => status.counters.steps as i64,
        "updates" => status.counters.updates as i64,
        "episodes" => status.counters.episodes as i64,
        "mean_return" => score.map_or(0.0, |score| score.mean_return),
        "mean_length" => score.map_or(0.0, |score| score.mean_length),
        "success_rate" => score.map_or(0.0, |score| score.success_rate),
        "difficulty" => status.difficulty,
        "advice" => &status.advice.iter().map(GString::from).collect::<PackedStringArray>(),
        "mean_violations" => score.map_or(0.0, |score| score.mean_violations),
    };
    if let Some(Training { run, .. }) = session.mode_as().as_deref() {
        progress.set("run_steps", run.steps() as i64);
        progress.set("step_limit", run.step_limit() as i64);
        progress.set("dropped_rollouts", run.dropped_rollouts() as i64);
    }
    progress
}

fn summary_info(summary: &Summary) -> VarDictionary {
    vdict! {
        "reason" => summary.reason.name(),
        "steps" => summary.steps() as i64,
        "run" => &paths::for_script(summary.folder.path()),
    }
}
