//! `train`.

use super::workers::Workers;
use super::{Job, JobContext, JobState, Report};
use crate::command::arguments::{
    Changes, Clips, library_folder, load_policy, load_reward_model, load_run, restore_parameters,
    run_folder, scene_behavior,
};
use crate::command::behaviors;
use crate::command::child::{ChildCommand, check_scene};
use crate::command::figures::{self, duration, grouped};
use crate::command::profiler::Profiler;
use crate::command::progress::ProgressLine;
use crate::command::status::{StatusFile, joined};
use crate::command::time_spent::{Circumstances, TimeSpent};
use crate::modes::{BehaviorReport, GivenPolicy, Summary, Training};
use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use knack_data::config::Config;
use knack_data::library::Library;
use knack_data::run_folder::RunFolder;
use knack_data::settings::Settings;
use knack_infer::random::generator;
use knack_learn::trainer::Status;
use knack_play::session::Session;
use knack_play::{diagnostics, engine, pace, paths};
use knack_run::run::{Run, RunOptions, Scoring, StopReason, WarmStart};
use rand::RngExt;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// After an order to stop, the last rounds get this long.
const SCORING_AFTER_STOP: Duration = Duration::from_secs(10);
/// They are given up in a game that goes this many ticks with no decision.
const MOST_IDLE_TICKS: u64 = 3600;

#[derive(Args)]
pub struct Arguments {
    /// The folder for policies, checkpoints and logs [default: a new runs/SCENE_NAME]
    #[arg(long, value_name = "DIR")]
    run: Option<String>,
    /// The run's total of decisions, also on resume; 0 never stops
    #[arg(long, value_name = "N")]
    steps: Option<String>,
    #[command(flatten)]
    changes: Changes,
    /// Go on from the run's checkpoint, with its settings
    #[arg(long)]
    resume: bool,
    /// Never wait for the learner, and drop what it has no time for; not repeatable
    #[arg(long)]
    live: bool,
    /// Copies of the game that feed the learner, this one included; each takes a core [default: as many as the game and the machine can use]
    #[arg(long, value_name = "N", conflicts_with = "live", value_parser = value_parser!(u32).range(1..=256))]
    workers: Option<u32>,
    /// Go on from this policy, or from this run's best ones, also after an edit of the scene
    #[arg(long, value_name = "[BEHAVIOR=]FILE|DIR")]
    start_from: Option<String>,
    /// Afterwards, score the best policy on this scene too
    #[arg(long, value_name = "SCENE")]
    eval_scene: Option<String>,
    /// Add this model's reward, from probe --save or a tune run, to the scene's own
    #[arg(long, value_name = "FILE")]
    reward_model: Option<String>,
    /// Put this library's recorded play into an off-policy learner's buffer
    #[arg(long, value_name = "DIR")]
    demonstrations: Option<String>,
    /// Record a clip now and then, even if the scene has no recorder
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    clips: Clips,
}

