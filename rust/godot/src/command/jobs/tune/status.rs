//! What the editor's panel follows of a `tune` run, and what `--json` adds to the run's own figures.

use super::tune_loop::{Activity, Purpose, TuneLoop};
use crate::command::jobs::{JobContext, trials};
use crate::modes::Training;
use knack_run::workflows::task_check::{Stage, TaskCheck};
use knack_taste::guesses::Guess;
use serde_json::{Value, json};

pub struct State {
    /// For programs.
    pub name: &'static str,
    pub message: String,
    /// How much of a recording or a trial is done, and how much there is.
    pub progress: Option<(usize, usize)>,
}

impl TuneLoop {
    pub fn state(&self, context: JobContext) -> State {
        let (name, message, progress) = match self.activity {
            Activity::Recording(purpose, clips) => {
                let message = match purpose {
                    Purpose::Preview => "Recording the old and the new policy.".into(),
                    _ => format!("Recording {clips} clips."),
                };
                ("recording", message, Some((context.recording.saved_count(), clips)))
            }
            Activity::Trial => {
                let message = match self.check.as_ref().map(TaskCheck::stage) {
                    Some(Stage::Baseline | Stage::Idling) => {
                        "Measuring how well the old policy does its task."
                    }
                    Some(Stage::Verifying(_)) => "Verifying that the new policy keeps its task.",
                    Some(Stage::Dial(_)) => "Trying the style dial on the task.",
                    _ => "Trying the latest policy on the task.",
                };
                ("training", message.into(), Some(trials::progress(context)))
            }
            Activity::Waiting if self.schedule.missing_labels() > 0 => {
                ("waiting", self.setup.collector.waiting_for(self.schedule.missing_labels()), None)
            }
            Activity::Waiting | Activity::Training => ("training", "Training.".into(), None),
        };
        State { name, message, progress }
    }

    pub fn status(&self, context: JobContext, State { name, message, progress }: &State) -> Value {
        let (behavior, folder) = (&self.study.behavior.name, &self.setup.folder);
        let status = context.runs.status(context.session, behavior);
        let steps = context.session.mode_as::<Training>().map(|training| training.run.steps());
        let steps = steps.or(status.as_ref().map(|status| status.counters.steps));
        let (warnings, score) = status.map(|status| (status.warnings, status.score)).unzip();
        let snapshot = |steps| json!({"steps": steps, "policy": folder.snapshot(steps).last_policy(behavior).to_string_lossy()});
        let mut task = json!(self.task_report);
        for (number, trade) in
            task.get_mut("trades").and_then(Value::as_array_mut).into_iter().flatten().enumerate()
        {
            trade["policy"] = folder.candidate(behavior, number).to_string_lossy().into();
        }
        let (fitted, library) = (self.fitted.as_ref(), self.setup.collector.library.folder.path());
        json!({
            "state": name,
            "message": message,
            "progress": progress,
            "behavior": behavior,
            "library": self.setup.has_given_library.then(|| library.to_string_lossy()),
            "labels": self.schedule.labels(),
            "wanted_labels": self.schedule.settings.labels,
            "shown_clips": self.study.shown.len(),
            "steps": steps,
            "step_limit": self.schedule.settings.steps,
            "has_pattern": self.study.has_pattern() || fitted.is_some_and(|it| it.has_pattern() && it.taste.ensemble.is_some()),
            "has_taste": self.may_train,
            "explanation": self.explanation.0,
            "guesses": Vec::from_iter(self.explanation.1.iter().map(Guess::to_json)),
            "struck": Vec::from_iter(self.study.struck.of(&self.study.behavior).map(|it| &it.words)),
            "accuracy": fitted.and_then(|it| it.accuracy.held_out),
            "accuracy_in_words": fitted.map(|it| it.in_words()),
            "fit_seconds": fitted.map(|it| it.seconds),
            "task": task,
            "preview": self.preview,
            "recent": score,
            "warnings": warnings,
            "policy": folder.best_policy(behavior).to_string_lossy(),
            "snapshots": Vec::from_iter(folder.snapshots().into_iter().map(snapshot)),
        })
    }
}
