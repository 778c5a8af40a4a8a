//! A library's labels and clips for one behaviour, ready to learn from.

use crate::clip::{Clip, Id, Source};
use crate::labels::{Choice, Judge};
use crate::library::Library;
use anyhow::{Context, Result, bail, ensure};
use knack_infer::names;
use knack_infer::policy::Behavior;
use std::collections::{BTreeSet, HashMap};

/// Below this many clear choices, a model would learn only their noise.
const FEWEST_CHOICES: usize = 5;
/// A clip marked as wrong loses to this many others.
const RIVALS_OF_A_WRONG_CLIP: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// Indices into the dataset's clips.
    pub a: usize,
    pub b: usize,
    /// The probability that `a` is the better: 1, 0.5 or 0.
    pub preference: f32,
}

impl Comparison {
    pub fn is_clear(&self) -> bool {
        self.preference != 0.5
    }
}

#[derive(Clone, Default)]
pub struct Dataset {
    pub clips: Vec<Clip>,
    /// In the order of labelling.
    pub training: Vec<Comparison>,
    pub held_out: Vec<Comparison>,
    pub is_by_people: bool,
    /// What was left out or is doubtful.
    pub notes: Vec<String>,
}

impl Dataset {
    /// The indices of the clips in the training pairs, each once.
    pub fn training_clips(&self) -> Vec<usize> {
        let mut clips: Vec<_> = self.training.iter().flat_map(|pair| [pair.a, pair.b]).collect();
        clips.sort_unstable();
        clips.dedup();
        clips
    }

    /// The number of answers about `behavior` as it is now, skips included.
    pub fn count_labels(library: &Library, behavior: &Behavior) -> usize {
        let fits = |id: Id| library.info(id).is_some_and(|info| behavior.extends(&info.behavior));
        library.labels().iter().filter(|label| fits(label.a) && fits(label.b)).count()
    }

    pub fn load(library: &Library, behavior: &Behavior) -> Result<Self> {
        let mut dataset = Self::default();
        let (mut indices, mut left_out) = (HashMap::new(), Vec::new());
        let mut index_of = |id: Id, clips: &mut Vec<Clip>| -> Result<usize> {
            if let Some(&index) = indices.get(&id) {
                return Ok(index);
            }
            let clip = library.folder.read_clip(id)?;
            behavior.spaces.check_matches(&clip.info.behavior.spaces, "the labelled clips")?;
            clips.push(clip);
            indices.insert(id, clips.len() - 1);
            Ok(clips.len() - 1)
        };
        let is_other =
            |id: Id| library.info(id).is_some_and(|info| info.behavior.name != behavior.name);
        let mut wrong = Vec::new();
        for label in library.labels().iter().filter(|label| {
            label.choice != Choice::Skip && !is_other(label.a) && !is_other(label.b)
        }) {
            let pair = index_of(label.a, &mut dataset.clips)
                .and_then(|a| Ok((a, index_of(label.b, &mut dataset.clips)?)));
            match (pair, label.choice.preference()) {
                (Err(error), _) => left_out.push(error),
                (Ok((a, _)), None) => wrong.push(a),
                (Ok((a, b)), Some(preference)) => dataset.add(Comparison { a, b, preference }),
            }
            dataset.is_by_people |= label.judge == Judge::Person;
        }
        if let Some(cause) = left_out.first() {
            let note = format!("{} labels cannot be used: {cause:#}", left_out.len());
            ensure!(
                dataset.all().next().is_some(),
                "{note}. They are kept; record new clips and label those"
            );
            dataset.notes.push(note);
        }
        dataset.check(library)?;
        dataset.add_hard_negatives(&wrong);
        Ok(dataset)
    }

    /// A pair that straddles the hold-out, which only imports and tiny libraries have, is trained on.
    pub fn add(&mut self, comparison: Comparison) {
        let is_held_out = self.clips[comparison.a].info.is_held_out()
            && self.clips[comparison.b].info.is_held_out();
        if is_held_out { &mut self.held_out } else { &mut self.training }.push(comparison);
    }

    pub fn all(&self) -> impl Iterator<Item = &Comparison> {
        self.training.iter().chain(&self.held_out)
    }

    /// The held-out choices whose episodes no trained-on pair touches.
    pub fn unseen_choices(&self) -> Vec<Comparison> {
        let episodes =
            |pair: &Comparison| [pair.a, pair.b].map(|clip| self.clips[clip].info.episode);
        let seen: BTreeSet<_> = self.training.iter().flat_map(episodes).collect();
        let is_unseen = |pair: &&Comparison| {
            pair.is_clear() && !episodes(pair).iter().any(|episode| seen.contains(episode))
        };
        self.held_out.iter().filter(is_unseen).copied().collect()
    }

