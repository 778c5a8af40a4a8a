//! Where a library's files lie, and reading them.
//!
//! Labelling a clip links it into `kept/`, from which nothing is ever removed. Git gets only that and
//! the labels: it takes a removed clip and a new one for a rename, and two renames conflict.

use crate::clip::{self, Clip, ClipInfo, Id};
use anyhow::{Context, Result, ensure};
use knack_infer::files;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const GIT_FILES: [(&str, &str); 2] = [
    (".gitattributes", "*.clip binary\n*.stage binary\n*.jsonl merge=union\n"),
    (".gitignore", "/clips/\n/stages/\nrequest.json\n*.tmp\n"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LibraryFolder(PathBuf);

impl LibraryFolder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn labels(&self) -> PathBuf {
        self.0.join("labels")
    }

    pub(super) fn shelves(&self) -> [PathBuf; 3] {
        ["clips", "stages", "kept"].map(|shelf| self.0.join(shelf))
    }

    pub(super) fn clip_shelves(&self) -> [PathBuf; 2] {
        [self.0.join("clips"), self.0.join("kept")]
    }

    /// Where a clip is written, and where it is kept once labelled.
    pub(super) fn clip_paths(&self, id: Id) -> [PathBuf; 2] {
        self.clip_shelves().map(|shelf| shelf.join(format!("{id}.clip")))
    }

    pub(super) fn stage_paths(&self, id: Id) -> [PathBuf; 2] {
        ["stages", "kept"].map(|shelf| self.0.join(shelf).join(format!("{id}.stage")))
    }

    pub(super) fn create(&self) -> Result<()> {
        files::create_ignored_folder(&self.0)?;
        for shelf in self.shelves() {
            fs::create_dir_all(&shelf)
                .with_context(|| format!("cannot create {}", shelf.display()))?;
        }
        let mut missing = GIT_FILES.iter().filter(|(name, _)| !self.0.join(name).exists());
        missing.try_for_each(|(name, text)| {
            files::write_atomically(&self.0.join(name), text.as_bytes())
        })
    }

    pub(super) fn read_clip_info(&self, id: Id) -> Result<ClipInfo> {
        either(self.clip_paths(id), |path| ClipInfo::from_file_start(&mut File::open(path)?))
            .with_context(|| format!("clip {id}"))
    }

    pub fn read_clip(&self, id: Id) -> Result<Clip> {
        let read = |path: &Path| {
            let bytes = files::read(path, clip::FORMAT.max_bytes)?;
            let clip = Clip::from_bytes(&bytes)?;
            ensure!(Id::of(&bytes) == id, "it is damaged (its content is not what its name says)");
            Ok(clip)
        };
        either(self.clip_paths(id), read).with_context(|| format!("clip {id}"))
    }

    pub fn read_stage(&self, id: Id) -> Result<Vec<u8>> {
        let read =
            |path: &Path| clip::stage_from_file(&files::read(path, clip::STAGE_FORMAT.max_bytes)?);
        either(self.stage_paths(id), read).with_context(|| format!("stage {id}"))
    }

    pub(super) fn keep(&self, id: Id) -> Result<()> {
        let stage = self.read_clip(id)?.info.stage;
        self.create()?;
        for [written, kept] in
            stage.map(|stage| self.stage_paths(stage)).into_iter().chain([self.clip_paths(id)])
        {
            if kept.exists() {
                continue;
            }
            ensure!(written.exists(), "{} is missing", written.display());
            if fs::hard_link(&written, &kept).is_err() {
                let bytes = files::read(&written, clip::STAGE_FORMAT.max_bytes)?;
                files::write_atomically(&kept, &bytes)?;
            }
        }
        Ok(())
    }
}

/// Reads the first copy that is sound.
fn either<T>([first, second]: [PathBuf; 2], read: impl Fn(&Path) -> Result<T>) -> Result<T> {
    read(&first).or_else(|error| match (first.exists(), second.exists()) {
        (_, true) => read(&second),
        (true, false) => Err(error),
        (false, false) => {
            anyhow::bail!("its file is missing from {}", first.parent().unwrap_or(&first).display())
        }
    })
}
