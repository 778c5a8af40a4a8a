//! `tune`.

mod tune_loop;

use super::label_collector::LabelCollector;
use super::train::Train;
use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Baseline, Changes, Clips, Judging, run_folder, scene_behavior};
use crate::command::status::{StatusFile, joined};
use crate::modes::{Summary, Training};
use crate::recording::ClipRequest;
use anyhow::Result;
use clap::Args;
use knack_data::config::Config;
use knack_data::preferences::Proportion;
use knack_data::run_folder::RunFolder;
use knack_play::paths;
use knack_run::run::{WarmStart, roll_back};
use knack_run::workflows::label_schedule::DEFAULT_STEPS;
use serde_json::{Value, json};
use tune_loop::TuneLoop;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    baseline: Baseline,
    /// Start from nothing; with --set task_reward_weight=0 it learns from labels alone
    #[arg(long, conflicts_with = "policy")]
    from_scratch: bool,
    /// The folder for policies, snapshots and logs [default: a new runs/SCENE_NAME-tuned]
    #[arg(long, value_name = "DIR")]
    run: Option<String>,
    /// How many labels to have in all, counting those in the library [default: 200]
    #[arg(long, value_name = "N")]
    labels: Option<String>,
    /// The run's total of decisions [default: 200000]
    #[arg(long, value_name = "N")]
    steps: Option<String>,
    #[command(flatten)]
    clips: Clips,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    changes: Changes,
    /// Go on from the run's checkpoint, with its settings
    #[arg(long)]
    resume: bool,
    /// Go back to the run's snapshot at this many steps, and go on from there
    #[arg(long, value_name = "STEPS")]
    roll_back: Option<u64>,
}

pub struct Tune {
    arguments: Arguments,
    train: Train,
    folder: RunFolder,
    seed: u64,
    /// Known once the scene has agents.
    behavior: Option<String>,
    /// Present once they have observed.
    tune_loop: Option<TuneLoop>,
    status_file: StatusFile,
}

impl Arguments {
    pub fn start(mut self, context: JobContext) -> Result<Tune> {
        self.resume |= self.roll_back.is_some();
        let config = self.changes.config(&[("steps", &self.steps), ("labels", &self.labels)])?;
        let folder =
            run_folder(self.run.as_deref(), &format!("{}-tuned", paths::scene_name()), self.resume);
        if let Some(steps) = self.roll_back {
            let aside = roll_back(&folder, steps)?;
            godot::global::godot_print!(
                "Rolled back to {steps} steps. What came after is in {}",
                aside.display()
            );
        }
        let (train, seed) =
            Train::start(context, context.run_options(folder.clone(), self.resume, config))?;
        Training::change(context.session, |training| training.set_paused(true));
        Ok(Tune {
            arguments: self,
            train,
            status_file: StatusFile::new(folder.clone(), "tune"),
            folder,
            seed,
            behavior: None,
            tune_loop: None,
        })
    }
}

impl Tune {
    fn choose_behavior(&mut self, context: JobContext) -> Result<()> {
        let Arguments { baseline, from_scratch, resume, .. } = &self.arguments;
        let Some((behavior, agent)) =
            scene_behavior(context.session, baseline.behavior.as_deref())?
        else {
            return Ok(());
        };
        // A checkpoint holds its own baseline.
        let policy = (!from_scratch && !resume).then(|| baseline.load(Some(&agent))).transpose()?;
        let mut defaults = Config::default();
        defaults.assign(&format!("steps={DEFAULT_STEPS}"))?;
        let warm_start =
            WarmStart { policy, sees_previous_action: true, defaults, ..WarmStart::default() };
        Training::change(context.session, |training| {
            training.run.set_warm_start(&behavior, warm_start);
            training.run.fits_reward_models = true;
            training.only_behavior = Some(behavior.clone());
        });
        self.behavior = Some(behavior);
        Ok(())
    }

