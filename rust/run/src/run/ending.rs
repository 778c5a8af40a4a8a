//! From the end of training to the last file: the learners save, and the policies are scored.

use super::{LearnerHandle, Run, Scoring, StopReason};
use crate::writer::WriteJob;
use anyhow::Result;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Training,
    /// The learners finish and save.
    Saving,
    Choosing,
    Scoring,
    /// The writer gets the last selections, and ends.
    Closing,
}

impl Run {
    /// Tells the learners to save and end. The first reason stands.
    pub fn stop(&mut self, reason: StopReason) {
        if self.stop_reason.is_none() {
            (self.stop_reason, self.stage) = (Some(reason), Stage::Saving);
            self.signals.failed.store(reason == StopReason::Failed, Relaxed);
            for learner in 0..self.learners.len() {
                if reason == StopReason::Steps && self.learners[learner].gather_rest() {
                    self.deliver(learner);
                }
                self.learners[learner].close();
            }
        }
        if matches!(reason, StopReason::Requested | StopReason::Failed) {
            self.signals.cancelled.store(true, Relaxed);
        }
        if reason == StopReason::Failed || self.options.interrupted.load(Relaxed) {
            self.skip_scoring();
        }
    }

    /// Ends the run with no more play, once training has stopped.
    pub fn skip_scoring(&mut self) {
        self.scoring = Scoring::Never;
    }

    /// Which of the two rounds after training is being played, if one is.
    pub fn last_round(&self) -> Option<u8> {
        match self.stage {
            Stage::Choosing => Some(1),
            Stage::Scoring => Some(2),
            _ => None,
        }
    }

    pub(super) fn move_towards_end(&mut self) {
        let has_learners = self.learners.iter().any(|learner| !learner.has_ended());
        if self.stage == Stage::Saving && (self.options.lockstep || !has_learners) {
            self.join_learners();
            self.stage = Stage::Choosing;
            self.open_final_round();
            if self.scoring == Scoring::AlsoAfter {
                let copies = self.copies;
                self.each_learner(|learner| learner.evaluator.choose_last(&learner.status, copies));
            }
        }
        if self.stage == Stage::Choosing && self.is_round_over() {
            self.stage = Stage::Scoring;
            if self.scoring == Scoring::AlsoAfter {
                let copies = self.copies;
                self.each_learner(|learner| learner.evaluator.score_best(&learner.status, copies));
            }
        }
        if self.stage == Stage::Scoring && self.is_round_over() {
            self.stage = Stage::Closing;
            self.close_league();
            self.each_learner(|learner| learner.evaluator.settle(&learner.status));
        }
        self.save_selections(self.options.lockstep);
    }

    fn each_learner(&mut self, change: impl FnMut(&mut LearnerHandle)) {
        self.learners.iter_mut().for_each(change);
    }

    fn is_round_over(&self) -> bool {
        self.scoring == Scoring::Never
            || !(self.self_play.has_round()
                || self.learners.iter().any(|learner| learner.evaluator.has_round()))
    }

    fn join_learners(&mut self) {
        let results: Vec<_> = self.learners.iter_mut().map(LearnerHandle::join).collect();
        self.each_learner(|learner| learner.evaluator.end_training(&learner.status));
        if let Err(error) = results.into_iter().collect::<Result<()>>() {
            self.result = Err(error);
            self.skip_scoring();
        }
    }

    /// Unless it `may_wait` for the writer, it leaves the rest for the next tick.
    fn save_selections(&mut self, may_wait: bool) {
        let Some(jobs) = &self.jobs else { return };
        // A writer that has ended reports why.
        let is_refused = |job| {
            if may_wait {
                let _ = jobs.send(job);
                return false;
            }
            jobs.try_send(job).is_err_and(|error| error.is_full())
        };
        self.self_play.is_unsaved = self.league_to_save().is_some_and(is_refused);
        for learner in self.learners.iter_mut().filter(|learner| learner.evaluator.is_unsaved) {
            let selection = Box::new(learner.evaluator.selection().clone());
            let job = WriteJob::Select(learner.name().to_owned(), selection);
            learner.evaluator.is_unsaved = is_refused(job);
        }
        let is_unsaved = self.learners.iter().any(|it| it.evaluator.is_unsaved);
        if self.stage == Stage::Closing && !(is_unsaved || self.self_play.is_unsaved) {
            self.jobs = None;
        }
    }

    /// Whether it is time for [`Self::finish`], which then waits only in lockstep.
    pub fn has_ended(&self) -> bool {
        let has_writer = self.writer.as_ref().is_some_and(|writer| !writer.is_finished());
        self.stage == Stage::Closing && (self.options.lockstep || !has_writer)
    }

    /// Stops if need be, and waits until everything is on disk.
    pub fn finish(&mut self) -> Result<()> {
        if self.stop_reason.is_none() {
            self.stop(StopReason::Requested);
        }
        self.skip_scoring();
        self.join_learners();
        self.move_towards_end();
        self.save_selections(true);
        let written = self.writer.as_mut().map_or(Ok(None), |writer| writer.join());
        std::mem::replace(&mut self.result, Ok(())).and(written.map(drop))
    }
}
