//! `dpo` and `clone`.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Baseline, Changes, LibraryOption, new_file, scene_behavior};
use anyhow::Result;
use clap::Args;
use knack_data::preferences::{Dataset, behavior_in, demonstrations};
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::files;
use knack_infer::policy::Policy;
use knack_learn::imitation::{against_noise, clone_behavior, dpo};
use serde_json::json;
use std::sync::Arc;

#[derive(Args)]
struct Common {
    #[command(flatten)]
    library: LibraryOption,
    /// The new policy file; an existing one is never overwritten
    #[arg(long, value_name = "FILE")]
    output: String,
    #[command(flatten)]
    changes: Changes,
}

impl Common {
    fn settings(&self, behavior: &str) -> Result<(Settings, u64)> {
        let config = self.changes.config(&[])?;
        config.check_behaviors(&[behavior])?;
        Ok((config.apply(behavior, &Settings::default())?, config.seed.unwrap_or(0)))
    }

    fn save(&self, policy: &Policy, figures: Scalars, notes: Vec<String>) -> Result<JobState> {
        let path = new_file(&self.output)?;
        files::write_atomically(&path, &policy.to_bytes()?)?;
        let mut lines = notes;
        lines.extend(figures.iter().map(|(name, value)| format!("{name}: {value:.3}")));
        lines.push(format!("Wrote {}", path.display()));
        let mut json = json!(figures);
        json["policy"] = path.to_string_lossy().into();
        Ok(JobState::Done(Report { text: lines.join("\n"), json }))
    }
}

#[derive(Args)]
pub struct DpoArguments {
    #[command(flatten)]
    baseline: Baseline,
    /// Learn from the library's recorded play against noised copies of it, in place of labels
    #[arg(long)]
    demonstrations: bool,
    #[command(flatten)]
    common: Common,
}

impl Job for DpoArguments {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        new_file(&self.common.output)?;
        let in_scene = if self.baseline.policy.is_none() {
            scene_behavior(context.session, self.baseline.behavior.as_deref())?
        } else {
            None
        };
        let start = self.baseline.load(in_scene.as_ref().map(|(_, agent)| &**agent))?;
        let mut behavior = start.behavior.clone();
        behavior.name = in_scene
            .map(|(name, _)| name)
            .or(self.baseline.behavior.clone())
            .unwrap_or(behavior.name);
        let ((settings, seed), library) =
            (self.common.settings(&behavior.name)?, self.common.library.open(context.recording));
        let dataset = match self.demonstrations {
            true => {
                against_noise(demonstrations(&library, &behavior)?, settings.dpo_noise as f32, seed)
            }
            false => Dataset::load(&library, &behavior)?,
        };
        // A policy that copies learns to repeat its previous action, if it sees that.
        let copies = self.demonstrations || settings.dpo_cloning_weight > 0.0;
        let start = if copies { start } else { Arc::new(start.with_previous_action()) };
        let (policy, figures) = dpo(start, &dataset, &settings, seed)?;
        self.common.save(&policy, figures, dataset.notes)
    }
}

#[derive(Args)]
pub struct CloneArguments {
    /// Which behavior, if the library has several
    #[arg(long, value_name = "NAME")]
    behavior: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Job for CloneArguments {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        new_file(&self.common.output)?;
        let library = self.common.library.open(context.recording);
        let behavior = behavior_in(&library, self.behavior.as_deref())?;
        let (settings, seed) = self.common.settings(&behavior.name)?;
        let (policy, figures) = clone_behavior(
            behavior.clone(),
            &demonstrations(&library, &behavior)?,
            &settings,
            seed,
        )?;
        self.common.save(&policy, figures, Vec::new())
    }
}
