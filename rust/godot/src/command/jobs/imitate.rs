//! `dpo` and `clone`.

use super::{Job, JobContext, JobState, Report, trials};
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
use knack_run::workflows::task_check::TaskCheck;
use knack_taste::study::Study;
use serde_json::json;
use std::sync::Arc;

const NO_PATTERN: &str = "Knack has found no pattern in the labels, so this policy may show no taste. Test it with compare.";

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

    fn save(&self, policy: &Policy, figures: Scalars, notes: Vec<String>) -> Result<Report> {
        let path = new_file(&self.output)?;
        files::write_atomically(&path, &policy.to_bytes()?)?;
        let mut lines = notes;
        lines.extend(figures.iter().map(|(name, value)| format!("{name}: {value:.3}")));
        lines.push(format!("Wrote {}", path.display()));
        let mut json = json!(figures);
        json["policy"] = path.to_string_lossy().into();
        Ok(Report { text: lines.join("\n"), json })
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

pub struct Dpo {
    arguments: DpoArguments,
    learned: Option<Learned>,
}

struct Learned {
    behavior: String,
    policy: Policy,
    figures: Scalars,
    notes: Vec<String>,
    /// `None` if the task is not protected, or the scene has no agent for the policy.
    check: Option<TaskCheck>,
}

impl Job for Dpo {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let is_new = self.learned.is_none();
        let Learned { behavior, policy, figures, notes, check } = match &mut self.learned {
            Some(learned) => learned,
            None => self.learned.insert(self.arguments.learn(context)?),
        };
        let Some(check) = check else {
            return self
                .arguments
                .common
                .save(policy, figures.clone(), notes.clone())
                .map(JobState::Done);
        };
        if !is_new {
            line.show(|| "Checking the new policy on its task".into());
            let Some(played) = trials::result(context) else {
                return Ok(JobState::Working(context.session.decisions()));
            };
            check.take(played, None);
        }
        if check.order().is_none() && check.candidates().next().is_none() {
            check.offer(policy, 1.0);
            check.decide(None);
        }
        if let Some(order) = check.order() {
            trials::begin(context, behavior, order);
            return Ok(JobState::Working(context.session.decisions()));
        }
        let task = check.report(None, None);
        notes.extend(task.iter().map(|task| task.in_words.clone()));
        let mut report =
            self.arguments.common.save(&check.result(), figures.clone(), notes.clone())?;
        report.json["task"] = json!(task);
        Ok(JobState::Done(report))
    }
}

impl DpoArguments {
    pub fn start(self) -> Dpo {
        Dpo { arguments: self, learned: None }
    }

    fn learn(&self, context: JobContext) -> Result<Learned> {
        new_file(&self.common.output)?;
        let in_scene = match scene_behavior(context.session, self.baseline.behavior.as_deref()) {
            Err(_) if self.baseline.policy.is_some() => None,
            found => found?,
        };
        let start = self.baseline.load(in_scene.as_ref().map(|(_, agent)| &**agent))?;
        let mut behavior = start.behavior.clone();
        let of_scene = in_scene.map(|(name, _)| name);
        let own_name = of_scene.clone().filter(|_| self.baseline.policy.is_none());
        behavior.name = own_name.or(self.baseline.behavior.clone()).unwrap_or(behavior.name);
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
        let (policy, figures) = dpo(start.clone(), &dataset, &settings, seed)?;
        godot::global::seed(seed as i64);
        let (name, mut notes) = (of_scene.unwrap_or(behavior.name.clone()), dataset.notes);
        if !self.demonstrations && !Study::of_library(&library, behavior, seed)?.has_pattern() {
            notes.push(NO_PATTERN.into());
        }
        let has_agent = context
            .session
            .roster
            .commanded_agents()
            .iter()
            .any(|it| it.config().behavior == name.as_str());
        if settings.protect_task && !has_agent {
            notes.push(format!("The scene has no agent of the behavior {name:?}, so the result was not checked on its task."));
        }
        let policy = policy.with_dial(&start);
        let check = (settings.protect_task && has_agent).then(|| TaskCheck::new(start, settings));
        Ok(Learned { behavior: name, policy, figures, notes, check })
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
        self.common.save(&policy, figures, Vec::new()).map(JobState::Done)
    }
}
