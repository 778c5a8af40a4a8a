//! Runs the command given after `-- --knack`, and ends the process with its result.

mod arguments;
mod behaviors;
mod child;
#[cfg(windows)]
#[allow(unsafe_code)]
mod console_wrapper;
mod figures;
mod jobs;
mod profiler;
mod progress;
mod renderer;
mod status;
mod time_spent;
mod watchdog;

use crate::inspection;
use crate::modes::{Summary, Training};
use crate::recording::ClipRecording;
use crate::runs::Runs;
use crate::tiler::Tilers;
use anyhow::Result;
use godot::classes::Os;
use godot::prelude::*;
use jobs::{CommandLine, Job, JobContext, JobState, Report};
use knack_play::engine;
use knack_play::session::{Callback, Playing, Session};
use knack_run::run::StopReason;
use progress::ProgressLine;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use watchdog::Watchdog;

const EXIT_FAILURE: i32 = 1;
const EXIT_USAGE: i32 = 2;
const EXIT_INTERRUPTED: i32 = 130;

pub struct Command {
    arguments: Vec<String>,
    runs: Rc<Runs>,
    recording: Rc<ClipRecording>,
    tilers: Rc<Tilers>,
    interrupted: Arc<AtomicBool>,
    /// Taken out while it is in use, since a job may call scripts.
    running: RefCell<Option<Running>>,
    /// Set when the command is over.
    exit_code: Cell<Option<i32>>,
    /// Printed after the scene is gone, so that it is the last thing in the output.
    result: RefCell<String>,
}

struct Running {
    job: Box<dyn Job>,
    json: bool,
    /// Whether `--render` was given.
    wants_renderer: bool,
    /// Whether its report is that of a failure.
    has_failed: bool,
    line: ProgressLine,
    /// With a window, someone is there to see a scene that waits.
    watchdog: Option<Watchdog>,
    #[cfg(windows)]
    wrapper: Option<console_wrapper::ConsoleWrapper>,
}

impl Command {
    /// `None` if the game was started with no command.
    pub fn from_command_line(
        runs: Rc<Runs>,
        recording: Rc<ClipRecording>,
        tilers: Rc<Tilers>,
    ) -> Option<Self> {
        let arguments = own_arguments().or_else(trainers_arguments)?;
        let (interrupted, running, exit_code, result) = Default::default();
        Some(Self { arguments, runs, recording, tilers, interrupted, running, exit_code, result })
    }

    pub fn start(&self, session: &Session) {
        match CommandLine::read(&self.arguments).map(|line| self.launch(session, line)) {
            Ok(Ok(running)) => drop(self.running.replace(Some(running))),
            Ok(Err(error)) => self.fail(session, &format!("{error:#}")),
            Err(usage) if usage.use_stderr() => {
                godot::global::printerr(&[usage.to_string().trim_end().to_variant()]);
                self.conclude(session, EXIT_USAGE, String::new());
            }
            Err(help) => self.conclude(session, 0, help.to_string()),
        }
    }

    fn context<'a>(&'a self, session: &'a Session) -> JobContext<'a> {
        let Self { runs, recording, tilers, interrupted, .. } = self;
        JobContext { session, runs, recording, tilers, interrupted }
    }