pub struct Train {
    started: Instant,
    /// Until the scene has agents: how its behaviours are to start, and from which policies.
    warm_start: Option<(WarmStart, Vec<GivenPolicy>)>,
    eval_scene: Option<String>,
    workers: Workers,
    profiler: Profiler,
    orders_read_at: Instant,
    /// Whether the control file has said to ask for no more labels.
    pub is_told_to_finish: bool,
    warnings_shown: HashSet<String>,
    /// Of all learners, when their warnings were last looked at.
    updates_seen: Option<u64>,
    /// `None` within `tune`, which writes its own.
    status_file: Option<StatusFile>,
    ticks_per_frame: u32,
    told_to_stop_at: Option<Instant>,
    /// After training: the agents' decisions, and the ticks since the last.
    idle: (u64, u64),
    /// Held past the run's end: an unlocked folder whose status is not "done" counts as interrupted.
    _folder_lock: Arc<File>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Train> {
        self.eval_scene.as_deref().map(check_scene).transpose()?;
        let starts =
            match self.start_from.as_deref().map(|it| (it, RunFolder::new(paths::from_caller(it))))
            {
                Some((_, run)) if run.path().is_dir() => {
                    restore_parameters(&run, context.session)?;
                    load_run(&run, RunFolder::best_policy)?
                }
                Some((file, _)) => vec![load_policy(file)?],
                None => Vec::new(),
            };
        let reward_model =
            self.reward_model.as_deref().map(load_reward_model).transpose()?.map(Arc::new);
        let needs_motion = reward_model.as_ref().is_some_and(|taste| taste.needs_motion());
        ensure!(
            !needs_motion || self.workers.unwrap_or(1) == 1,
            "this reward model watches how the agents move, which it cannot do in other processes; leave out --workers"
        );
        let config = self.changes.config(&[("steps", &self.steps)])?;
        let mut defaults = Config::default();
        if reward_model.is_none() {
            // On the task's own reward there is nothing to game.
            defaults.assign("kl_budget=0")?;
        }
        let sees_previous_action =
            reward_model.is_some() || config.apply("", &Settings::default())?.previous_action;
        let warm_start = WarmStart {
            policy: None,
            is_carried: true,
            is_teaching: false,
            sees_previous_action,
            reward_model,
            demonstrations: self
                .demonstrations
                .as_deref()
                .map(|path| Arc::new(Library::open(library_folder(path)))),
            defaults,
        };

        let folder = run_folder(self.run.as_deref(), &paths::scene_name(), self.resume);
        let options = context.run_options(folder.clone(), self.resume, config);
        let (mut train, seed) =
            Train::start(context, RunOptions { lockstep: !self.live, ..options })?;
        train.eval_scene = self.eval_scene;
        if let Some(mut training) = context.session.mode_as::<Training>() {
            let count = self.workers.or((self.live || needs_motion).then_some(1));
            train.workers = Workers::start(context, &mut training.run, count, seed)?;
        }
        train.status_file = Some(StatusFile::new(folder, "train"));
        if !starts.is_empty()
            || warm_start.reward_model.is_some()
            || warm_start.demonstrations.is_some()
        {
            train.warm_start = Some((warm_start, starts));
        }
        let request = self.clips.request(None, seed);
        if self.record || request.library.is_some() {
            context.recording.request(Some(request));
        }
        Ok(train)
    }
}

impl Train {
    /// Starts the run and seeds the scene. Gives that seed too.
    pub fn start(context: JobContext, options: RunOptions) -> Result<(Self, u64)> {
        let (seed, folder_lock) = context.runs.start(context.session, options, |run| {
            run.scoring = Scoring::AlsoAfter;
            // A resumed run must not play its first episodes again.
            let seed = match run.steps() {
                0 => run.seed(),
                steps => generator(run.seed(), &format!("scene from {steps}")).random(),
            };
            (seed, run.share_lock())
        })?;
        godot::global::seed(seed as i64);
        let now = Instant::now();
        Ok((
            Self {
                started: now,
                warm_start: None,
                eval_scene: None,
                workers: Workers::default(),
                profiler: Profiler::default(),
                orders_read_at: now,
                is_told_to_finish: false,
                warnings_shown: HashSet::new(),
                updates_seen: None,
                status_file: None,
                ticks_per_frame: 1,
                told_to_stop_at: None,
                idle: (0, 0),
                _folder_lock: folder_lock,
            },
            seed,
        ))
    }

    /// Gives each behaviour its start, once the scene has agents.
    fn hand_out_starts(&mut self, session: &Session, run: &mut Run) -> Result<()> {
        let agents = session.roster.commanded_agents();
        let Some((warm_start, starts)) = self.warm_start.take_if(|_| !agents.is_empty()) else {
            return Ok(());
        };
        let with = |start: Option<&GivenPolicy>| WarmStart {
            policy: start.map(|it| it.policy.clone()),
            ..warm_start.clone()
        };
        let has_several =
            agents.iter().any(|agent| agent.config().behavior != agents[0].config().behavior);
        if starts.len() > 1 || (has_several && starts.iter().any(|start| start.is_from_run)) {
            let is_in_scene = |start: &GivenPolicy| {
                agents.iter().any(|it| it.config().behavior == start.behavior.as_str())
            };
            ensure!(
                starts.iter().any(is_in_scene),
                "--start-from: the scene has none of that run's behaviors"
            );
            starts.iter().for_each(|start| run.set_warm_start(&start.behavior, with(Some(start))));
        } else {
            let name =
                starts.first().filter(|start| start.is_named).map(|start| start.behavior.as_str());
            let behavior = scene_behavior(session, name)?;
            behavior.iter().for_each(|(name, _)| run.set_warm_start(name, with(starts.first())));
        }
        Ok(())
    }

