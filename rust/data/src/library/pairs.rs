//! Chooses the next pair to show a person.

use super::Library;
use crate::clip::{ClipInfo, Id};
use crate::labels::{Judge, Label, unordered};
use knack_infer::random::Rng;
use rand::RngExt;
use rand::seq::IndexedRandom;
use std::collections::{HashMap, HashSet, VecDeque};

/// One pair in this many is one that others get too, to measure agreement.
const SHARED_EVERY: usize = 8;
/// A viewer holds one pair on screen and one ready.
const IN_HAND: usize = 2;
const RANDOM_TRIES: usize = 200;
/// With up to this many clips, every pair is looked at before giving up.
const FEW_CLIPS: usize = 200;

pub struct PairPicker {
    rng: Rng,
    handed_out: usize,
    in_hand: VecDeque<(Id, Id)>,
}

impl PairPicker {
    pub fn new(rng: Rng) -> Self {
        Self { rng, handed_out: 0, in_hand: VecDeque::new() }
    }

    /// A pair that `person` has not answered, on random sides: first what a run has asked for.
    pub fn next(&mut self, library: &Library, person: &str) -> Option<(Id, Id)> {
        let is_own = |label: &&Label| label.judge == Judge::Person && label.person == person;
        let mut taken: HashSet<_> =
            library.labels().iter().filter(is_own).map(Label::pair).collect();
        taken.extend(&self.in_hand);
        let is_shown = |id: Id| library.info(id).is_some_and(|info| info.stage.is_some());
        let is_free =
            |(a, b): (Id, Id)| !taken.contains(&unordered(a, b)) && is_shown(a) && is_shown(b);
        let clips = showable(library);

        self.handed_out += 1;
        let is_shared = self.handed_out.is_multiple_of(SHARED_EVERY);
        let pair = (library.requested_pairs().into_iter().find(|&pair| is_free(pair)))
            .or_else(|| is_shared.then(|| shared_pair(library, &clips, is_free))?)
            .or_else(|| random_pair(&clips, &mut self.rng, is_free));
        // Ages what is in hand even with nothing to give, so that a pair that was dropped comes back.
        if self.in_hand.len() == IN_HAND || pair.is_none() {
            self.in_hand.pop_front();
        }
        let (a, b) = pair?;
        self.in_hand.push_back(unordered(a, b));
        Some(if self.rng.random() { (a, b) } else { (b, a) })
    }
}

/// The clips with footage, leaving out those from before their behaviour's spaces changed.
fn showable(library: &Library) -> Vec<(Id, &ClipInfo)> {
    let mut newest = HashMap::new();
    let mut clips: Vec<_> = library.clips().rev().collect();
    clips.retain(|(_, ClipInfo { behavior, stage, .. })| {
        *newest.entry(&behavior.name).or_insert(&behavior.spaces) == &behavior.spaces
            && stage.is_some()
    });
    clips
}

/// One that someone else has answered. Failing that, the next of a series that is the same on every
/// branch, since labels made there are not here yet.
fn shared_pair(
    library: &Library,
    clips: &[(Id, &ClipInfo)],
    is_free: impl Fn((Id, Id)) -> bool,
) -> Option<(Id, Id)> {
    let answered = library.labels().iter().rev().filter(|it| it.choice.preference().is_some());
    answered.map(Label::pair).find(|&pair| is_free(pair)).or_else(|| {
        let mut clips = clips.to_vec();
        clips.sort_by_key(|(id, info)| (info.is_held_out(), *id));
        let neighbours = clips.chunks_exact(2).filter(|two| fit_well(two[0].1, two[1].1));
        neighbours.map(|two| (two[0].0, two[1].0)).find(|&pair| is_free(pair))
    })
}

fn fit_well(a: &ClipInfo, b: &ClipInfo) -> bool {
    a.is_held_out() == b.is_held_out() && a.is_comparable_with(b)
}

/// A pair drawn uniformly from those that lie on one side of the hold-out, while there are any.
/// A clip gets a partner from the same situation, if it has one.
pub fn random_pair(
    clips: &[(Id, &ClipInfo)],
    rng: &mut Rng,
    is_free: impl Fn((Id, Id)) -> bool,
) -> Option<(Id, Id)> {
    // The first clip is drawn once for many partners, so that held-out pairs get their full share.
    for _ in 0..RANDOM_TRIES / 20 {
        let (a, of_a) = clips.choose(rng)?;
        let is_twin = |(b, of_b): &&(Id, &ClipInfo)| {
            a != b && of_a.shares_situation_with(of_b) && is_free((*a, *b))
        };
        if let Some((b, _)) = clips.iter().filter(is_twin).collect::<Vec<_>>().choose(rng) {
            return Some((*a, *b));
        }
        let mut partners = (0..RANDOM_TRIES).filter_map(|_| clips.choose(rng));
        if let Some((b, _)) =
            partners.find(|(b, of_b)| a != b && fit_well(of_a, of_b) && is_free((*a, *b)))
        {
            return Some((*a, *b));
        }
    }
    let few = &clips[..clips.len().min(FEW_CLIPS)];
    let mut all =
        few.iter().enumerate().flat_map(|(index, a)| few[..index].iter().map(move |b| (a, b)));
    all.find(|(a, b)| a.1.is_comparable_with(b.1) && is_free((a.0, b.0))).map(|(a, b)| (a.0, b.0))
}
