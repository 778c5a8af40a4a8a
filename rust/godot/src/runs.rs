//! Starts and finishes a game's training runs, one after another.

use crate::modes::{Summary, Training};
use anyhow::Result;
use knack_data::config::Config;
use knack_data::run_folder::RunFolder;
use knack_infer::policy::Policy;
use knack_learn::trainer::Status;
use knack_play::session::{Callback, Session};
use knack_play::{diagnostics, paths};
use knack_run::run::{LearnerHandle, Run, RunOptions};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub enum RunEvent {
    Progress(Box<Status>),
    Stopped(Summary),
}

#[derive(Default)]
pub struct Runs {
    started: Cell<u64>,
    /// How the last one ended.
    summary: RefCell<Option<Summary>>,
    events: RefCell<Vec<RunEvent>>,
}

impl Runs {
    /// Makes [`Training`] the session's mode, once `prepare` has seen the new run.
    pub fn start<T>(
        &self,
        session: &Session,
        mut options: RunOptions,
        prepare: impl FnOnce(&mut Run) -> T,
    ) -> Result<T> {
        self.started.update(|count| count + 1);
        diagnostics::start_afresh();
        session.roster.agents().iter().for_each(|agent| agent.resume());
        let (parameters, on_command_line) = (&session.parameters, session.parameters.given());
        parameters.forget_given();
        if session.is_commanded {
            options.config.parameters.extend(on_command_line);
        }
        parameters.ask_for(options.config.parameters.clone());
        if !session.roster.agents().is_empty() {
            parameters.check()?;
        }
        let mut training = Training::new(self.started.get(), Run::open(options)?);
        parameters.restore(training.run.parameters());
        let prepared = prepare(&mut training.run);
        session.set_mode(training);
        Ok(prepared)
    }

    /// Stops the run, if there is one, and waits until it is saved.
    pub fn finish(&self, session: &Session) {
        let Some(training) = session.take_mode::<Training>() else { return };
        let summary = training.finish(session);
        self.summary.replace(Some(summary.clone()));
        self.events.borrow_mut().push(RunEvent::Stopped(summary));
    }

    pub fn take_events(&self) -> Vec<RunEvent> {
        self.events.take()
    }

    /// Of the current run, or else of the last.
    pub fn status(&self, session: &Session, behavior: &str) -> Option<Status> {
        self.look_up(session, behavior, |learner| learner.status.clone(), Status::clone)
    }

    /// A behaviour's newest policy, as a game is to play it.
    pub fn latest_policy(&self, session: &Session, behavior: &str) -> Option<Arc<Policy>> {
        self.look_up(session, behavior, LearnerHandle::latest_policy, |it| it.policy.clone())
    }

    fn look_up<T>(
        &self,
        session: &Session,
        behavior: &str,
        current: fn(&LearnerHandle) -> T,
        last: fn(&Status) -> T,
    ) -> Option<T> {
        if let Some(training) = session.mode_as::<Training>() {
            return training.run.learners().iter().find(|it| it.name() == behavior).map(current);
        }
        let summary = self.summary.borrow();
        summary.as_ref()?.statuses.iter().find(|it| it.policy.behavior.name == behavior).map(last)
    }
}

impl Callback for Runs {
    fn on_training_wanted(&self, session: &Session) -> Result<()> {
        match self.started.get() == 0 && !session.is_commanded {
            true => self.start(session, default_options(false), |_| ()),
            false => Ok(()),
        }
    }

    fn after_tick(&self, session: &Session) {
        let Some(mut training) = session.mode_as::<Training>() else { return };
        for index in training.run.poll() {
            let status = Box::new(training.run.learners()[index].status.clone());
            self.events.borrow_mut().push(RunEvent::Progress(status));
        }
        if training.run.has_ended() {
            drop(training);
            return self.finish(session);
        }
        let restarted = training.follow_run(&session.roster);
        drop(training);
        restarted.iter().for_each(|agent| agent.start_afresh());
    }

    fn on_shut_down(&self, session: &Session) {
        self.finish(session);
    }
}

/// For training in a game that is being played.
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
