//! The labels of a library: append-only files, one per person and sitting, so git never conflicts.

use super::{Label, Record, fresh_id, microseconds};
use crate::clip::Id;
use anyhow::{Context, Result};
use knack_infer::files;
use knack_infer::names;
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_PROBLEMS_PER_FILE: usize = 3;

#[derive(Default)]
struct LabelFile {
    /// The size and time at which it was read.
    stamp: Option<(u64, SystemTime)>,
    records: Vec<Record>,
    problems: Vec<String>,
}

#[derive(Default)]
pub struct LabelLog {
    folder: PathBuf,
    files: BTreeMap<PathBuf, LabelFile>,
    /// Those that stand, oldest first.
    labels: Vec<Label>,
    /// Every id in the files, undone or not.
    known: HashSet<Id>,
    /// Each person's file in this sitting.
    own_files: BTreeMap<String, PathBuf>,
}

impl LabelLog {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    pub fn knows(&self, id: Id) -> bool {
        self.known.contains(&id)
    }

    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.files.values().flat_map(|file| &file.problems)
    }

    /// Reads the files that have changed, and says whether any had.
    pub fn refresh(&mut self) -> bool {
        let mut before = std::mem::take(&mut self.files);
        let mut has_changed = false;
        let names = files::names_in(&self.folder);
        for name in names.iter().filter(|name| name.to_lowercase().ends_with(".jsonl")) {
            let path = self.folder.join(name);
            let stamp = stamp_of(&path);
            let file =
                before.remove(&path).filter(|file| file.stamp == stamp).unwrap_or_else(|| {
                    has_changed = true;
                    LabelFile { stamp, ..read(&path, name) }
                });
            self.files.insert(path, file);
        }
        has_changed |= !before.is_empty();
        if has_changed {
            self.gather();
        }
        has_changed
    }

    fn gather(&mut self) {
        let records = || self.files.values().flat_map(|file| &file.records);
        let undone: HashSet<_> = records()
            .filter_map(|record| if let Record::Undo(id) = record { Some(*id) } else { None })
            .collect();
        self.known.clear();
        self.labels.clear();
        for record in records() {
            if let Record::Label(label) = record
                && self.known.insert(label.id)
                && !undone.contains(&label.id)
            {
                self.labels.push(label.clone());
            }
        }
        self.labels.sort_by_key(|label| label.time);
    }

    /// When this returns, all of the labels are on disk, or none is.
    pub fn add(&mut self, writer: &str, labels: Vec<Label>) -> Result<()> {
        labels.iter().try_for_each(Label::check)?;
        self.append(writer, labels.iter().cloned().map(Record::Label).collect())?;
        self.known.extend(labels.iter().map(|label| label.id));
        self.labels.extend(labels);
        Ok(())
    }

    pub fn undo(&mut self, label: &Label) -> Result<()> {
        self.append(&label.person, vec![Record::Undo(label.id)])?;
        self.labels.retain(|other| other.id != label.id);
        Ok(())
    }

    fn append(&mut self, writer: &str, records: Vec<Record>) -> Result<()> {
        let text = records.iter().map(Record::to_line).collect::<Result<String>>()?;
        // A file that git has changed or taken away belongs to another branch now.
        let is_as_left = |path: &PathBuf| {
            let stamp = self.files.get(path).and_then(|file| file.stamp);
            stamp.is_some() && stamp == stamp_of(path)
        };
        let own_file = self.own_files.remove(writer).filter(is_as_left);
        let path = own_file.unwrap_or_else(|| self.new_file(writer));
        append_durably(&path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
        let file = self.files.entry(path.clone()).or_default();
        file.stamp = stamp_of(&path);
        file.records.extend(records);
        self.own_files.insert(writer.to_owned(), path);
        Ok(())
    }

    fn new_file(&self, writer: &str) -> PathBuf {
        let (stem, id) = (names::file_stem(&format!("{writer:.16}")), fresh_id().to_string());
        self.folder.join(format!("{stem}-{}-{id:.8}.jsonl", microseconds() / 1_000_000))
    }
}

fn stamp_of(path: &Path) -> Option<(u64, SystemTime)> {
    let about = fs::metadata(path).ok()?;
    Some((about.len(), about.modified().ok()?))
}

fn append_durably(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::options().create(true).append(true).open(path)?;
    let length = file.metadata()?.len();
    file.write_all(bytes).and_then(|()| file.sync_data()).inspect_err(|_| {
        // On a full disk, take back the part that fitted.
        let _ = File::options().write(true).open(path).and_then(|file| file.set_len(length));
    })
}

fn read(path: &Path, name: &str) -> LabelFile {
    let mut file = LabelFile::default();
    let text =
        match files::read(path, MAX_FILE_BYTES).and_then(|bytes| files::decode_own_text(&bytes)) {
            Ok(text) => text,
            Err(error) => {
                return LabelFile { problems: vec![format!("labels/{name}: {error:#}")], ..file };
            }
        };
    let lines = text.lines().map(str::trim).enumerate();
    // Both sides of a conflict are labels, so only its marks are passed over.
    for (index, line) in
        lines.filter(|(_, line)| !line.is_empty() && !files::is_conflict_mark(line))
    {
        match Record::parse(line) {
            Ok(record) => file.records.push(record),
            Err(_) if file.problems.len() == MAX_PROBLEMS_PER_FILE => {}
            Err(error) => {
                let cause = match line.ends_with('}') {
                    true => format!("{error:#}"),
                    false => "it is cut off, as by a crash or a full disk".into(),
                };
                file.problems
                    .push(format!("labels/{name}, line {}, is left out: {cause}", index + 1));
            }
        }
    }
    file
}
