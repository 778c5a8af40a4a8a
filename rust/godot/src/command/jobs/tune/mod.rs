//! `tune`.

mod rule_reward;
mod status;
mod tune_loop;

use super::label_collector::LabelCollector;
use super::train::Train;
use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Baseline, Changes, Clips, Judging, run_folder, scene_behavior};
use crate::command::status::{StatusFile, joined};
use crate::modes::{Summary, Training};
use crate::recording::ClipRequest;
use anyhow::{Result, ensure};
use clap::Args;
use knack_data::config::Config;
use knack_data::run_folder::RunFolder;
use knack_play::paths;
use knack_run::run::{Scoring, StopReason, WarmStart, roll_back};
use knack_run::workflows::label_schedule::LabelSchedule;
use knack_taste::study::Study;
use rule_reward::RuleReward;
use serde_json::Value;
use status::State;
use std::path::Path;
use std::sync::Arc;
use tune_loop::{Activity, Setup, TuneLoop};

const NO_PATTERN: &str = "So the result is the old policy. Keep to one question, and add labels with --resume --labels N.";
const UNVERIFIED: &str =
    "No new policy has been verified on the task yet, so the best one is unchanged.";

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
    /// How many labels to have in all, counting those in the library [default: 50]
    #[arg(long, value_name = "N")]
    labels: Option<String>,
    /// The run's total of decisions in training [default: 200000, or 80000 off-policy]
    #[arg(long, value_name = "N")]
    steps: Option<String>,
    #[command(flatten)]
    clips: Clips,
    #[command(flatten)]
    judging: Judging,
    /// Ask for no labels, and use the judge's _score_step() as the reward itself
    #[arg(long, requires = "judge", conflicts_with = "labels")]
    as_reward: bool,
    #[command(flatten)]
    changes: Changes,
    /// Go on from the run's checkpoint, with its settings and its library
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
        let mut config =
            self.changes.config(&[("steps", &self.steps), ("labels", &self.labels)])?;
        let folder =
            run_folder(self.run.as_deref(), &format!("{}-tuned", paths::scene_name()), self.resume);
        if self.resume {
            self.go_on_from(&StatusFile::read(&folder), &mut config)?;
        }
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

    /// A resumed run keeps its library. More labels for one that had finished need more steps too.
    fn go_on_from(&mut self, status: &Value, config: &mut Config) -> Result<()> {
        let library = status["library"].as_str().filter(|path| Path::new(path).is_dir());
        let given = &mut self.clips.library.library;
        *given = given.take().or(library.map(str::to_owned));
        let [steps, limit] = ["steps", "step_limit"].map(|key| status[key].as_u64().unwrap_or(0));
        let wanted = self.labels.as_ref().and_then(|labels| labels.parse().ok());
        let wants_more = wanted > status["labels"].as_u64() && self.roll_back.is_none();
        if wants_more && (1..=steps).contains(&limit) {
            let mut longer = Config::default();
            longer.assign(&format!("steps={}", limit + limit / 2))?;
            longer.merge(std::mem::take(config));
            *config = longer;
        }
        Ok(())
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
        let warm_start = WarmStart {
            policy,
            sees_previous_action: true,
            is_teaching: true,
            ..WarmStart::default()
        };
        Training::change(context.session, |training| {
            training.run.set_warm_start(&behavior, warm_start);
            training.run.is_teaching = true;
            training.only_behavior = Some(behavior.clone());
        });
        context.recording.request(Some(ClipRequest::none()));
        self.behavior = Some(behavior);
        Ok(())
    }

    fn begin_loop(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<()> {
        let Some(mut training) = Training::running(context.session) else { return Ok(()) };
        let steps = training.run.steps();
        let Some(learner) = training.run.learners_mut().first_mut() else { return Ok(()) };
        let (behavior, settings) =
            (learner.status.policy.behavior.clone(), learner.settings.clone());
        let baseline = learner
            .status
            .baseline
            .as_ref()
            .map(|it| Arc::new(it.with_noise(settings.given_noise().unwrap_or(it.play.noise))));
        // Only a result has a dial.
        let earlier_result =
            learner.evaluator.selection().best.clone().filter(|best| best.unstyled.is_some());
        let keeps_promise =
            baseline.is_some() && settings.protect_task && settings.task_reward_weight > 0.0;
        if let Some(safe) = earlier_result.clone().or(baseline.clone()).filter(|_| keeps_promise) {
            learner.evaluator.pin(safe);
            training.run.scoring = Scoring::Never;
        }
        drop(training);

        let library = self.arguments.clips.library.open(context.recording);
        let request = ClipRequest {
            behavior: self.behavior.clone(),
            library: Some(library.folder.clone()),
            ..self.arguments.clips.request(None, self.seed)
        };
        let mut judge = self.arguments.judging.load(self.seed)?;
        let rule = judge.take_if(|_| self.arguments.as_reward);
        ensure!(
            rule.iter().all(|it| it.has_rule()),
            "--as-reward needs a judge with _score_step()"
        );
        let rule = rule.map(|rule| RuleReward::new(rule, request.steps_for(&behavior)));
        let collector = LabelCollector::new(library, judge);
        let labels = collector.count_labels(&behavior);
        if labels > 0 && !self.arguments.resume && rule.is_none() {
            let folder = collector.library.folder.path().display();
            line.say(&format!("{folder} has {labels} labels already, and they count. To teach another taste, give another --library."));
        }
        let schedule = LabelSchedule::new(settings, steps, labels, baseline.is_none());
        let folder = self.folder.clone();
        let setup = Setup {
            collector,
            rule,
            request,
            folder,
            baseline,
            earlier_result,
            keeps_promise,
            has_given_library: self.arguments.clips.library.library.is_some(),
        };
        self.tune_loop = Some(TuneLoop::new(setup, Study::new(behavior, self.seed), schedule));
        Ok(())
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
                self.begin_loop(context, line)
            }?;
            return Ok(JobState::Working(context.session.decisions()));
        };
        if std::mem::take(&mut self.train.is_told_to_finish) {
            tune_loop.ask_no_more()?;
        }
        let step = tune_loop.tick(context, line)?;
        if self.status_file.is_due() {
            let state = tune_loop.state(context);
            self.status_file.try_write(&tune_loop.status(context, &state));
            if state.progress.is_some() || state.name == "waiting" {
                line.show_when_changed(state.message);
            }
        }
        Ok(step)
    }

    fn after_step(&mut self, context: JobContext) -> Result<()> {
        let Some(TuneLoop { setup, study, activity: Activity::Training, .. }) = &mut self.tune_loop
        else {
            return Ok(());
        };
        setup
            .rule
            .iter_mut()
            .try_for_each(|rule| rule.score_latest_steps(context.session, &study.behavior))
    }

    fn training_stopped(
        &mut self,
        context: JobContext,
        summary: &Summary,
    ) -> Result<Option<Report>> {
        let mut report = self.train.training_stopped(context, summary)?;
        if let Some((report, tune_loop)) = report.as_mut().zip(self.tune_loop.as_ref()) {
            let message = report.text.lines().next().unwrap_or_default().to_owned();
            let mut status =
                tune_loop.status(context, &State { name: "done", message, progress: None });
            status["reason"] = summary.reason.name().into();
            self.status_file.write(&status)?;
            report.json = joined(report.json.take(), &status);
            let of_task = match (&tune_loop.task_report, summary.reason) {
                (Some(task), _) => &task.in_words,
                (None, StopReason::NoPattern | StopReason::Steps) if !tune_loop.may_train => {
                    NO_PATTERN
                }
                (None, _) if tune_loop.setup.keeps_promise => UNVERIFIED,
                (None, _) => "",
            };
            for line in
                [&tune_loop.explanation.0[..], of_task].into_iter().filter(|it| !it.is_empty())
            {
                report.text += &format!("\n{line}");
            }
        }
        Ok(report)
    }
}
