//! Adds clips to a library, and removes the oldest unlabelled ones to stay within a budget.

use super::{Library, LibraryFolder};
use crate::clip::{self, Clip, Id};
use anyhow::Result;
use knack_infer::files;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// Making room goes this far below the budget, so that it is not needed for every clip.
const LOW_WATER: f64 = 0.9;

pub struct Recording {
    pub clip: Clip,
    pub stage: Option<Arc<Vec<u8>>>,
    /// For the unlabelled clips of this behaviour and their stages.
    pub budget_bytes: u64,
}

pub struct ClipStore {
    library: Library,
    /// An upper bound on what counts against each behaviour's budget, once it has been measured.
    used: HashMap<String, u64>,
    /// Saves hashing a large stage for each clip.
    last_stage: Option<(Arc<Vec<u8>>, Id)>,
}

impl ClipStore {
    pub fn open(folder: LibraryFolder) -> Result<Self> {
        folder.create()?;
        // Another process may be writing there now.
        for shelf in folder.shelves() {
            files::remove_leftovers(&shelf, Duration::from_secs(3600));
        }
        Ok(Self { library: Library::open(folder), used: HashMap::new(), last_stage: None })
    }

    /// How `clip` differs in its spaces from those that the library held before, if it does.
    pub fn change_of_spaces(&self, clip: &Clip) -> Option<String> {
        let behavior = &clip.info.behavior;
        if self.used.contains_key(&behavior.name) {
            return None;
        }
        let (_, newest) =
            self.library.clips().rev().find(|(_, info)| info.behavior.name == behavior.name)?;
        let older = &newest.behavior.spaces;
        let change = behavior.spaces.check_matches(older, "the library's older clips").err()?;
        let fate = match behavior.extends(&newest.behavior) {
            true => "their labels still count, but they are not compared with the new ones",
            false => "those are kept, but not used with the new ones",
        };
        Some(format!("{change}; {fate}"))
    }

    pub fn add(&mut self, Recording { mut clip, stage, budget_bytes }: Recording) -> Result<Id> {
        let mut added = 0;
        clip.info.stage = stage.as_ref().map(|stage| self.stage_id(stage));
        if let Some((stage, id)) = stage.zip(clip.info.stage) {
            let [path, _] = self.library.folder.stage_paths(id);
            if !path.exists() {
                added += write(&path, &clip::stage_to_file(&stage)?)?;
            }
        }
        let bytes = clip.to_bytes()?;
        let id = Id::of(&bytes);
        added += write(&self.library.folder.clip_paths(id)[0], &bytes)?;

        let name = &clip.info.behavior.name;
        let used = match self.used.get(name) {
            Some(used) if used + added <= budget_bytes => used + added,
            _ => self.make_room(&clip, id, budget_bytes),
        };
        self.used.insert(name.clone(), used);
        Ok(id)
    }

    /// Adds a clip that could not be recorded again, so that making room never removes it.
    pub fn add_for_good(&mut self, clip: Clip) -> Result<()> {
        let id = self.add(Recording { clip, stage: None, budget_bytes: u64::MAX })?;
        self.library.folder.keep(id)
    }

    fn stage_id(&mut self, stage: &Arc<Vec<u8>>) -> Id {
        let known = self.last_stage.take().filter(|(last, _)| Arc::ptr_eq(last, stage));
        self.last_stage.insert(known.unwrap_or_else(|| (stage.clone(), Id::of(stage)))).1
    }

    /// Only clips like `newest` are removed: never another behaviour's, nor those from before its
    /// observation changed. Gives the bytes that are still in use.
    fn make_room(&mut self, newest: &Clip, newest_id: Id, budget: u64) -> u64 {
        self.library.refresh();
        let (library, folder, like) = (&self.library, &self.library.folder, &newest.info.behavior);
        let mut spared: HashSet<_> =
            library.labels().iter().flat_map(|label| [label.a, label.b]).collect();
        spared.extend(library.requested_pairs().into_iter().flat_map(|(a, b)| [a, b]));
        let size = |path: &Path| fs::metadata(path).map_or(0, |about| about.len());

        let mut users = HashMap::<Id, usize>::new();
        let mut removable = Vec::new();
        for (id, info) in library.clips() {
            info.stage.into_iter().for_each(|stage| *users.entry(stage).or_default() += 1);
            let [path, kept] = folder.clip_paths(id);
            let is_alike = info.behavior.is_like(like);
            if is_alike && !spared.contains(&id) && !kept.exists() {
                removable.push((id, size(&path), path, info.stage));
            }
        }
        let stages: HashSet<_> = removable.iter().filter_map(|(.., stage)| *stage).collect();
        let stage_size = |stage: Id| match folder.stage_paths(stage) {
            [_, kept] if kept.exists() => 0,
            [path, _] => size(&path),
        };
        let mut used = removable.iter().map(|(_, size, ..)| size).sum::<u64>()
            + stages.into_iter().map(stage_size).sum::<u64>();
        if used <= budget {
            return used;
        }
        for (id, size, path, stage) in removable {
            if used as f64 <= LOW_WATER * budget as f64
                || id == newest_id
                || fs::remove_file(path).is_err()
            {
                continue;
            }
            used = used.saturating_sub(size);
            let Some(stage) = stage else { continue };
            let users = users.entry(stage).and_modify(|count| *count -= 1).or_default();
            if *users == 0 {
                used = used.saturating_sub(stage_size(stage));
                let _ = fs::remove_file(&folder.stage_paths(stage)[0]);
            }
        }
        used
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<u64> {
    files::write_atomically(path, bytes).map(|()| bytes.len() as u64)
}
