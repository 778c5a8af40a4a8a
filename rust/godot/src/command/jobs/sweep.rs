//! `sweep`: trains and scores each run in a process of its own.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::Changes;
use crate::command::child::{ChildCommand, check_scene, parameter_options};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use knack_data::run_folder::RunFolder;
use knack_infer::episode::Score;
use knack_infer::files;
use knack_play::paths;
use knack_run::workflows::sweep::{OverSeeds, Variant, variants};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

const VERSION: u32 = 1;
/// This process's own game is of no use, so it mostly sleeps.
const REST: Duration = Duration::from_millis(100);

/// The runs share the cores among them.
const ALONE: &str = "--workers=1";

#[derive(Args)]
pub struct Arguments {
    /// How many seeds to train, counted up from --seed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100))]
    seeds: u32,
    /// Tries each of these values of a setting, or with param:NAME of a game parameter
    #[arg(long, value_name = "KEY=A,B")]
    vary: Vec<String>,
    /// The decisions of each run
    #[arg(long, value_name = "N")]
    steps: Option<String>,
    #[command(flatten)]
    changes: Changes,
    /// Each run goes on from this policy, or from this run's best ones
    #[arg(long, value_name = "[BEHAVIOR=]FILE|DIR")]
    start_from: Option<String>,
    /// The episodes that score each run
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000_000))]
    episodes: u32,
    /// Score on this scene, in place of the one that trains
    #[arg(long, value_name = "SCENE")]
    eval_scene: Option<String>,
    /// How many runs train at once [default: half of the cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=256))]
    jobs: Option<u32>,
    /// A new folder for the runs [default: runs/SCENE_NAME-sweep]
    #[arg(long, value_name = "DIR")]
    output: Option<String>,
}

struct Trial {
    variant: usize,
    seed: u64,
    folder: PathBuf,
    stage: Stage,
}

enum Stage {
    Waiting,
    Training(ChildCommand),
    Scoring(ChildCommand),
    /// With the report of `eval`.
    Done(Value),
}

pub struct Sweep {
    arguments: Arguments,
    /// Those that every run gets.
    options: Vec<String>,
    output: PathBuf,
    variants: Vec<Variant>,
    trials: Vec<Trial>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Sweep> {
        let first_seed = self.changes.config(&[("steps", &self.steps)])?.seed.unwrap_or(0);
        let variants = variants(&self.vary, self.seeds as usize)?;
        self.eval_scene.as_deref().map(check_scene).transpose()?;
        let base = paths::from_caller("runs").join(format!("{}-sweep", paths::scene_name()));
        let numbered = || RunFolder::series(&base, |it| it.path().exists()).1.path().to_owned();
        let output = self.output.as_deref().map_or_else(numbered, paths::from_caller);
        ensure!(
            files::names_in(&output).is_empty(),
            "{} is not empty; choose another --output",
            output.display()
        );
        let mut options: Vec<_> = self.changes.options().collect();
        options.extend(parameter_options(&context.session.parameters.given()));
        options.extend(self.steps.iter().map(|steps| format!("--steps={steps}")));
        options.extend(
            self.start_from.iter().map(|it| format!("--start-from={}", paths::as_typed(it))),
        );
        let mut trials = Vec::new();
        for variant in 0..variants.len() {
            for seed in (first_seed..).take(self.seeds as usize) {
                let folder = output.join(format!("{}-seed-{seed}", variant + 1));
                trials.push(Trial { variant, seed, folder, stage: Stage::Waiting });
            }
        }
        context.session.stop();
        context.tilers.switch_off();
        Ok(Sweep { arguments: self, options, output, variants, trials })
    }
}

