//! How a run asks whoever is labelling for certain pairs: one small file in the library.

use super::LibraryFolder;
use crate::clip::Id;
use anyhow::Result;
use knack_infer::files;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairRequest {
    version: u32,
    pub pairs: Vec<(Id, Id)>,
}

impl PairRequest {
    pub fn post(folder: &LibraryFolder, pairs: Vec<(Id, Id)>) -> Result<()> {
        let json = serde_json::to_vec(&Self { version: VERSION, pairs })?;
        files::write_atomically(&path(folder), &json)
    }

    pub fn withdraw(folder: &LibraryFolder) {
        let _ = std::fs::remove_file(path(folder));
    }

    /// It lasts only as long as its run, so one that cannot be read is the same as none.
    pub(super) fn read(folder: &LibraryFolder) -> Option<Self> {
        let path = Some(path(folder)).filter(|path| path.exists())?;
        let request: Self = serde_json::from_slice(&files::read(&path, MAX_BYTES).ok()?).ok()?;
        (request.version == VERSION).then_some(request)
    }
}

fn path(folder: &LibraryFolder) -> PathBuf {
    folder.path().join("request.json")
}
