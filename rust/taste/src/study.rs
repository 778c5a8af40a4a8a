//! One behaviour's clips and answers, and what they say so far.

use crate::answers::{self, Answer, ClipCache, Kind};
use crate::catalogue::{Catalogue, Focus};
use crate::formula::Formula;
use crate::guesses::{Guess, Struck, guesses};
use crate::pool::{MOST_CLIPS, NamedClip, Pool};
use crate::posterior::{Evidence, Posterior};
use crate::queries;
use anyhow::Result;
use knack_data::clip::{Clip, Id};
use knack_data::labels::{Label, unordered};
use knack_data::library::Library;
use knack_data::settings::{PairSelection, Settings};
use knack_infer::policy::Behavior;
use knack_infer::random::generator;
use knack_infer::statistics::Proportion;
use rand::seq::IndexedRandom;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The newest this many answers are weighed. More would say little more about so few terms.
const MOST_ANSWERS: usize = 400;
/// The answers show a pattern once they are this many times likelier with a taste than without. A
/// coin's answers get that far less than once in this many tries.
const ODDS_OF_A_PATTERN: f64 = 15.0;
/// Up to here, pairs are chosen to test the pattern too. The rest is room for a slip or two.
const SAFE_ODDS: f64 = 80.0;
/// What such a test is worth beside what a pair tells: with the first label, and with the last.
const WEIGHTS_OF_TEST: (f32, f32) = (0.6, 1.5);
const FEWEST_CHOICES_TO_MEASURE: usize = 10;
const FOCUSED_PAIRS: usize = 8;
const RECENT_LABELS: usize = 10;

/// With the better clip, the worse one, and the bits of any moment.
type AnswerKey = (Kind, Id, Id, Option<u32>);

pub struct Study {
    pub behavior: Behavior,
    pub pool: Pool,
    /// Those of labels, in their order.
    pub answers: Vec<Answer>,
    pub shown: Vec<NamedClip>,
    pub struck: Struck,
    seed: u64,
    clips: ClipCache,
    catalogue: Catalogue,
    /// What the catalogue makes of each answer so far.
    leads: HashMap<AnswerKey, Arc<[f32]>>,
    posterior: Posterior,
    choices: Vec<Evidence>,
    /// That of the choices, given the other answers.
    log_odds: f64,
}

impl Study {
    pub fn new(behavior: Behavior, seed: u64) -> Self {
        let (pool, answers, shown, struck, clips, catalogue, leads, posterior, choices) =
            Default::default();
        Self {
            behavior,
            pool,
            answers,
            shown,
            struck,
            seed,
            clips,
            catalogue,
            leads,
            posterior,
            choices,
            log_odds: 0.0,
        }
    }

    /// With the library's newest clips as its pool.
    pub fn of_library(library: &Library, behavior: Behavior, seed: u64) -> Result<Self> {
        let fitting = library
            .clips()
            .rev()
            .filter(|(_, info)| !info.is_remainder && info.behavior.is_like(&behavior));
        let mut ids: Vec<_> = fitting.map(|(id, _)| id).take(MOST_CLIPS).collect();
        ids.reverse();
        let mut study = Self::new(behavior, seed);
        study.add_clips(library, &ids);
        study.read_library(library)?;
        study.reconsider();
        study.reconsider();
        Ok(study)
    }

    /// Call [`Self::reconsider`] afterwards.
    pub fn add_clips(&mut self, library: &Library, ids: &[Id]) {
        let mut clips = std::mem::take(&mut self.pool.clips);
        clips.extend(ids.iter().filter_map(|&id| self.clips.get(library, id)));
        self.pool = Pool::new(clips);
    }

    /// Says whether other guesses are struck now. Then call [`Self::reconsider`], or else [`Self::weigh`].
    pub fn read_library(&mut self, library: &Library) -> Result<bool> {
        self.answers = answers::of_labels(library, &self.behavior, &mut self.clips);
        let shown = answers::shown_clips(library, &self.behavior);
        self.shown = shown.into_iter().filter_map(|id| self.clips.get(library, id)).collect();
        let struck = Struck::read(&library.folder)?;
        Ok(std::mem::replace(&mut self.struck, struck) != self.struck)
    }

    /// Changes whenever the answers or the shown clips do.
    pub fn fingerprint(&self) -> Vec<(Id, Id)> {
        let shown = self.shown.iter().map(|it| (it.id, it.id));
        self.answers.iter().map(|it| (it.better.id, it.worse.id)).chain(shown).collect()
    }

    /// Lists the terms anew, in finer steps where the answers point, and weighs them.
    pub fn reconsider(&mut self) {
        let struck: Vec<_> = self.struck.of(&self.behavior).map(|guess| &guess.formula).collect();
        self.catalogue =
            Catalogue::new(&self.pool, &self.answers, &self.focus(), &struck, self.seed);
        self.leads.clear();
        self.weigh();
    }

