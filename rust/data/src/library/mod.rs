//! A folder of clips, their stages and their labels, which several processes may use at once.

mod folder;
mod pairs;
mod requests;
mod store;

pub use folder::LibraryFolder;
pub use pairs::{PairPicker, random_pair};
pub use requests::PairRequest;
pub use store::{ClipStore, Recording};

use crate::clip::{Clip, ClipInfo, Id};
use crate::labels::{Label, LabelLog};
use anyhow::{Context, Result};
use knack_infer::files;
use knack_infer::policy::Behavior;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

/// A folder's time says nothing of changes made within this long of it.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);
const MAX_CLIP_PROBLEMS: usize = 10;

pub struct Library {
    pub folder: LibraryFolder,
    clips: HashMap<Id, ClipInfo>,
    /// Oldest first.
    order: Vec<Id>,
    /// Clips whose header cannot be read; they are tried again whenever the folder changes.
    unreadable: BTreeMap<Id, String>,
    /// Clips that failed when read in full.
    damaged: BTreeMap<Id, String>,
    /// The times of the clip folders when they were last listed, once those can be trusted.
    listed: Option<[Option<SystemTime>; 2]>,
    log: LabelLog,
    request: Option<PairRequest>,
}

impl Library {
    /// A folder that does not exist is an empty library.
    pub fn open(folder: LibraryFolder) -> Self {
        let log = LabelLog::new(folder.labels());
        let (clips, order, unreadable, damaged, listed, request) = Default::default();
        let mut library = Self { folder, clips, order, unreadable, damaged, listed, log, request };
        library.refresh();
        library
    }

    /// Takes in what others have written, and says whether there was anything.
    pub fn refresh(&mut self) -> bool {
        let request = PairRequest::read(&self.folder);
        let request_changed = std::mem::replace(&mut self.request, request) != self.request;
        self.refresh_clips() | self.log.refresh() | request_changed
    }

    fn refresh_clips(&mut self) -> bool {
        let shelves = self.folder.clip_shelves();
        let times = shelves
            .each_ref()
            .map(|shelf| shelf.metadata().and_then(|about| about.modified()).ok());
        if self.listed == Some(times) {
            return false;
        }
        let is_settled = |time: &SystemTime| time.elapsed().is_ok_and(|age| age > CLOCK_GRAIN);
        self.listed = times.iter().flatten().all(is_settled).then_some(times);

        let names = shelves.iter().flat_map(|shelf| files::names_in(shelf));
        let present: HashSet<_> =
            names.filter_map(|name| Id::parse(name.strip_suffix(".clip")?).ok()).collect();
        let before = (self.clips.len(), std::mem::take(&mut self.unreadable));
        self.clips.retain(|id, _| present.contains(id));
        self.damaged.retain(|id, _| present.contains(id));
        let mut has_changed = self.clips.len() != before.0;
        for id in present {
            if !self.clips.contains_key(&id) && !self.damaged.contains_key(&id) {
                match self.folder.read_clip_info(id) {
                    Ok(info) => has_changed |= self.clips.insert(id, info).is_none(),
                    Err(error) => drop(self.unreadable.insert(id, format!("{error:#}"))),
                }
            }
        }
        if has_changed {
            self.order = self.clips.keys().copied().collect();
            self.order.sort_by_cached_key(|id| (self.clips[id].recorded_at, *id));
        }
        has_changed || self.unreadable != before.1
    }

    /// Reads a clip. One that turns out to be damaged is no longer offered, and shows as a problem.
    pub fn load(&mut self, id: Id) -> Result<Clip> {
        let clip = self.folder.read_clip(id);
        if let Err(error) = &clip
            && self.clips.remove(&id).is_some()
        {
            self.order.retain(|other| *other != id);
            self.damaged.insert(id, format!("{error:#}"));
        }
        clip
    }

    pub fn info(&self, id: Id) -> Option<&ClipInfo> {
        self.clips.get(&id)
    }

    /// Oldest first.
    pub fn clips(&self) -> impl DoubleEndedIterator<Item = (Id, &ClipInfo)> + ExactSizeIterator {
        self.order.iter().map(|id| (*id, &self.clips[id]))
    }

    pub fn labels(&self) -> &[Label] {
        self.log.labels()
    }

    /// The pairs that a run has asked for and nobody has answered.
    pub fn requested_pairs(&self) -> Vec<(Id, Id)> {
        let Some(request) = &self.request else { return Vec::new() };
        let answered: HashSet<_> = self.labels().iter().map(Label::pair).collect();
        let is_open = |(a, b): &(Id, Id)| !answered.contains(&crate::labels::unordered(*a, *b));
        request.pairs.iter().copied().filter(is_open).collect()
    }

    /// Stores a label, after making sure that its clips are whole and will never be removed.
    pub fn add_label(&mut self, label: Label) -> Result<()> {
        label.check()?;
        self.folder.keep(label.a)?;
        self.folder.keep(label.b)?;
        self.log.add(&label.person.clone(), vec![label])
    }

    pub fn undo(&mut self, label: &Label) -> Result<()> {
        self.log.undo(label)
    }

    /// Adds those labels that the library has never had, and gives how many that were. Their
    /// clips need not be here yet.
    pub fn import(&mut self, mut labels: Vec<Label>) -> Result<usize> {
        self.refresh();
        let mut seen = HashSet::new();
        labels.retain(|label| !self.log.knows(label.id) && seen.insert(label.id));
        if labels.is_empty() {
            return Ok(0);
        }
        self.folder.create()?;
        let clips: HashSet<_> = labels.iter().flat_map(|label| [label.a, label.b]).collect();
        for id in clips.into_iter().filter(|id| self.clips.contains_key(id)) {
            // A damaged clip shows as a problem of its own, and is no reason to lose a label.
            let _ = self.folder.keep(id);
        }
        let count = labels.len();
        self.log.add("imported", labels).context("no label was imported").map(|()| count)
    }

    pub fn problems(&self) -> Vec<String> {
        let mut problems: Vec<_> = self.log.problems().cloned().collect();
        problems.extend(
            self.unreadable.values().chain(self.damaged.values()).take(MAX_CLIP_PROBLEMS).cloned(),
        );
        let is_gone = |id: &Id| !self.clips.contains_key(id) && !self.unreadable.contains_key(id);
        let missing_clip = |label: &Label| [label.a, label.b].into_iter().find(is_gone);
        let orphans: Vec<_> = self.labels().iter().filter_map(missing_clip).collect();
        if let Some(example) = orphans.first() {
            problems.push(format!("{} labels name a clip that is missing, such as {example}; they are kept, but not trained on", orphans.len()));
        }
        let (mut newest, mut changes) = (BTreeMap::new(), BTreeSet::new());
        for (_, ClipInfo { behavior, .. }) in self.clips().rev() {
            let Behavior { name, spaces, .. } = behavior;
            let current = *newest.entry(name).or_insert(behavior);
            if !current.extends(behavior)
                && let Err(change) = current.spaces.check_matches(spaces, "older clips")
            {
                changes
                    .insert(format!("behavior {name:?}: {change}; those are kept, but not used"));
            }
        }
        problems.extend(changes);
        problems
    }
}
