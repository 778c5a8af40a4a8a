//! What a library says about a taste, as comparisons.

use crate::pool::{NamedClip, Pool};
use knack_data::clip::{Id, Source};
use knack_data::labels::{Choice, Label};
use knack_data::library::Library;
use knack_infer::policy::Behavior;
use std::collections::HashMap;
use std::sync::Arc;

/// The newest this many clips that were played by hand count.
const MOST_SHOWN: usize = 8;
/// They are set against this many clips of the policy in all. A person plays differently in many
/// ways, so together they must weigh less than a few rounds of labels.
const SHOWN_COMPARISONS: usize = 16;
/// A clip that is marked as wrong counts this many times.
const WEIGHT_OF_WRONG: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `better` won against `worse`.
    Choice,
    Tie,
    /// `worse` is worse than the usual clip; `better` repeats it.
    Bad,
    /// `better` was played by hand, and `worse` by the policy.
    Shown,
}

#[derive(Clone)]
pub struct Answer {
    pub kind: Kind,
    pub better: NamedClip,
    pub worse: NamedClip,
    /// The seconds into both clips at which they were judged.
    pub moment: Option<f32>,
}

/// Reads each clip once.
#[derive(Default)]
pub struct ClipCache(HashMap<Id, NamedClip>);

impl ClipCache {
    /// `None` for one that cannot be read, which the library reports as a problem.
    pub fn get(&mut self, library: &Library, id: Id) -> Option<NamedClip> {
        if let Some(known) = self.0.get(&id) {
            return Some(known.clone());
        }
        let mut clip = library.folder.read_clip(id).ok()?;
        clip.tracks = Vec::new();
        Some(self.0.entry(id).or_insert(NamedClip { id, clip: Arc::new(clip) }).clone())
    }
}

/// In the order of labelling. Labels from before a sensor was added are among them.
pub fn of_labels(library: &Library, behavior: &Behavior, cache: &mut ClipCache) -> Vec<Answer> {
    let mut read = |id| {
        library.info(id).filter(|info| behavior.extends(&info.behavior))?;
        cache.get(library, id)
    };
    let mut answers = Vec::new();
    for &Label { a, b, choice, both_bad, moment, .. } in library.labels() {
        let Some((a, b)) = read(a).zip(read(b)) else { continue };
        let answer = |kind, better: &NamedClip, worse: &NamedClip| Answer {
            kind,
            better: better.clone(),
            worse: worse.clone(),
            moment,
        };
        match choice {
            Choice::A => answers.push(answer(Kind::Choice, &a, &b)),
            Choice::B => answers.push(answer(Kind::Choice, &b, &a)),
            Choice::Tie if both_bad => answers.extend([&a, &b].map(|it| answer(Kind::Bad, it, it))),
            Choice::Tie => answers.push(answer(Kind::Tie, &a, &b)),
            Choice::Wrong => answers.extend(vec![answer(Kind::Bad, &a, &a); WEIGHT_OF_WRONG]),
            Choice::Skip => {}
        }
    }
    answers
}

/// The clips that were played by hand, newest first.
pub fn shown_clips(library: &Library, behavior: &Behavior) -> Vec<Id> {
    let clips = library.clips().rev().filter(|(_, info)| {
        info.source == Source::Manual && !info.is_remainder && info.behavior.is_like(behavior)
    });
    clips.take(MOST_SHOWN).map(|(id, _)| id).collect()
}

/// Each of the `shown` clips wins against those of the pool that begin most like it.
pub fn of_shown(shown: &[NamedClip], pool: &Pool) -> Vec<Answer> {
    let rivals_of = |better: &NamedClip| {
        let nearest = pool.by_start(&better.clip).into_iter().map(|(_, at)| &pool.clips[at]);
        let rivals = nearest.filter(|it| it.clip.info.source != Source::Manual);
        let answer = |worse: &NamedClip| Answer {
            kind: Kind::Shown,
            better: better.clone(),
            worse: worse.clone(),
            moment: None,
        };
        rivals.take(SHOWN_COMPARISONS / shown.len()).map(answer).collect::<Vec<_>>()
    };
    shown.iter().flat_map(rivals_of).collect()
}