    fn launch(&self, session: &Session, command_line: CommandLine) -> Result<Running> {
        // In this order, the first Ctrl-C sets the flags and the second ends the process.
        let was_signalled = Arc::<AtomicBool>::default();
        flag::register_conditional_shutdown(SIGINT, EXIT_INTERRUPTED, was_signalled.clone())?;
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, was_signalled.clone())?;
            flag::register(signal, self.interrupted.clone())?;
        }
        if engine::is_headless() {
            inspection::size_like_a_window();
        }
        if engine::is_unseen() {
            renderer::hide_window();
        }
        Ok(Running {
            #[cfg(windows)]
            wrapper: console_wrapper::ConsoleWrapper::outlive(),
            json: command_line.json,
            wants_renderer: command_line.render,
            has_failed: false,
            job: command_line.start(self.context(session))?,
            line: ProgressLine::new(),
            watchdog: engine::is_headless().then(Watchdog::default),
        })
    }

    /// Lets the job take a step, and concludes if that gives a report or an error.
    fn advance(
        &self,
        session: &Session,
        step: impl FnOnce(&mut Running, JobContext) -> Result<Option<Report>>,
    ) {
        let Some(mut running) = self.running.take() else { return };
        let Some(result) = step(&mut running, self.context(session)).transpose() else {
            running.line.flush();
            return drop(self.running.replace(Some(running)));
        };
        let (is_interrupted, wants_json) = (self.interrupted.load(Relaxed), running.json);
        let code = if running.has_failed { EXIT_FAILURE } else { 0 };
        if let Some(mut training) = session.mode_as::<Training>()
            && result.is_err()
            && !is_interrupted
        {
            training.run.stop(StopReason::Failed);
        }
        self.end_job(session, running);
        match result {
            Ok(Report { text, json }) => {
                let text = if wants_json { format!("{text}\n{json}") } else { text };
                self.conclude(session, if is_interrupted { EXIT_INTERRUPTED } else { code }, text);
            }
            Err(_) if is_interrupted => self.conclude(session, EXIT_INTERRUPTED, String::new()),
            Err(error) => self.fail(session, &format!("{error:#}")),
        }
    }

    fn end_job(&self, session: &Session, mut running: Running) {
        running.line.clear();
        running.line.flush();
        running.job.clean_up(self.context(session));
    }

    /// Starts again with a renderer, if one is needed and nothing has been decided yet.
    fn arrange_renderer(&self, session: &Session) {
        if engine::has_renderer() || session.decisions() > 0 {
            return;
        }
        let is_needed = |running: &mut Running| {
            running.wants_renderer
                || session.roster.agents().iter().any(|agent| agent.needs_renderer())
        };
        let Some(running) = self.running.borrow_mut().take_if(is_needed) else { return };
        self.end_job(session, running);
        // A run must let go of its folder.
        session.set_mode(Playing);
        match renderer::start_again() {
            Ok(code) => self.conclude(session, code, String::new()),
            Err(error) => self.fail(session, &format!("{error:#}")),
        }
    }

    pub fn training_stopped(&self, session: &Session, summary: &Summary) {
        self.advance(session, |running, context| running.job.training_stopped(context, summary));
    }

    /// Ends the command with this message; later ones are only its echoes.
    pub fn fail(&self, session: &Session, message: &str) {
        if self.exit_code.get().is_some_and(|code| code != 0) {
            return;
        }
        self.running.take().into_iter().for_each(|running| self.end_job(session, running));
        self.conclude(session, EXIT_FAILURE, String::new());
        jobs::tell_of_failure(session, message);
        godot::global::printerr(&[format!("Knack: error: {message}").to_variant()]);
    }

    fn conclude(&self, session: &Session, code: i32, result: String) {
        self.exit_code.set(Some(code));
        self.result.replace(result);
        session.stop();
        // A game that is quitting by itself keeps its own exit code.
        if code != 0 || !session.is_shut_down() {
            quit(code);
        }
    }
}

impl Callback for Command {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if engine::is_unseen() {
            renderer::keep_drawing(node);
        }
    }

    fn before_step(&self, session: &Session) {
        self.arrange_renderer(session);
        self.advance(session, |running, context| {
            #[cfg(windows)]
            if running.wrapper.as_ref().is_some_and(|wrapper| wrapper.has_ended()) {
                self.interrupted.store(true, Relaxed);
            }
            // A run sees the interruption for itself, and saves first.
            if self.interrupted.load(Relaxed) && session.mode_as::<Training>().is_none() {
                self.recording.flush();
                return running.job.cut_short(context).map(Some);
            }
            match (running.job.tick(context, &mut running.line)?, &mut running.watchdog) {
                (JobState::Done(report), _) => Ok(Some(report)),
                (JobState::Failed(report), _) => {
                    running.has_failed = true;
                    Ok(Some(report))
                }
                (JobState::Working(progress), Some(watchdog)) => {
                    watchdog.check(session, progress).map(|()| None)
                }
                _ => Ok(None),
            }
        });
    }

    fn after_step(&self, session: &Session) {
        self.advance(session, |running, context| running.job.after_step(context).map(|()| None));
    }

    /// The tree is closing, on our word or on the game's.
    fn on_shut_down(&self, session: &Session) {
        self.advance(session, |running, context| running.job.cut_short(context).map(Some));
        // The game's own quit() in the last frame must not turn a failure into a success.
        self.exit_code.get().filter(|&code| code != 0).into_iter().for_each(quit);
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        let result = self.result.get_mut();
        if !result.is_empty() {
            godot_print!("{}", result.trim_end());
        }
    }
}

fn quit(code: i32) {
    if let Some(mut tree) = engine::scene_tree() {
        tree.quit_ex().exit_code(code).done();
    }
}

fn own_arguments() -> Option<Vec<String>> {
    let all = Os::singleton().get_cmdline_user_args().to_vec();
    let own = all.iter().map(GString::to_string).skip_while(|argument| argument != "--knack");
    let mut own: Vec<_> = own.collect();
    // The launchers give the scene to Godot, and pass on all that was typed: COMMAND SCENE OPTIONS.
    if own
        .get(2)
        .is_some_and(|it| Os::singleton().get_cmdline_args().contains(it) && !it.starts_with('-'))
    {
        own.remove(2);
    }
    Some(own).filter(|own| !own.is_empty())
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
