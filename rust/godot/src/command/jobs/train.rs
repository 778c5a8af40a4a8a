//! `train`.

use super::{Job, Report, Step};
use crate::command::arguments::{
    Changes, Clips, library_folder, load_policy, load_reward_model, run_folder, scene_behavior,
};
use crate::command::progress::{ProgressLine, brief, duration, grouped};
use crate::command::status::{StatusFile, joined};
use crate::command::time_spent::{Circumstances, TimeSpent};
use crate::director::{self, Summary};
use crate::pace::Pacer;
use crate::workers::Crew;
use crate::{paths, recording};
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use knack_core::config::Config;
use knack_core::library::Library;
use knack_core::random::generator;
use knack_core::run::RunFolder;
use knack_core::settings::Settings;
use knack_learn::run::{Origin, RunOptions, StopReason};
use knack_learn::trainer::Status;
use rand::RngExt;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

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
    /// Copies of the game that feed the learner, this one included; each takes a core
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "live", value_parser = value_parser!(u32).range(1..=256))]
    workers: u32,
    /// Start from this policy, such as a clone, rather than from nothing
    #[arg(long, value_name = "[BEHAVIOR=]FILE")]
    start_from: Option<String>,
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
    /// For the behaviour of that name or the only one, once the scene has agents.
    origin: Option<(Option<String>, Origin)>,
    orders_read_at: Instant,
    /// Whether the control file has said to ask for no more labels.
    pub is_told_to_finish: bool,
    warnings_shown: HashSet<String>,
    /// `None` within `tune`, which writes its own.
    status_file: Option<StatusFile>,
    pacer: Pacer,
    /// Present with more than one worker, as is their number.
    crew: Option<(Crew, u32)>,
}

impl Arguments {
    pub fn start(self, interrupted: Arc<AtomicBool>) -> Result<Train> {
        let start = self.start_from.as_deref().map(load_policy).transpose()?;
        let reward_model =
            self.reward_model.as_deref().map(load_reward_model).transpose()?.map(Arc::new);
        let config = self.changes.config(&[("steps", &self.steps)])?;
        let mut defaults = Config::default();
        if reward_model.is_none() {
            // On the task's own reward there is nothing to game.
            defaults.assign("kl_budget=0")?;
        }
        let sees_previous_action =
            reward_model.is_some() || config.apply("", &Settings::default())?.previous_action;
        let origin = Origin {
            policy: start.as_ref().map(|start| start.policy.clone()),
            sees_previous_action,
            reward_model,
            demonstrations: self
                .demonstrations
                .as_deref()
                .map(|path| Arc::new(Library::open(library_folder(path)))),
            defaults,
        };

        let folder = run_folder(self.run.as_deref(), &paths::scene_name(), self.resume);
        let (mut train, seed) = Train::start(RunOptions {
            folder: folder.clone(),
            resume: self.resume,
            lockstep: !self.live,
            config,
            interrupted: interrupted.clone(),
        })?;
        if self.workers > 1 {
            train.crew = Some((Crew::start(self.workers, seed, interrupted)?, self.workers));
            let others = self.workers as isize - 1;
            director::with(|it| {
                it.training_mut().map(|training| training.run.free_cores -= others)
            });
        }
        train.status_file = Some(StatusFile::new(folder, "train"));
        if origin.policy.is_some()
            || origin.reward_model.is_some()
            || origin.demonstrations.is_some()
        {
            train.origin =
                Some((start.filter(|start| start.is_named).map(|start| start.behavior), origin));
        }
        let order = self.clips.order(None, seed);
        if self.record || order.library.is_some() {
            recording::order(Some(order));
        }
        Ok(train)
    }
}

impl Train {
    /// Starts the run and seeds the scene. Gives that seed too.
    pub fn start(options: RunOptions) -> Result<(Self, u64)> {
        let seed = director::with(|director| {
            let run = director.start_training(options)?;
            // A resumed run must not play its first episodes again.
            anyhow::Ok(match run.steps() {
                0 => run.seed(),
                steps => generator(run.seed(), &format!("scene from {steps}")).random(),
            })
        })?;
        godot::global::seed(seed as i64);
        let now = Instant::now();
        Ok((
            Self {
                started: now,
                origin: None,
                orders_read_at: now,
                is_told_to_finish: false,
                warnings_shown: HashSet::new(),
                status_file: None,
                pacer: Pacer::default(),
                crew: None,
            },
            seed,
        ))
    }

    fn keep_pace(&mut self) -> Result<()> {
        let wanted = director::with(|director| {
            let run = &director.training().filter(|it| !it.is_paused && it.run.is_lockstep())?.run;
            run.lanes().iter().map(|lane| lane.settings.ticks_per_frame).max()
        });
        let Some(wanted) = wanted else { return Ok(()) };
        self.pacer.tick(wanted);
        self.crew.as_mut().map_or(Ok(()), |(crew, _)| crew.tick())
    }