    fn check(&mut self, library: &Library) -> Result<()> {
        let path = library.folder.path().display();
        ensure!(
            self.all().next().is_some(),
            "there are no labels to learn from in {path}; compare some clips in the editor's Knack panel first"
        );
        // For each pair: the votes for its lower clip, and for its higher one.
        let mut votes = HashMap::<_, [usize; 2]>::new();
        for pair in self.all().filter(|pair| pair.is_clear()) {
            let lower_won = (pair.a < pair.b) == (pair.preference == 1.0);
            votes.entry((pair.a.min(pair.b), pair.a.max(pair.b))).or_default()
                [usize::from(lower_won)] += 1;
        }
        let contested = votes.values().filter(|[a, b]| *a > 0 && *b > 0).count();
        let decided = votes.values().filter(|[a, b]| a != b).count();
        if votes.is_empty() {
            bail!(
                "every label is a tie, which shows no direction; choose A or B even where the difference is small"
            );
        } else if decided < FEWEST_CHOICES && contested > 0 {
            bail!(
                "the labels contradict each other: {contested} pairs were answered both ways; agree on one question, and label more"
            );
        } else if decided < FEWEST_CHOICES {
            bail!(
                "only {decided} pairs have a winner; label at least {FEWEST_CHOICES}, and about 50 for a useful model"
            );
        } else if 10 * contested > votes.len() {
            self.notes.push(format!(
                "{contested} of {} pairs were answered both ways; agree on one question",
                votes.len()
            ));
        }
        if self.training.iter().filter(|pair| pair.is_clear()).count() < FEWEST_CHOICES {
            self.training.append(&mut self.held_out);
        }
        Ok(())
    }

    /// The rivals are the latest winners: the clips that the model would rank with it at the top.
    fn add_hard_negatives(&mut self, wrong: &[usize]) {
        let winners = self.training.iter().rev().filter(|pair| pair.is_clear());
        let winners = winners.map(|pair| if pair.preference == 1.0 { pair.a } else { pair.b });
        let rivals: Vec<_> = winners.filter(|clip| !wrong.contains(clip)).collect();
        let mut rivals = rivals.iter().cycle();
        for &b in wrong {
            let defeat = |&a| Comparison { a, b, preference: 1.0 };
            self.training.extend(rivals.by_ref().take(RIVALS_OF_A_WRONG_CLIP).map(defeat));
        }
    }
}

/// The behaviour of that name, or the only one, as its newest clip has it.
pub fn behavior_in(library: &Library, name: Option<&str>) -> Result<Behavior> {
    let known: BTreeSet<_> = library.clips().map(|(_, info)| info.behavior.name.as_str()).collect();
    let path = library.folder.path().display();
    ensure!(!known.is_empty(), "there are no clips in {path}; record some first");
    ensure!(
        name.is_some() || known.len() == 1,
        "the library holds the behaviors {known:?}; choose one with --behavior"
    );
    let newest =
        library.clips().rev().find(|(_, info)| name.is_none_or(|name| info.behavior.name == name));
    newest
        .map(|(_, info)| info.behavior.clone())
        .ok_or_else(|| names::unknown("behavior", name.unwrap_or_default(), known))
}

/// What people played, or in a library with none of that, every clip.
pub fn demonstrations(library: &Library, behavior: &Behavior) -> Result<Vec<Clip>> {
    let mut clips: Vec<_> =
        library.clips().filter(|(_, info)| info.behavior.name == behavior.name).collect();
    let (_, newest) = clips
        .last()
        .with_context(|| format!("the library has no clips of the behavior {:?}", behavior.name))?;
    if !clips.iter().any(|(_, info)| info.behavior.is_like(behavior)) {
        behavior.spaces.check_matches(&newest.behavior.spaces, "the demonstrations")?;
    }
    clips.retain(|(_, info)| info.behavior.is_like(behavior) && info.has_actions);
    ensure!(
        !clips.is_empty(),
        "the clips hold no actions; give the agent a _manual_action() hook and record again"
    );
    if clips.iter().any(|(_, info)| info.source == Source::Manual) {
        clips.retain(|(_, info)| info.source == Source::Manual);
    }
    clips.iter().map(|(id, _)| library.folder.read_clip(*id)).collect()
}
