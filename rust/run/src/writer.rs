//! Writes a run's files.

use crate::evaluation::Selection;
use crate::league::League;
use anyhow::Result;
use crossbeam_channel::Receiver;
use knack_data::run_folder::RunFolder;
use knack_data::run_folder::metrics::{MetricsLog, Row};
use knack_infer::files::{create_ignored_folder, write_atomically};
use knack_infer::policy::Policy;
use knack_learn::checkpoint;
use knack_learn::trainer::Trainer;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

const MOST_KEPT_POLICIES: usize = 20;

pub enum WriteJob {
    Log(Row),
    Save(Box<Trainer>),
    Snapshot(Box<Trainer>),
    /// A snapshot with no checkpoint.
    KeepPolicy(Arc<Policy>),
    /// For the behaviour of that name.
    Select(String, Box<Selection>),
    League(Box<League>),
}

/// Does the jobs in the order given, until every sender is dropped or one fails.
pub fn write_all(folder: &RunFolder, mut log: MetricsLog, jobs: Receiver<WriteJob>) -> Result<()> {
    // By behaviour: what was last chosen, and the policy that was last saved.
    let mut known = HashMap::<String, (Selection, Option<Arc<Policy>>)>::new();
    let mut pooled = BTreeSet::new();
    jobs.iter().try_for_each(|job| match job {
        WriteJob::League(league) => league.save(folder, &mut pooled),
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
        WriteJob::KeepPolicy(policy) => {
            let noise = known.get(&policy.behavior.name).map_or(0.0, |(chosen, _)| chosen.noise);
            keep_policy(folder, &policy.with_noise(noise))
        }
        WriteJob::Select(behavior, chosen) => {
            let (selection, saved) = known.entry(behavior).or_default();
            *selection = *chosen;
            saved.as_ref().map_or(Ok(()), |latest| selection.save(folder, latest))
        }
    })
}

/// Past the limit, it drops the policy that leaves the smallest gap, so the rest span the whole run.
fn keep_policy(folder: &RunFolder, policy: &Policy) -> Result<()> {
    let name = &policy.behavior.name;
    let file = |steps: u64| folder.snapshot(steps).best_policy(name);
    create_ignored_folder(folder.snapshot(policy.steps).path())?;
    write_atomically(&file(policy.steps), &policy.to_bytes()?)?;
    let mut kept = folder.snapshots();
    kept.retain(|&steps| file(steps).exists() && !folder.snapshot(steps).checkpoint(name).exists());
    let crowded = kept.windows(3).min_by_key(|three| three[2] - three[0]);
    if let Some(&[_, steps, _]) = crowded.filter(|_| kept.len() > MOST_KEPT_POLICIES) {
        // A file that is open elsewhere can go next time.
        let _ = std::fs::remove_file(file(steps));
        if folder.snapshot(steps).best_policies().is_empty() {
            let _ = std::fs::remove_dir_all(folder.snapshot(steps).path());
        }
    }
    Ok(())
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
