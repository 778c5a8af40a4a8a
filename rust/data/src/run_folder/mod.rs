//! The folder that a training run writes to.

pub mod curves;
pub mod metrics;
mod tensorboard;

use crate::config::{self, Config};
use anyhow::{Context, Result, bail};
use knack_infer::files;
use knack_infer::names;
use knack_infer::policy;
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The newest of `base`, `base-2`, `base-3`... that holds a run, or for a new run the next.
    pub fn numbered(base: &Path, resume: bool) -> Self {
        let (taken, next) = Self::series(base, Self::holds_run);
        taken.into_iter().next().filter(|_| resume).unwrap_or(next)
    }

    /// Those of `base`, `base-2`, `base-3`... that are taken, newest first, and the one after them.
    pub fn series(base: &Path, is_taken: impl Fn(&Self) -> bool) -> (Vec<Self>, Self) {
        let folder = |number: u32| {
            let mut path = base.as_os_str().to_owned();
            if number > 1 {
                path.push(format!("-{number}"));
            }
            Self::new(path)
        };
        let prefix = format!("{}-", base.file_name().unwrap_or_default().to_string_lossy());
        let siblings = files::names_in(base.parent().unwrap_or(base));
        let numbers = siblings.iter().filter_map(|name| name.strip_prefix(&prefix)?.parse().ok());
        let taken: BTreeSet<u32> = numbers.chain([1]).filter(|&it| is_taken(&folder(it))).collect();
        let next = folder(taken.last().map_or(1, |newest| newest.saturating_add(1)));
        (taken.into_iter().rev().map(folder).collect(), next)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn metrics(&self) -> PathBuf {
        self.0.join("metrics.jsonl")
    }

    pub fn checkpoint(&self, behavior: &str) -> PathBuf {
        self.file_of(behavior, "checkpoint")
    }

    pub fn last_policy(&self, behavior: &str) -> PathBuf {
        self.file_of(behavior, &format!("last.{}", policy::EXTENSION))
    }

    pub fn best_policy(&self, behavior: &str) -> PathBuf {
        self.file_of(behavior, &format!("best.{}", policy::EXTENSION))
    }

    /// What the run's evaluations have found.
    pub fn evaluation(&self, behavior: &str) -> PathBuf {
        self.file_of(behavior, "evaluation.json")
    }

    pub fn reward_model(&self, behavior: &str) -> PathBuf {
        self.file_of(behavior, "reward")
    }

    /// A copy of the policy that the run started from.
    pub fn baseline(&self, behavior: &str) -> PathBuf {
        self.file_of(behavior, &format!("baseline.{}", policy::EXTENSION))
    }

    /// A policy that `tune` tried on the task.
    pub fn candidate(&self, behavior: &str, number: usize) -> PathBuf {
        Self(self.0.join("candidates"))
            .file_of(behavior, &format!("{number}.{}", policy::EXTENSION))
    }

    /// A run folder of its own, holding the run as it was at `steps`.
    pub fn snapshot(&self, steps: u64) -> Self {
        Self(self.0.join("snapshots").join(steps.to_string()))
    }

    /// The steps of each snapshot, rising.
    pub fn snapshots(&self) -> Vec<u64> {
        self.numbered_folders("snapshots")
    }

    /// The results of the matches between the pool's policies.
    pub fn league(&self) -> PathBuf {
        self.0.join("league.json")
    }

    /// A run folder of its own, with the past selves of `steps`.
    pub fn pooled(&self, steps: u64) -> Self {
        Self(self.0.join("pool").join(steps.to_string()))
    }

    /// The steps of each folder in the pool, rising.
    pub fn pool(&self) -> Vec<u64> {
        self.numbered_folders("pool")
    }

    /// `rung` is that of the ladder, such as `easy`.
    pub fn rung(&self, behavior: &str, rung: &str) -> PathBuf {
        self.file_of(behavior, &format!("{rung}.{}", policy::EXTENSION))
    }

    fn numbered_folders(&self, within: &str) -> Vec<u64> {
        let names = files::names_in(&self.0.join(within));
        let mut numbers: Vec<_> = names.iter().filter_map(|name| name.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }

    fn file_of(&self, behavior: &str, ending: &str) -> PathBuf {
        self.0.join(format!("{}.{ending}", names::file_stem(behavior)))
    }

    pub fn checkpoints(&self) -> Vec<PathBuf> {
        self.files_ending(".checkpoint")
    }

    pub fn best_policies(&self) -> Vec<PathBuf> {
        self.files_ending(&format!(".best.{}", policy::EXTENSION))
    }

    /// When any behaviour's latest policy was last written.
    pub fn last_saved(&self) -> Option<SystemTime> {
        let policies = self.files_ending(&format!(".last.{}", policy::EXTENSION));
        policies.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max()
    }

    /// Reads and removes the file in which another process gives the run an order.
    pub fn take_control(&self) -> Option<String> {
        let path = self.0.join("control");
        let order = std::fs::read_to_string(&path).ok().filter(|order| !order.trim().is_empty())?;
        let _ = std::fs::remove_file(path);
        Some(order.trim().to_owned())
    }

    pub fn holds_run(&self) -> bool {
        !self.checkpoints().is_empty() || !self.best_policies().is_empty()
    }

    pub fn read_config(&self) -> Result<Config> {
        let bytes = files::read(&self.config(), config::MAX_BYTES)?;
        Config::parse(&bytes).with_context(|| self.config().display().to_string())
    }

    /// Creates the folder and keeps other runs out of it until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let path = self.0.display();
        files::create_ignored_folder(&self.0)?;
        let lock = File::create(self.0.join(".lock"))
            .with_context(|| format!("cannot write to {path}"))?;
        // `is_locked` holds it for an instant. A file system without locks is no reason not to train.
        for _ in 0..5 {
            if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        bail!("another run is training in {path}; stop it, or choose another folder")
    }

    /// Whether a run is training in it.
    pub fn is_locked(&self) -> bool {
        let lock = File::open(self.0.join(".lock"));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn files_ending(&self, ending: &str) -> Vec<PathBuf> {
        let wanted = |name: &String| name.ends_with(ending);
        files::names_in(&self.0).into_iter().filter(wanted).map(|name| self.0.join(name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_run_gets_the_number_after_the_highest_that_is_taken() {
        let runs = tempfile::tempdir().unwrap();
        let base = runs.path().join("maze");
        let name = |folder: RunFolder| folder.0.file_name().unwrap().to_owned();
        let numbered = || [true, false].map(|resume| name(RunFolder::numbered(&base, resume)));
        assert_eq!(numbered(), ["maze", "maze"]);
        for folder in ["maze", "maze-3", "maze-10", "maze-tuned", "maze-tuned-20"] {
            std::fs::create_dir(runs.path().join(folder)).unwrap();
        }
        File::create(runs.path().join("maze-3/default.checkpoint")).unwrap();
        assert_eq!(numbered(), ["maze-3", "maze-4"]);
        let (taken, next) = RunFolder::series(&base, |folder| folder.path().is_dir());
        assert_eq!(Vec::from_iter(taken.into_iter().map(name)), ["maze-10", "maze-3", "maze"]);
        assert_eq!(name(next), "maze-11");
    }
}