    fn keep_pace(&mut self, session: &Session, training: &mut Training) -> Result<()> {
        let is_learning =
            training.is_running() && !training.is_paused() && training.run.is_lockstep();
        let wanted =
            training.run.learners().iter().map(|learner| learner.settings.ticks_per_frame).max();
        let Some(wanted) = wanted.filter(|_| is_learning) else { return Ok(()) };
        let factor = wanted.max(1) as u32;
        if factor != pace::speed_up() && engine::is_headless() {
            pace::set_speed_up(factor);
            self.ticks_per_frame = factor;
        }
        self.workers.tick(session, &mut training.run)
    }

    /// Call in each tick after training. Those rounds are played at the game's own pace.
    fn follow_scoring(&mut self, session: &Session, run: &mut Run, line: &mut ProgressLine) {
        if pace::speed_up() != 1 && engine::is_headless() {
            pace::set_speed_up(1);
        }
        let (decisions, ticks) = (session.decisions(), self.idle.1);
        self.idle = (decisions, if decisions == self.idle.0 { ticks + 1 } else { 0 });
        // The editor stops `tune` as it closes, and cannot wait.
        let patience = if self.status_file.is_some() { SCORING_AFTER_STOP } else { Duration::ZERO };
        let is_late = self.told_to_stop_at.is_some_and(|time| time.elapsed() >= patience);
        if is_late || self.idle.1 > MOST_IDLE_TICKS {
            run.skip_scoring();
        }
        line.show(|| "Scoring the policy as a game plays it".into());
    }

    /// Obeys the run's control file, which is how the editor stops a run on any system.
    fn read_orders(&mut self, run: &mut Run) {
        if self.orders_read_at.elapsed() < Duration::from_millis(200) {
            return;
        }
        self.orders_read_at = Instant::now();
        match run.folder().take_control().as_deref() {
            Some("stop") => {
                self.told_to_stop_at.get_or_insert_with(Instant::now);
                run.stop(StopReason::Requested);
            }
            Some("finish") => self.is_told_to_finish = true,
            _ => {}
        }
    }

    fn write_status(&mut self, session: &Session, training: &Training, line: &ProgressLine) {
        let Some(file) = self.status_file.as_mut().filter(|file| file.is_due()) else { return };
        let run = &training.run;
        let statuses = run.learners().iter().map(|learner| &learner.status);
        file.try_write(&json!({
            "state": "training",
            "is_scoring": run.last_round().is_some(),
            "steps": run.steps(),
            "step_limit": run.step_limit(),
            "steps_per_second": line.steps_per_second,
            "behaviors": behaviors::describe(statuses, &training.reports(session), run.folder()),
            "notes": diagnostics::warnings(),
        }));
    }

    fn show_new_warnings(
        &mut self,
        session: &Session,
        training: &Training,
        line: &mut ProgressLine,
    ) {
        let learners = training.run.learners();
        let updates = learners.iter().map(|learner| learner.status.counters.updates).sum();
        if self.updates_seen.replace(updates) == Some(updates) {
            return;
        }
        for (learner, report) in learners.iter().zip(training.reports(session)) {
            let warnings = warnings_of(&learner.status, &report);
            warnings
                .filter(|&it| self.warnings_shown.insert(it.clone()))
                .for_each(|it| line.say(it));
        }
    }
}

