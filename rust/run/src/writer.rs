//! Writes a run's files.

use crate::evaluation::Selection;
use anyhow::Result;
use knack_data::run_folder::RunFolder;
use knack_data::run_folder::metrics::{MetricsLog, Row};
use knack_infer::files::{create_ignored_folder, write_atomically};
use knack_infer::policy::Policy;
use knack_learn::checkpoint;
use knack_learn::trainer::Trainer;
use std::collections::HashMap;
use std::sync::Arc;

pub enum WriteJob {
    Log(Row),
    Save(Box<Trainer>),
    Snapshot(Box<Trainer>),
    /// For the behaviour of that name.
    Select(String, Box<Selection>),
}

pub struct RunWriter {
    folder: RunFolder,
    log: MetricsLog,
    /// By behaviour: what was last chosen, and the policy that was last saved.
    known: HashMap<String, (Selection, Option<Arc<Policy>>)>,
}

impl RunWriter {
    pub fn new(folder: RunFolder, log: MetricsLog) -> Self {
        Self { folder, log, known: HashMap::new() }
    }

    pub fn write(&mut self, job: WriteJob) -> Result<()> {
        match job {
            WriteJob::Log(row) => self.log.append(&row),
            WriteJob::Save(trainer) => {
                let (selection, saved) =
                    self.known.entry(trainer.behavior.name.clone()).or_default();
                *saved = Some(trainer.policy());
                save(&self.folder, &trainer, selection)
            }
            WriteJob::Snapshot(trainer) => {
                let known = self.known.get(&trainer.behavior.name);
                let noise = known.map_or(0.0, |(selection, _)| selection.noise);
                let folder = self.folder.snapshot(trainer.counters.steps);
                save(&folder, &trainer, &Selection { noise, ..Selection::default() })
            }
            WriteJob::Select(behavior, chosen) => {
                let (selection, saved) = self.known.entry(behavior).or_default();
                *selection = *chosen;
                saved.as_ref().map_or(Ok(()), |latest| selection.save(&self.folder, latest))
            }
        }
    }
}

fn save(folder: &RunFolder, trainer: &Trainer, selection: &Selection) -> Result<()> {
    let name = &trainer.behavior.name;
    create_ignored_folder(folder.path())?;
    if let Some(baseline) = trainer.learner.baseline().filter(|_| !folder.baseline(name).exists()) {
        write_atomically(&folder.baseline(name), &baseline.to_bytes()?)?;
    }
    // First, since a folder with policies and no checkpoint could neither be resumed nor reused.
    write_atomically(&folder.checkpoint(name), &checkpoint::write(trainer)?)?;
    selection.save(folder, &trainer.policy())
}
