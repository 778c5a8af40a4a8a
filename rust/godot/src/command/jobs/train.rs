//! `train`.

use super::{Job, Report, Step};
use crate::command::arguments::{Changes, Clips, run_folder};
use crate::command::progress::{ProgressLine, brief, duration, grouped};
use crate::director::{self, Summary};
use crate::{paths, recording};
use anyhow::{Result, ensure};
use clap::Args;
use knack_core::random::generator;
use knack_learn::run::{RunOptions, StopReason};
use rand::RngExt;
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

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
    /// Record a clip now and then, even if the scene has no recorder
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    clips: Clips,
}

pub struct Train {
    started: Instant,
}

impl Arguments {
    pub fn start(self, interrupted: Arc<AtomicBool>) -> Result<Train> {
        let (train, seed) = Train::start(RunOptions {
            folder: run_folder(self.run.as_deref(), &paths::scene_name(), self.resume),
            resume: self.resume,
            lockstep: !self.live,
            config: self.changes.config(&[("steps", &self.steps)])?,
            interrupted,
        })?;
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
        Ok((Self { started: Instant::now() }, seed))
    }
}

impl Job for Train {
    fn tick(&mut self, line: &mut ProgressLine) -> Result<Step> {
        Ok(director::with(|director| {
            let Some(training) = director.training() else { return Step::Waiting };
            line.show_training(&training.run);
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
            StopReason::Requested | StopReason::Failed => "Stopped",
        };
        let mut lines = vec![format!(
            "{ending} at {} steps, after {}.",
            grouped(summary.steps()),
            duration(seconds)
        )];
        let mut behaviors = serde_json::Map::new();
        for status in &summary.statuses {
            let name = &status.policy.behavior.name;
            let best = summary.folder.best_policy(name);
            lines.push(format!(
                "  {name}: {}; best policy: {}",
                brief(status.score.as_ref()),
                best.display()
            ));
            behaviors.insert(
                name.clone(),
                json!({"steps": status.counters.steps, "recent": status.score}),
            );
        }
        if summary.reason == StopReason::Requested {
            lines.push("Add --resume to go on.".into());
        }
        let (reason, run) = (summary.reason.name(), summary.folder.path().to_string_lossy());
        let json = json!({"reason": reason, "steps": summary.steps(), "seconds": seconds, "run": run, "behaviors": behaviors});
        Ok(Some(Report { text: lines.join("\n"), json }))
    }
}