    /// Obeys the run's control file, which is how the editor stops a run on any system.
    fn read_orders(&mut self) {
        if self.orders_read_at.elapsed() < Duration::from_millis(200) {
            return;
        }
        self.orders_read_at = Instant::now();
        director::with(|director| {
            match director.run().and_then(|run| run.folder().take_control()).as_deref() {
                Some("stop") => director.stop_training(StopReason::Requested),
                Some("finish") => self.is_told_to_finish = true,
                _ => {}
            }
        });
    }
}

impl Job for Train {
    fn tick(&mut self, line: &mut ProgressLine) -> Result<Step> {
        if let Some((name, _)) = &self.origin
            && let Some((behavior, _)) = scene_behavior(name.as_deref())?
            && let Some((_, origin)) = self.origin.take()
        {
            director::with(|director| {
                director.training_mut().map(|training| training.run.set_origin(&behavior, origin))
            });
        }
        self.read_orders();
        self.keep_pace()?;
        Ok(director::with(|director| {
            let Some(training) = director.training() else { return Step::Waiting };
            let warnings = training
                .run
                .lanes()
                .iter()
                .flat_map(|lane| lane.status.warnings.iter().chain(&lane.status.advice));
            for warning in warnings.filter(|&warning| self.warnings_shown.insert(warning.clone())) {
                line.say(warning);
            }
            if !training.is_paused {
                line.show_training(&training.run);
            }
            if let Some(file) = self.status_file.as_mut().filter(|file| file.is_due()) {
                let run = &training.run;
                file.try_write(&json!({
                    "state": "training",
                    "steps": run.steps(),
                    "step_limit": run.step_limit(),
                    "steps_per_second": line.steps_per_second,
                    "behaviors": behaviors(run.lanes().iter().map(|lane| &lane.status), run.folder()),
                    "notes": director.warnings(),
                }));
            }
            if training.is_paused { Step::Waiting } else { Step::Working(training.run.steps()) }
        }))
    }

    fn training_stopped(&mut self, summary: &Summary) -> Result<Option<Report>> {
        ensure!(
            !summary.statuses.is_empty(),
            "the scene stopped before any agent had made a decision"
        );
        let seconds = self.started.elapsed().as_secs_f64();
        let ending = match summary.reason {
            StopReason::Steps => "Finished",
            StopReason::Target => "Reached the target",
            StopReason::Gaming => "Stopped on a sign of gaming",
            StopReason::Requested | StopReason::Failed => "Stopped",
        };
        let mut lines = vec![format!(
            "{ending} at {} steps, after {}.",
            grouped(summary.steps()),
            duration(seconds)
        )];
        for status in &summary.statuses {
            let name = &status.policy.behavior.name;
            let best = summary.folder.best_policy(name);
            lines.push(format!(
                "  {name}: {}; best policy: {}",
                brief(status.score.as_ref()),
                best.display()
            ));
            lines.extend(
                status.warnings.iter().chain(&status.advice).map(|warning| format!("  {warning}")),
            );
        }
        let (crew, workers) = self.crew.take().unzip();
        let circumstances = Circumstances {
            workers: workers.unwrap_or(1),
            waited_for_workers: crew.as_ref().map_or(0.0, |crew| crew.waited.as_secs_f64()),
            is_off_policy: summary.is_off_policy,
            frame_bound: self.pacer.obstacle.clone(),
        };
        let time = TimeSpent::of(summary, seconds, circumstances);
        // Under `tune` most of the time goes to labels.
        if self.status_file.is_some() {
            lines.extend([time.in_words(), time.advice.clone()]);
        }
        if summary.reason == StopReason::Requested {
            lines.push("Add --resume to go on.".into());
        }
        let (reason, run) = (summary.reason.name(), summary.folder.path().to_string_lossy());
        let behaviors = behaviors(summary.statuses.iter(), &summary.folder);
        let json = json!({
            "reason": reason,
            "steps": summary.steps(),
            "seconds": seconds,
            "run": run,
            "behaviors": behaviors,
            "time": time,
            "ticks_per_frame": crate::pace::speed_up(),
            "workers_replaced": crew.map_or(0, |crew| crew.replaced()),
        });
        if let Some(file) = &mut self.status_file {
            let notes = director::with(|director| json!(director.warnings()));
            file.try_write(&joined(json!({"state": "done", "notes": notes}), &json));
        }
        Ok(Some(Report { text: lines.join("\n"), json }))
    }
}

fn behaviors<'a>(statuses: impl Iterator<Item = &'a Status>, folder: &RunFolder) -> Value {
    let describe = |Status { policy, counters, score, warnings, advice, .. }: &Status| {
        let name = &policy.behavior.name;
        let best = folder.best_policy(name);
        let best = best.to_string_lossy();
        let about = json!({"steps": counters.steps, "recent": score, "warnings": warnings, "advice": advice, "policy": best});
        (name.clone(), about)
    };
    Value::Object(statuses.map(describe).collect())
}
