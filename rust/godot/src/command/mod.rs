//! Runs the command given after `-- --knack`, and ends the process with its result.

mod arguments;
mod jobs;
mod progress;
mod scores;
mod status;
mod time_spent;
mod watchdog;

use crate::director::{self, Summary};
use crate::headless;
use anyhow::Result;
use godot::classes::Os;
use godot::prelude::*;
use jobs::{CommandLine, Job, Report, Step};
use knack_run::run::StopReason;
use progress::ProgressLine;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use watchdog::Watchdog;

const EXIT_FAILURE: i32 = 1;
const EXIT_USAGE: i32 = 2;
const EXIT_INTERRUPTED: i32 = 130;

thread_local! {
    static IS_GIVEN: Cell<bool> = const { Cell::new(false) };
    /// Set when the command is over.
    static EXIT_CODE: Cell<Option<i32>> = const { Cell::new(None) };
    /// Taken out while it is in use, since a job may call scripts.
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
    /// Printed after the scene is gone, so that it is the last thing in the output.
    static RESULT: RefCell<String> = const { RefCell::new(String::new()) };
}

struct Running {
    job: Box<dyn Job>,
    json: bool,
    interrupted: Arc<AtomicBool>,
    line: ProgressLine,
    /// With a window, someone is there to see a scene that waits.
    watchdog: Option<Watchdog>,
}

pub fn is_given() -> bool {
    IS_GIVEN.get()
}

pub fn has_concluded() -> bool {
    EXIT_CODE.get().is_some()
}

pub fn start() {
    let Some(arguments) = own_arguments().or_else(trainers_arguments) else { return };
    IS_GIVEN.set(true);
    match CommandLine::read(arguments.into_iter()).map(launch) {
        Ok(Ok(running)) => RUNNING.set(Some(running)),
        Ok(Err(error)) => drop(fail(&format!("{error:#}"))),
        Err(usage) if usage.use_stderr() => {
            godot::global::printerr(&[usage.to_string().trim_end().to_variant()]);
            conclude(EXIT_USAGE, String::new());
        }
        Err(help) => conclude(0, help.to_string()),
    }
}

fn own_arguments() -> Option<Vec<String>> {
    let all = Os::singleton().get_cmdline_user_args().to_vec();
    let own = all.iter().map(GString::to_string).skip_while(|argument| argument != "--knack");
    Some(own.collect::<Vec<_>>()).filter(|own| !own.is_empty())
}

/// `godot-rl` starts a game with nothing but `--KEY=VALUE` arguments, so `serve` takes that form too.
fn trainers_arguments() -> Option<Vec<String>> {
    const KEYS: [&str; 7] =
        ["host", "port", "env_seed", "action_repeat", "speedup", "allow_call", "timeout"];
    let all = Os::singleton().get_cmdline_args().to_vec();
    let all: Vec<_> = all.iter().map(GString::to_string).collect();
    let option = |argument: &String| {
        let (key, value) = argument.strip_prefix("--")?.split_once('=')?;
        KEYS.contains(&key).then(|| format!("--{}={value}", key.replace('_', "-")))
    };
    let command = ["--knack", "serve"].map(String::from);
    let is_asked = all.iter().any(|argument| argument == "--knack=serve");
    is_asked.then(|| command.into_iter().chain(all.iter().filter_map(option)).collect())
}

fn launch(command: CommandLine) -> Result<Running> {
    let interrupted = Arc::new(AtomicBool::new(false));
    // In this order, the first Ctrl-C sets the flag and the second ends the process.
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        EXIT_INTERRUPTED,
        interrupted.clone(),
    )?;
    signal_hook::flag::register(SIGINT, interrupted.clone())?;
    signal_hook::flag::register(SIGTERM, interrupted.clone())?;
    crate::takeover::watch();
    let watchdog = headless::is_headless().then(Watchdog::new);
    if headless::is_headless() {
        headless::size_like_a_window();
    }
    Ok(Running {
        json: command.json,
        job: command.start(interrupted.clone())?,
        interrupted,
        line: ProgressLine::new(),
        watchdog,
    })
}

/// Lets the job take a step, and concludes if that gives a report or an error.
fn advance(step: impl FnOnce(&mut Running) -> Result<Option<Report>>) {
    let Some(mut running) = RUNNING.take() else { return };
    let result = step(&mut running).transpose();
    if result.is_some() {
        running.line.clear();
    }
    running.line.flush();
    let is_interrupted = running.interrupted.load(Relaxed);
    match result {
        None => RUNNING.set(Some(running)),
        Some(Ok(Report { text, json })) => {
            let text = if running.json { format!("{text}\n{json}") } else { text };
            conclude(if is_interrupted { EXIT_INTERRUPTED } else { 0 }, text);
        }
        Some(Err(_)) if is_interrupted => conclude(EXIT_INTERRUPTED, String::new()),
        Some(Err(error)) => {
            director::with(|director| director.stop_training(StopReason::Failed));
            fail(&format!("{error:#}"));
        }
    }
}

pub fn before_tick() {
    advance(|running| {
        // A run sees the interruption for itself, and saves first.
        if running.interrupted.load(Relaxed) && director::with(|director| director.run().is_none())
        {
            crate::recording::flush();
            return running.job.cut_short().map(Some);
        }
        match (running.job.tick(&mut running.line)?, &mut running.watchdog) {
            (Step::Done(report), _) => Ok(Some(report)),
            (Step::Working(progress), Some(watchdog)) => watchdog.check(progress).map(|()| None),
            _ => Ok(None),
        }
    });
}

pub fn after_step() {
    advance(|running| running.job.after_step().map(|()| None));
}

pub fn training_stopped(summary: &Summary) {
    advance(|running| running.job.training_stopped(summary));
}

/// Ends the command with this message; later ones are only its echoes. False with no command.
pub fn fail(message: &str) -> bool {
    if is_given() && EXIT_CODE.get().is_none_or(|code| code == 0) {
        if let Some(mut running) = RUNNING.take() {
            running.line.clear();
            running.line.flush();
        }
        conclude(EXIT_FAILURE, String::new());
        jobs::tell_of_failure(message);
        godot::global::printerr(&[format!("Knack: error: {message}").to_variant()]);
    }
    is_given()
}

fn conclude(code: i32, result: String) {
    EXIT_CODE.set(Some(code));
    RESULT.set(result);
    // A game that is quitting by itself keeps its own exit code.
    if code != 0 || !director::with(|director| director.is_shut_down()) {
        quit(code);
    }
}

fn quit(code: i32) {
    if let Some(mut tree) = crate::scene_tree() {
        tree.quit_ex().exit_code(code).done();
    }
}

/// The tree is closing, on our word or on the game's.
pub fn shut_down() {
    advance(|running| running.job.cut_short().map(Some));
    // The game's own quit() in the last frame must not turn a failure into a success.
    if let Some(code) = EXIT_CODE.get().filter(|&code| code != 0) {
        quit(code);
    }
}

pub fn print_result() {
    let result = RESULT.take();
    if !result.is_empty() {
        godot_print!("{}", result.trim_end());
    }
}