    fn focus(&self) -> Focus {
        let mut pairs = std::collections::BTreeMap::<_, f32>::new();
        for (feature, weight) in self.posterior.mean() {
            let term = self.catalogue.features[feature].term;
            term.other()
                .into_iter()
                .for_each(|other| *pairs.entry((term.signal, other)).or_default() += weight);
        }
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
        let signal = |at: usize| self.catalogue.signals[at].signal.clone();
        pairs.into_iter().take(FOCUSED_PAIRS).map(|((a, b), _)| (signal(a), signal(b))).collect()
    }

    pub fn weigh(&mut self) {
        let newest = &self.answers[self.answers.len().saturating_sub(MOST_ANSWERS)..];
        let shown = answers::of_shown(&self.shown, &self.pool);
        let mut leads = HashMap::new();
        let evidence = shown.iter().chain(newest).map(|it| {
            let key = (it.kind, it.better.id, it.worse.id, it.moment.map(f32::to_bits));
            let known =
                || self.leads.remove(&key).unwrap_or_else(|| self.catalogue.leads(it).into());
            Evidence { kind: it.kind, leads: leads.entry(key).or_insert_with(known).clone() }
        });
        let evidence: Vec<_> = evidence.collect();
        self.leads = leads;
        let rng = &mut generator(self.seed, &format!("posterior of {}", self.answers.len()));
        self.posterior = Posterior::new(&self.catalogue, &evidence, rng);
        // A coin says nothing of ties or of play by hand, so only the choices can speak against it.
        let (choices, hints): (Vec<_>, Vec<_>) =
            evidence.into_iter().partition(|it| it.kind == Kind::Choice);
        let of_hints = (!hints.is_empty()).then(|| Posterior::new(&self.catalogue, &hints, rng));
        self.log_odds = self.posterior.log_evidence - of_hints.map_or(0.0, |it| it.log_evidence);
        self.choices = choices;
    }

    pub fn has_pattern(&self) -> bool {
        self.log_odds >= ODDS_OF_A_PATTERN.ln()
    }

    /// The mean of the posterior. Its usual difference within a pair is about 1.
    pub fn formula(&self) -> Formula {
        self.catalogue.formula(self.posterior.mean())
    }

    pub fn guesses(&self) -> Vec<Guess> {
        guesses(&self.catalogue, &self.posterior, &self.behavior)
    }

    /// How often the other answers foretell a choice.
    pub fn accuracy(&self) -> Option<Proportion> {
        if self.choices.len() < FEWEST_CHOICES_TO_MEASURE {
            return None;
        }
        Proportion::of(
            self.choices.iter().map(|it| f64::from(self.posterior.chance_when_left_out(it) > 0.5)),
        )
    }

    /// How far the hypotheses differ on a clip.
    pub fn doubt(&self, clip: &Clip) -> f32 {
        let scores = queries::scores(&self.catalogue, &self.posterior, clip);
        knack_infer::normalizer::RunningMoments::of(&scores, 1).spread(0)
    }

    /// Up to `count` pairs that are not among the `labels` or the `taken` ones, the best first.
    pub fn next_pairs(
        &self,
        labels: &[Label],
        taken: &[(Id, Id)],
        count: usize,
        settings: &Settings,
    ) -> Vec<(Id, Id)> {
        let named = |(a, b): (usize, usize)| (self.pool.clips[a].id, self.pool.clips[b].id);
        let place = |id| self.pool.clips.iter().position(|it| it.id == id);
        let lately = labels[labels.len().saturating_sub(RECENT_LABELS)..].iter().map(Label::pair);
        let recent: Vec<_> = lately
            .chain(taken.iter().copied())
            .filter_map(|(a, b)| place(a).zip(place(b)))
            .collect();
        let is_in_hand = !taken.is_empty();
        let taken = taken.iter().map(|&(a, b)| unordered(a, b));
        let closed: HashSet<_> = labels.iter().map(Label::pair).chain(taken).collect();
        let is_open = |pair: &(usize, usize)| {
            let (a, b) = named(*pair);
            !closed.contains(&unordered(a, b))
        };
        let mut open: Vec<_> = self.pool.pairs.iter().copied().filter(is_open).collect();
        if open.len() < count {
            // Any two clips will have to do.
            let all = (0..self.pool.clips.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let differs = |&(a, b): &(usize, usize)| self.pool.differ(a, b);
            open = all.filter(is_open).filter(differs).take(count.max(MOST_CLIPS)).collect();
        }
        let ((first, last), used) =
            (WEIGHTS_OF_TEST, self.answers.len() as f32 / settings.labels as f32);
        let is_in_doubt = self.log_odds < SAFE_ODDS.ln();
        let weight_of_test =
            f32::from(is_in_doubt) * (first + (last - first) * used.min(1.0).powi(2));
        let chosen = match settings.pair_selection {
            PairSelection::Disagreement => queries::most_telling(
                (&self.pool, &self.catalogue, &self.posterior),
                open,
                (&recent, is_in_hand),
                count,
                weight_of_test,
            ),
            PairSelection::Uniform => {
                let rng = &mut generator(self.seed, &format!("pairs after {}", labels.len()));
                open.sample(rng, count).copied().collect()
            }
        };
        chosen.into_iter().map(named).collect()
    }
}
