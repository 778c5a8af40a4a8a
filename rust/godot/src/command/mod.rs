//! Runs the command given after `-- --knack`, and ends the process with its result.

mod arguments;
mod report;
mod watchdog;

use crate::director::{self, Summary};
use anyhow::Result;
use arguments::Command;
use clap::Parser;
use godot::classes::{DisplayServer, Os};
use godot::prelude::*;
use knack_core::random::generator;
use knack_learn::run::StopReason;
use rand::RngExt;
use report::ProgressLine;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;
use watchdog::Watchdog;

const EXIT_FAILURE: i32 = 1;
const EXIT_USAGE: i32 = 2;
const EXIT_INTERRUPTED: i32 = 130;

thread_local! {
    static IS_GIVEN: Cell<bool> = const { Cell::new(false) };
    /// Set once, when the command is over.
    static EXIT_CODE: Cell<Option<i32>> = const { Cell::new(None) };
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
    /// Printed after the scene is gone, so that it is the last thing in the output.
    static RESULT: RefCell<Option<String>> = const { RefCell::new(None) };
}

struct Running {
    json: bool,
    started: Instant,
    interrupted: Arc<AtomicBool>,
    progress: ProgressLine,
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
    let arguments = Os::singleton().get_cmdline_user_args().to_vec();
    let mut arguments = arguments
        .iter()
        .map(GString::to_string)
        .skip_while(|argument| argument != "--knack")
        .peekable();
    if arguments.peek().is_none() {
        return;
    }
    IS_GIVEN.set(true);
    match Command::try_parse_from(arguments) {
        Ok(command) => {
            if let Err(error) = launch(command) {
                fail(&format!("{error:#}"));
            }
        }
        Err(usage) if usage.use_stderr() => {
            godot::global::printerr(&[usage.to_string().trim_end().to_variant()]);
            conclude(EXIT_USAGE, None);
        }
        Err(help) => conclude(0, Some(help.to_string().trim_end().into())),
    }
}

fn launch(command: Command) -> Result<()> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let (json, seed) = match command {
        Command::Train(train) => {
            let options = train.options(interrupted.clone())?;
            let seed = director::with(|director| {
                let run = director.start_training(options)?;
                // A resumed run must not play its first episodes again.
                anyhow::Ok(match run.steps() {
                    0 => run.seed() as i64,
                    steps => generator(run.seed(), &format!("scene from {steps}")).random(),
                })
            })?;
            (train.json, seed)
        }
        Command::Eval(eval) => {
            let evaluating = eval.evaluating()?;
            director::with(|director| director.start_evaluating(evaluating));
            (eval.json, eval.seed)
        }
        Command::Play(policies) if policies.is_empty() => return Ok(()),
        Command::Play(policies) => {
            let evaluating = policies.evaluating(0, 0)?;
            director::with(|director| director.start_evaluating(evaluating));
            return Ok(());
        }
    };
    godot::global::seed(seed);
    // In this order, the first Ctrl-C sets the flag and the second ends the process.
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        EXIT_INTERRUPTED,
        interrupted.clone(),
    )?;
    signal_hook::flag::register(SIGINT, interrupted.clone())?;
    signal_hook::flag::register(SIGTERM, interrupted.clone())?;
    let watchdog = (DisplayServer::singleton().get_name() == "headless").then(Watchdog::new);
    RUNNING.set(Some(Running {
        json,
        started: Instant::now(),
        interrupted,
        progress: ProgressLine::new(),
        watchdog,
    }));
    Ok(())
}

pub fn before_tick() {
    let Some(mut running) = RUNNING.take() else { return };
    let mut text = None;
    let (progress, result) =
        director::with(|director| match (director.training(), director.evaluating()) {
            (Some(training), _) => {
                text = running.progress.update(&training.run);
                ((!training.is_paused).then(|| training.run.steps()), None)
            }
            (_, Some(evaluating)) => {
                let tally = &evaluating.tally;
                (
                    Some(evaluating.decisions),
                    tally.is_complete().then(|| report::evaluation(tally, running.json)),
                )
            }
            _ => (None, None),
        });
    let verdict = running
        .watchdog
        .as_mut()
        .zip(progress)
        .map_or(Ok(()), |(watchdog, progress)| watchdog.check(progress));
    let is_interrupted = running.interrupted.load(Relaxed);
    RUNNING.set(Some(running));

    if let Some(text) = text {
        report::print_raw(&text);
    }
    if let Err(error) = verdict {
        director::with(|director| director.report_fault(None, &error));
    } else if result.is_some() {
        conclude(0, result);
    } else if is_interrupted && director::with(|director| director.evaluating().is_some()) {
        conclude(EXIT_INTERRUPTED, None);
    }
}

/// Ends the command with this message; later ones are only its echoes. False with no command.
pub fn fail(message: &str) -> bool {
    if is_given() && EXIT_CODE.get().is_none_or(|code| code == 0) {
        EXIT_CODE.set(None);
        conclude(EXIT_FAILURE, None);
        godot::global::printerr(&[format!("Knack: error: {message}").to_variant()]);
    }
    is_given()
}

pub fn training_stopped(summary: &Summary) {
    let about = RUNNING.with_borrow(|running| {
        running.as_ref().map(|it| (it.json, it.started, it.interrupted.load(Relaxed)))
    });
    let Some((json, started, is_interrupted)) = about else { return };
    let code = match summary.reason {
        StopReason::Failed => EXIT_FAILURE,
        StopReason::Requested if is_interrupted => EXIT_INTERRUPTED,
        StopReason::Requested if summary.statuses.is_empty() => {
            fail("the scene stopped before any agent had made a decision");
            return;
        }
        _ => 0,
    };
    conclude(code, Some(report::training(summary, started.elapsed().as_secs_f64(), json)));
}

fn conclude(code: i32, result: Option<String>) {
    if has_concluded() {
        return;
    }
    if let Some(mut running) = RUNNING.take() {
        running.progress.clear();
    }
    EXIT_CODE.set(Some(code));
    RESULT.set(result);
    quit(code);
}

fn quit(code: i32) {
    if let Some(mut tree) = crate::scene_tree() {
        tree.quit_ex().exit_code(code).done();
    }
}

/// The tree is closing, on our word or on the game's.
pub fn shut_down() {
    let unfinished = director::with(|director| {
        director.evaluating().map(|evaluating| evaluating.tally.progress())
    });
    if let (false, Some((finished, wanted @ 1..))) = (has_concluded(), unfinished) {
        fail(&format!("the scene quit after {finished} of {wanted} episodes"));
    }
    // The game's own quit() in the last frame must not turn a failure into a success.
    if let Some(code) = EXIT_CODE.get().filter(|&code| code != 0) {
        quit(code);
    }
}

pub fn print_result() {
    if let Some(result) = RESULT.take() {
        godot_print!("{result}");
    }
}
