//! `status.json`, through which the editor's panel follows a run.

use anyhow::Result;
use knack_data::run_folder::RunFolder;
use knack_infer::files;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::{Duration, Instant};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;
const EVERY: Duration = Duration::from_millis(500);

pub struct StatusFile {
    folder: RunFolder,
    /// What every status starts with.
    head: Value,
    written_at: Option<Instant>,
}

impl StatusFile {
    pub fn new(folder: RunFolder, command: &str) -> Self {
        let scene = knack_play::engine::current_scene_file();
        let head = json!({"version": VERSION, "command": command, "scene": scene, "pid": std::process::id()});
        Self { folder, head, written_at: None }
    }

    /// What the run's last command left; null if there is none that can be read.
    pub fn read(folder: &RunFolder) -> Value {
        let bytes = files::read(&Self::path(folder), MAX_BYTES).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn path(folder: &RunFolder) -> PathBuf {
        folder.path().join("status.json")
    }

    pub fn is_due(&self) -> bool {
        self.written_at.is_none_or(|time| time.elapsed() >= EVERY)
    }

    /// A reader may hold the file open; the next write will do.
    pub fn try_write(&mut self, status: &Value) {
        let _ = self.write_with_patience(status, Duration::ZERO);
    }

    pub fn write(&mut self, status: &Value) -> Result<()> {
        self.write_with_patience(status, files::RENAME_PATIENCE)
    }

    fn write_with_patience(&mut self, status: &Value, patience: Duration) -> Result<()> {
        self.written_at = Some(Instant::now());
        let whole = joined(self.head.clone(), status).to_string();
        files::write_with_patience(&Self::path(&self.folder), whole.as_bytes(), patience)
    }
}

pub fn joined(mut object: Value, more: &Value) -> Value {
    if let Some((object, more)) = object.as_object_mut().zip(more.as_object()) {
        object.extend(more.clone());
    }
    object
}
