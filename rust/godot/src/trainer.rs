//! `KnackTrainer`, through which scripts run training and hear of it.

use crate::director::{self, Director, Event, Summary};
use crate::options::Options;
use crate::resources::{KnackPolicy, setting_value};
use crate::{command, is_main_thread, paths};
use anyhow::{Context, Result, ensure};
use godot::global::Error;
use godot::prelude::*;
use knack_data::config::Config;
use knack_data::run_folder::RunFolder;
use knack_data::settings;
use knack_infer::names;
use knack_learn::trainer::Status;
use knack_run::run::{RunOptions, StopReason};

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
    /// - `seed`: for the learner and its actions
    /// - `lockstep`: true to make the game wait for the learner, so that a run can be repeated
    ///
    /// Returns `ERR_BUSY` if training or a command is running, and `FAILED` if it cannot start,
    /// which `error_occurred` then explains.
    #[func]
    fn start(&mut self, #[opt(default = Options::none())] options: Options) -> Error {
        let options = parse_options(&options.0);
        on_main_thread(|director| {
            if director.training().is_some()
                || command::is_given()
                || director.is_shut_down()
                || godot::init::is_editor_hint()
            {
                return Error::ERR_BUSY;
            }
            // The last run may still be saving into the folder that is to be looked at.
            director.finish_training();
            match options.and_then(|options| director.start_training(options())) {
                Ok(_) => Error::OK,
                Err(error) => {
                    director.report_fault(None, &error.context("KnackTrainer.start"));
                    Error::FAILED
                }
            }
        })
        .unwrap_or(Error::FAILED)
    }

    /// Stops learning until `resume()`. Meanwhile the agents play the current policy.
    #[func]
    fn pause(&mut self) {
        on_main_thread(|director| director.set_paused(true));
    }

    /// Goes on learning after `pause()`.
    #[func]
    fn resume(&mut self) {
        on_main_thread(|director| director.set_paused(false));
    }

    /// Stops training and saves it, without holding up the game. `training_stopped` follows.
    #[func]
    fn stop(&mut self) {
        on_main_thread(|director| director.stop_training(StopReason::Requested));
    }

    /// Whether a run is under way, paused or not.
    #[func]
    fn is_training(&self) -> bool {
        on_main_thread(|director| director.training().is_some() || director.feeding().is_some())
            .unwrap_or(false)
    }

    /// Whether the run is paused.
    #[func]
    fn is_paused(&self) -> bool {
        on_main_thread(|director| director.training().is_some_and(|training| training.is_paused))
            .unwrap_or(false)
    }

    /// Where a behavior stands, or an empty Dictionary before it has trained. As of its last
    /// update: `behavior`, `steps`, `updates`, `episodes`, and over the recent episodes
    /// `mean_return`, `mean_length`, `success_rate` and `mean_violations` (each 0 before the first);
    /// the curriculum's `difficulty`; and `advice`, sentences on what keeps it from its goals. While
    /// training runs also, as of now and over all behaviors: `run_steps`, `step_limit` and
    /// `dropped_rollouts`, those that came while the learner was busy.
    #[func]
    fn get_progress(&self, #[opt(default = "default")] behavior: GString) -> VarDictionary {
        let progress = |director: &mut Director| {
            Some(progress(director, director.status(&behavior.to_string())?))
        };
        on_main_thread(progress).flatten().unwrap_or_default()
    }

    /// A behavior's newest policy, or null before it has trained.
    #[func]
    fn get_policy(&self, #[opt(default = "default")] behavior: GString) -> Option<Gd<KnackPolicy>> {
        let policy = on_main_thread(|director| director.latest_policy(&behavior.to_string()))??;
        Some(KnackPolicy::from_bytes(policy.to_bytes()))
    }
}

fn on_main_thread<T>(use_director: impl FnOnce(&mut Director) -> T) -> Option<T> {
    if !is_main_thread() {
        godot_error!(
            "Knack: call KnackTrainer on the main thread, for example with call_deferred()"
        );
        return None;
    }
    Some(director::with(use_director))
}

pub fn default_options(resume: bool) -> RunOptions {
    let folder =
        RunFolder::numbered(&paths::from_script("knack/runs").join(paths::scene_name()), resume);
    RunOptions {
        folder,
        resume,
        lockstep: false,
        config: Config::default(),
        interrupted: Default::default(),
    }
}

/// The default folder depends on what is on disk, so it is chosen as late as possible.
fn parse_options(options: &AnyDictionary) -> Result<impl FnOnce() -> RunOptions + use<>> {
    const OWN: [&str; 4] = ["run", "resume", "seed", "lockstep"];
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

fn progress(director: &Director, status: &Status) -> VarDictionary {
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
    if let Some(run) = director.run() {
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
        "run" => &*summary.folder.path().to_string_lossy(),
    }
}

/// Prints and emits what the director has to tell.
pub fn announce() {
    for event in director::with(Director::take_events) {
        let (signal, argument) = match &event {
            Event::Warning(message) => {
                godot::global::push_warning(&[format!("Knack: {message}").to_variant()]);
                continue;
            }
            Event::Error(message) => {
                if !command::fail(message) {
                    godot::global::push_error(&[format!("Knack: {message}").to_variant()]);
                }
                ("error_occurred", message.to_variant())
            }
            Event::Progress(status) => (
                "training_progressed",
                director::with(|director| progress(director, status)).to_variant(),
            ),
            Event::Stopped(summary) => {
                command::training_stopped(summary);
                ("training_stopped", summary_info(summary).to_variant())
            }
        };
        KnackTrainer::singleton().upcast::<Object>().emit_signal(signal, &[argument]);
    }
}

/// The singleton outlives the script languages, and dropping a lambda after that is a double free.
pub fn disconnect_all() {
    let mut trainer = KnackTrainer::singleton().upcast::<Object>();
    for signal in trainer.get_signal_list().iter_shared() {
        let name = StringName::from(&signal.at("name").to_string());
        for connection in trainer.get_signal_connection_list(&name).iter_shared() {
            trainer.disconnect(&name, &connection.at("callable").to());
        }
    }
}
