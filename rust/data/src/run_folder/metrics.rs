//! A run's log: each row goes to `metrics.jsonl` and to a TensorBoard event file.

use super::RunFolder;
use super::tensorboard::EventFile;
use anyhow::{Context, Result};
use knack_infer::files;
use knack_infer::tensor_file::{self, Versioned};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

const VERSION: u32 = 1;

/// Values by tag, such as `train/critic_loss`.
pub type Scalars = BTreeMap<String, f64>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub version: u32,
    pub behavior: String,
    /// The behaviour's steps so far.
    pub step: u64,
    #[serde(flatten)]
    pub scalars: Scalars,
}

impl Row {
    pub fn new(behavior: &str, step: u64, mut scalars: Scalars) -> Self {
        // JSON has no word for the others.
        scalars.retain(|_, value| value.is_finite());
        Self { version: VERSION, behavior: behavior.to_owned(), step, scalars }
    }
}

pub struct MetricsLog {
    path: PathBuf,
    lines: File,
    events: EventFile,
    /// The behaviour whose TensorBoard tags carry no prefix.
    only_behavior: Option<String>,
}

impl MetricsLog {
    /// Opens the log for appending. `resumed_at` has the step that each behaviour goes on from:
    /// rows past it tell of updates that no checkpoint kept, and are dropped with any torn line.
    pub fn open(
        folder: &RunFolder,
        resumed_at: &HashMap<String, u64>,
        only_behavior: Option<String>,
    ) -> Result<Self> {
        let path = folder.metrics();
        let failed = || format!("cannot open {}", path.display());
        let old = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other.with_context(failed)?,
        };
        let is_kept =
            |row: Row| resumed_at.get(&row.behavior).is_some_and(|&step| row.step <= step);
        let mut kept = String::new();
        for line in String::from_utf8_lossy(&old).trim_start_matches('\u{feff}').lines() {
            if let Ok(Versioned { version, content: () }) = serde_json::from_str(line) {
                tensor_file::check_version("metrics", version, VERSION).with_context(failed)?;
            }
            if serde_json::from_str(line).is_ok_and(is_kept) {
                kept.extend([line, "\n"]);
            }
        }
        if kept.as_bytes() != old {
            files::write_atomically(&path, kept.as_bytes())?;
        }
        let lines = File::options().create(true).append(true).open(&path).with_context(failed)?;
        Ok(Self { events: EventFile::create(folder.path())?, path, lines, only_behavior })
    }

    pub fn append(&mut self, row: &Row) -> Result<()> {
        let line = serde_json::to_string(row)? + "\n";
        let written = self.lines.write_all(line.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))?;
        let is_only = self.only_behavior.as_ref() == Some(&row.behavior);
        let prefix = if is_only { String::new() } else { format!("{}/", row.behavior) };
        let scalars = row.scalars.iter().map(|(tag, &value)| (format!("{prefix}{tag}"), value));
        self.events.append(row.step, scalars)
    }
}
