//! Writes a run's files.

use crate::evaluation::Selection;
use anyhow::Result;
use crossbeam_channel::Receiver;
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

/// Does the jobs in the order given, until every sender is dropped or one fails.
pub fn write_all(folder: &RunFolder, mut log: MetricsLog, jobs: Receiver<WriteJob>) -> Result<()> {
    // By behaviour: what was last chosen, and the policy that was last saved.
    let mut known = HashMap::<String, (Selection, Option<Arc<Policy>>)>::new();
    jobs.iter().try_for_each(|job| match job {
        WriteJob::Log(row) => log.append(&row),
        WriteJob::Save(trainer) => {
            let (selection, saved) = known.entry(trainer.behavior.name.clone()).or_default();
            *saved = Some(trainer.policy());
            save(folder, &trainer, selection)
        }
        WriteJob::Snapshot(trainer) => {
            let noise = known.get(&trainer.behavior.name).map_or(0.0, |(chosen, _)| chosen.noise);
            let folder = folder.snapshot(trainer.counters.steps);
            save(&folder, &trainer, &Selection { noise, ..Selection::default() })
        }
        WriteJob::Select(behavior, chosen) => {
            let (selection, saved) = known.entry(behavior).or_default();
            *selection = *chosen;
            saved.as_ref().map_or(Ok(()), |latest| selection.save(folder, latest))
        }
    })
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