impl Job for Train {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let session = context.session;
        let Some(mut training) = session.mode_as::<Training>() else {
            return Ok(JobState::Waiting);
        };
        if self.warm_start.is_some() {
            self.hand_out_starts(session, &mut training.run)?;
        }
        self.workers.choose(context, &mut training.run, line)?;
        // A live game must not stall for it.
        if training.run.is_lockstep() && self.status_file.is_some() {
            self.profiler.tick();
        }
        self.read_orders(&mut training.run);
        self.keep_pace(session, &mut training)?;
        if training.run.last_round().is_some() {
            self.follow_scoring(session, &mut training.run, line);
        }
        self.write_status(session, &training, line);
        if !training.is_running() {
            return Ok(JobState::Waiting);
        }
        self.show_new_warnings(session, &training, line);
        if training.is_paused() {
            return Ok(JobState::Waiting);
        }
        line.show_training(session, &training);
        Ok(JobState::Working(training.run.steps() + training.run.self_play.decisions))
    }

    fn training_stopped(
        &mut self,
        context: JobContext,
        summary: &Summary,
    ) -> Result<Option<Report>> {
        ensure!(
            !summary.statuses.is_empty(),
            "the scene stopped before any agent had made a decision"
        );
        let seconds = self.started.elapsed().as_secs_f64();
        let ending = match summary.reason {
            StopReason::Steps => "Finished",
            StopReason::Target => "Reached the target",
            StopReason::Gaming => "Stopped on a sign of gaming",
            StopReason::NoPattern | StopReason::Requested | StopReason::Failed => "Stopped",
        };
        let mut lines = vec![format!(
            "{ending} at {} steps, after {}.",
            grouped(summary.steps()),
            duration(seconds)
        )];
        for (status, report) in summary.statuses.iter().zip(&summary.reports) {
            let name = &status.policy.behavior.name;
            let best = summary.folder.best_policy(name);
            // `tune` tells of its own result.
            let is_told = self.status_file.is_none() && report.best.is_none();
            let score = format!("{}; ", figures::of_best(status.score.as_ref(), report));
            let score = if is_told { "" } else { &score };
            lines.push(format!("  {name}: {score}best policy: {}", best.display()));
            lines.extend(report.best_policy.map(|(steps, noise)| {
                format!(
                    "  That policy is from step {}, and plays with action noise {noise}.",
                    grouped(steps)
                )
            }));
            lines.extend(figures::of_ladder(report).map(|ladder| format!("  {ladder}")));
            lines.extend(warnings_of(status, report).map(|warning| format!("  {warning}")));
        }
        let workers = std::mem::take(&mut self.workers);
        let (workers, workers_replaced, waited_for_workers) =
            (workers.count(), workers.replaced(), { workers }.waited_seconds());
        let circumstances = Circumstances {
            workers,
            waited_for_workers,
            costliest: self.profiler.costliest(seconds),
            is_off_policy: summary.is_off_policy,
        };
        let time = TimeSpent::of(context.session, summary, seconds, circumstances);
        // Under `tune` most of the time goes to labels.
        if self.status_file.is_some() {
            lines.extend([time.in_words(), time.advice.clone()]);
            lines.extend(time.costliest_in_words.clone());
        }
        lines.extend(figures::parameters(context.session));
        let mut elsewhere = Value::Null;
        if let Some(scene) =
            self.eval_scene.as_deref().filter(|_| summary.reason != StopReason::Requested)
        {
            let arguments = ["eval".into(), "--run".into(), summary.folder.path().into()];
            let log = summary.folder.path().join("eval.log");
            elsewhere = ChildCommand::start(Some(scene), &arguments, log)?
                .wait()
                .context("the run is saved, but --eval-scene failed")?;
            lines.push(format!(
                "On {scene}: {}",
                elsewhere["in_words"].as_str().unwrap_or_default()
            ));
        }
        if summary.reason == StopReason::Requested {
            lines.push("Add --resume to go on.".into());
        }
        let (reason, run) = (summary.reason.name(), summary.folder.path().to_string_lossy());
        let behaviors =
            behaviors::describe(summary.statuses.iter(), &summary.reports, &summary.folder);
        let json = json!({
            "reason": reason,
            "steps": summary.steps(),
            "seconds": seconds,
            "run": run,
            "behaviors": behaviors,
            "time": time,
            "ticks_per_frame": self.ticks_per_frame,
            "workers": workers,
            "workers_replaced": workers_replaced,
            "parameters": figures::parameters_as_json(context.session),
            "eval_scene": elsewhere,
        });
        if let Some(file) = &mut self.status_file {
            let notes = diagnostics::warnings();
            // The run is saved, whatever becomes of this.
            let _ = file.write(&joined(json!({"state": "done", "notes": notes}), &json));
        }
        Ok(Some(Report { text: lines.join("\n"), json }))
    }
}

fn warnings_of<'a>(
    status: &'a Status,
    report: &'a BehaviorReport,
) -> impl Iterator<Item = &'a String> {
    status.warnings.iter().chain(&status.advice).chain(&report.notes)
}