    fn begin_loop(&mut self, context: JobContext) -> Result<()> {
        let learner = Training::running(context.session).and_then(|training| {
            let learner = training.run.learners().first()?;
            Some((
                learner.status.policy.behavior.clone(),
                learner.settings.clone(),
                training.run.steps(),
            ))
        });
        let Some((behavior, settings, steps)) = learner else { return Ok(()) };
        let collector = LabelCollector::new(
            self.arguments.clips.library.open(context.recording),
            self.arguments.judging.load(self.seed)?,
        );
        let library = Some(collector.library.folder.clone());
        let request = ClipRequest {
            behavior: self.behavior.clone(),
            library,
            ..self.arguments.clips.request(None, self.seed)
        };
        self.tune_loop = Some(TuneLoop::new(
            collector,
            behavior,
            (settings, steps),
            request,
            self.folder.clone(),
        ));
        Ok(())
    }

    /// What the editor's panel follows, and what `--json` adds to the run's own figures.
    fn status(
        &self,
        context: JobContext,
        tune_loop: &TuneLoop,
        state: &str,
        message: &str,
    ) -> Value {
        let behavior = &tune_loop.behavior.name;
        let status = context.runs.status(context.session, behavior);
        let steps = context.session.mode_as::<Training>().map(|training| training.run.steps());
        let steps = steps.or(status.as_ref().map(|status| status.counters.steps));
        let (warnings, score) = status.map(|status| (status.warnings, status.score)).unzip();
        let accuracy: Option<Proportion> =
            tune_loop.fitted.as_ref().and_then(|fitted| fitted.accuracy.held_out);
        let snapshot = |steps| json!({"steps": steps, "policy": self.folder.snapshot(steps).last_policy(behavior).to_string_lossy()});
        json!({
            "state": state,
            "message": message,
            "behavior": behavior,
            "labels": tune_loop.schedule.labels,
            "wanted_labels": tune_loop.schedule.settings.labels,
            "steps": steps,
            "step_limit": tune_loop.schedule.settings.steps,
            "accuracy": accuracy,
            "accuracy_in_words": tune_loop.fitted.as_ref().map(|fitted| fitted.in_words()),
            "fit_seconds": tune_loop.fitted.as_ref().map(|fitted| fitted.seconds),
            "recent": score,
            "warnings": warnings,
            "policy": self.folder.last_policy(behavior).to_string_lossy(),
            "snapshots": self.folder.snapshots().into_iter().map(snapshot).collect::<Vec<_>>(),
        })
    }
}

impl Job for Tune {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let step = self.train.tick(context, line)?;
        if Training::running(context.session).is_none() {
            return Ok(step);
        }
        let Some(tune_loop) = &mut self.tune_loop else {
            if self.behavior.is_none() {
                self.choose_behavior(context)
            } else {
                self.begin_loop(context)
            }?;
            return Ok(JobState::Working(context.session.decisions()));
        };
        if std::mem::take(&mut self.train.is_told_to_finish) {
            tune_loop.ask_no_more();
        }
        let step = tune_loop.tick(context, line)?;
        if let Some(tune_loop) = self.tune_loop.as_ref().filter(|_| self.status_file.is_due()) {
            let (state, message) = tune_loop.state(context);
            let status = self.status(context, tune_loop, state, &message);
            self.status_file.try_write(&status);
        }
        Ok(step)
    }

    fn training_stopped(
        &mut self,
        context: JobContext,
        summary: &Summary,
    ) -> Result<Option<Report>> {
        let mut report = self.train.training_stopped(context, summary)?;
        if let Some((report, tune_loop)) = report.as_mut().zip(self.tune_loop.as_ref()) {
            let mut status = self.status(
                context,
                tune_loop,
                "done",
                report.text.lines().next().unwrap_or_default(),
            );
            status["reason"] = summary.reason.name().into();
            self.status_file.write(&status)?;
            report.json = joined(report.json.take(), &status);
        }
        Ok(report)
    }
}