impl Sweep {
    fn advance(&mut self, index: usize, may_start: bool) -> Result<()> {
        let Trial { variant, seed, folder, stage } = &mut self.trials[index];
        let start = |name: &str, scene: Option<&str>, options: Vec<String>| {
            let own = [name.into(), "--run".into(), folder.as_os_str().into()];
            let arguments: Vec<OsString> =
                own.into_iter().chain(options.into_iter().map(Into::into)).collect();
            ChildCommand::start(scene, &arguments, folder.join(format!("{name}.log")))
        };
        match stage {
            Stage::Waiting if may_start => {
                files::create_ignored_folder(folder)?;
                let own = self.variants[*variant]
                    .options()
                    .chain([format!("--seed={seed}"), ALONE.into()]);
                *stage = Stage::Training(start(
                    "train",
                    None,
                    self.options.iter().cloned().chain(own).collect(),
                )?);
            }
            Stage::Training(child) => {
                if child.poll()?.is_some() {
                    let Arguments { eval_scene, episodes, .. } = &self.arguments;
                    *stage = Stage::Scoring(start(
                        "eval",
                        eval_scene.as_deref(),
                        vec![format!("--episodes={episodes}")],
                    )?);
                }
            }
            Stage::Scoring(child) => {
                child.poll()?.into_iter().for_each(|it| *stage = Stage::Done(it))
            }
            Stage::Waiting | Stage::Done(_) => {}
        }
        Ok(())
    }

    fn count(&self, is_wanted: fn(&Stage) -> bool) -> usize {
        self.trials.iter().filter(|trial| is_wanted(&trial.stage)).count()
    }

    fn report(&self) -> Result<Report> {
        let (mut lines, mut results) = (Vec::new(), Vec::new());
        for (index, variant) in self.variants.iter().enumerate() {
            let (mut scores, mut runs, mut can_succeed) =
                (BTreeMap::<String, Vec<Score>>::new(), Vec::new(), false);
            for Trial { folder, stage, .. } in self.trials.iter().filter(|it| it.variant == index) {
                let Stage::Done(report) = stage else { continue };
                let by_behavior: BTreeMap<String, Score> =
                    serde_json::from_value(report["behaviors"].clone())?;
                by_behavior
                    .into_iter()
                    .for_each(|(name, score)| scores.entry(name).or_default().push(score));
                can_succeed |= report["can_succeed"] == true;
                runs.push(folder.to_string_lossy());
            }
            lines.push(format!("{}: {}", index + 1, variant.name()));
            for (behavior, scores) in scores {
                let (returns, rates) =
                    (OverSeeds::returns(&scores), OverSeeds::success_rates(&scores));
                let success = can_succeed.then(|| {
                    format!(", success {}", rates.in_words(|it| format!("{:.0}%", 100.0 * it)))
                });
                lines.push(format!(
                    "  {behavior}: return {}{}",
                    returns.in_words(|it| format!("{it:.2}")),
                    success.unwrap_or_default()
                ));
                results.push(json!({"varied": variant, "behavior": behavior, "return": returns, "success_rate": rates, "runs": runs}));
            }
        }
        lines.push(format!("The runs are in {}", self.output.display()));
        let json = json!({"version": VERSION, "results": results, "output": self.output.to_string_lossy()});
        files::write_atomically(&self.output.join("sweep.json"), json.to_string().as_bytes())?;
        Ok(Report { text: lines.join("\n"), json })
    }
}

impl Job for Sweep {
    fn tick(&mut self, _context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let cores = std::thread::available_parallelism().map_or(1, |count| count.get());
        let jobs = self.arguments.jobs.map_or(cores.div_ceil(2), |jobs| jobs as usize);
        for index in 0..self.trials.len() {
            let busy = self.count(|stage| matches!(stage, Stage::Training(_) | Stage::Scoring(_)));
            self.advance(index, busy < jobs).with_context(|| {
                let Trial { variant, seed, .. } = &self.trials[index];
                format!("the run of seed {seed}, {}", self.variants[*variant].name())
            })?;
        }
        let (done, all) = (self.count(|stage| matches!(stage, Stage::Done(_))), self.trials.len());
        if done == all {
            return self.report().map(JobState::Done);
        }
        line.show_when_changed(format!("{done} of {all} runs are done"));
        std::thread::sleep(REST);
        Ok(JobState::Waiting)
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        bail!(
            "the scene quit before the sweep was done; the runs so far are in {}",
            self.output.display()
        )
    }
}
