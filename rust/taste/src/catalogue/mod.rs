//! Every term that is considered, with how likely it is before any answer.

mod signals;
mod terms;

pub use terms::Focus;

use crate::answers::{Answer, Kind};
use crate::formula::Formula;
use crate::pool::Pool;
use crate::signal::RangedSignal;
use crate::stretch::{Stretch, step_seconds};
use crate::term::Term;
use knack_data::clip::Clip;
use knack_infer::random::generator;
use rand::seq::IndexedRandom;
use std::ops::Range;

/// The pairs on which each term's usual difference is measured.
const SAMPLED_PAIRS: usize = 48;
/// Terms whose differences on those pairs correlate this much say the same thing.
pub const ALIKE: f32 = 0.75;
/// A struck guess takes with it the terms about its signal that correlate with it this much.
const AKIN: f32 = 0.15;
/// Of the spread between all clips.
const LEAST_SCALE: f32 = 0.3;
/// A marked moment reaches this many seconds to each side.
const MOMENT_SECONDS: f32 = 0.4;

#[derive(Clone, Copy)]
pub struct Feature {
    pub term: Term,
    /// Turns the term so that more is better, and makes its usual difference within a pair 1.
    pub factor: f32,
    /// Of the term, over the sampled clips.
    mean: f32,
    pub log_prior: f32,
}

#[derive(Default)]
pub struct Catalogue {
    pub signals: Vec<RangedSignal>,
    /// The likeliest first.
    pub features: Vec<Feature>,
    /// For each feature, its differences on the sampled pairs, as a vector of length 1.
    profiles: Vec<Vec<f32>>,
}

impl Catalogue {
    /// Leaves out whatever says the same as one of the `struck` formulas.
    pub fn new(
        pool: &Pool,
        answers: &[Answer],
        focus: &Focus,
        struck: &[&Formula],
        seed: u64,
    ) -> Self {
        let Some(newest) = pool.clips.last() else { return Self::default() };
        let survey = signals::survey(pool, answers);
        let candidates = terms::list(&survey, focus, step_seconds(&newest.clip.info.behavior));
        let mut catalogue =
            Self { signals: survey.into_iter().map(|it| it.ranged).collect(), ..Self::default() };

        let sampled = pool.pairs.sample(&mut generator(seed, "sampled pairs"), SAMPLED_PAIRS);
        let sampled: Vec<&Clip> =
            sampled.flat_map(|&(a, b)| [a, b]).map(|at| &*pool.clips[at].clip).collect();
        let series: Vec<_> = sampled.iter().map(|clip| catalogue.series(clip)).collect();
        let profile_of = |formula: &&Formula| {
            profile(
                &sampled
                    .iter()
                    .map(|clip| formula.mean_reward(&Stretch::of(clip)))
                    .collect::<Vec<_>>(),
            )
            .0
        };
        let struck: Vec<_> =
            struck.iter().map(|formula| (profile_of(formula), formula.signals.first())).collect();
        let signals = catalogue.signals.clone();
        let is_struck = |term: &Term, profile: &[f32]| {
            struck.iter().any(|(of_struck, about)| {
                let mut used =
                    term.other().into_iter().chain([term.signal]).map(|at| &signals[at].signal);
                let is_about_it = about.is_some_and(|about| used.any(|it| *it == about.signal));
                dot(of_struck, profile) >= if is_about_it { AKIN } else { ALIKE }
            })
        };

        // What is the same in both clips of every pair, as the weather is, cannot be a way of playing.
        let differs = |signal| series.chunks_exact(2).any(|two| two[0][signal] != two[1][signal]);
        let is_own_doing: Vec<_> = (0..signals.len()).map(differs).collect();

        let (mut means, mut buffer) = (Vec::new(), Vec::new());
        for (term, sign, prior) in candidates.into_iter().filter(|it| is_own_doing[it.0.signal]) {
            means.clear();
            let of_clips = series.iter().zip(&sampled);
            means.extend(
                of_clips.map(|(series, clip)| sign * term.mean(series, steps(clip), &mut buffer)),
            );
            let (profile, scale) = profile(&means);
            let known = || means.iter().filter(|mean| !mean.is_nan());
            let mean = known().sum::<f32>() / known().count() as f32;
            // Something that hardly differs within pairs must not be magnified without end.
            let variance =
                known().map(|it| (it - mean).powi(2)).sum::<f32>() / known().count() as f32;
            let scale = if scale > 0.0 { scale.max(LEAST_SCALE * variance.sqrt()) } else { 0.0 };
            if scale > 1e-5 * mean.abs() && !is_struck(&term, &profile) {
                catalogue.features.push(Feature {
                    term,
                    factor: sign / scale,
                    mean: sign * mean,
                    log_prior: prior,
                });
                catalogue.profiles.push(profile);
            }
        }
        let total: f32 = catalogue.features.iter().map(|it| it.log_prior).sum();
        catalogue.features.iter_mut().for_each(|it| it.log_prior = (it.log_prior / total).ln());
        catalogue
    }

    pub fn series(&self, clip: &Clip) -> Vec<Vec<f32>> {
        self.signals.iter().map(|signal| signal.series(&Stretch::of(clip))).collect()
    }

    /// From -1 to 1: how much two features agree on which clip of a pair is the better.
    pub fn likeness(&self, a: usize, b: usize) -> f32 {
        dot(&self.profiles[a], &self.profiles[b])
    }

    /// By how much each feature finds the better clip better. 0 where a clip lacks its signals.
    pub fn leads(&self, Answer { kind, better, worse, moment }: &Answer) -> Vec<f32> {
        let [of_better, of_worse] =
            [better, worse].map(|it| (self.series(&it.clip), judged_steps(&it.clip, *moment)));
        let mut buffer = Vec::new();
        let lead = |Feature { term, factor, mean, .. }: &Feature| {
            let mut mean_of = |(series, rows): &(Vec<_>, Range<usize>)| {
                term.mean(series, rows.clone(), &mut buffer)
            };
            let higher = if *kind == Kind::Bad { *mean } else { mean_of(&of_better) };
            Some(factor * (higher - mean_of(&of_worse)))
                .filter(|lead| lead.is_finite())
                .unwrap_or(0.0)
        };
        self.features.iter().map(lead).collect()
    }

    /// What a feature makes of a whole clip, beside the usual clip.
    pub fn score(
        &self,
        feature: usize,
        clip: &Clip,
        series: &[Vec<f32>],
        buffer: &mut Vec<f32>,
    ) -> f32 {
        let Feature { term, factor, mean, .. } = self.features[feature];
        Some(factor * (term.mean(series, steps(clip), buffer) - mean))
            .filter(|it| it.is_finite())
            .unwrap_or(0.0)
    }

    pub fn formula(&self, weights: impl IntoIterator<Item = (usize, f32)>) -> Formula {
        let weighted = |(at, weight): (usize, f32)| {
            (self.features[at].term, weight * self.features[at].factor)
        };
        Formula::new(&self.signals, weights.into_iter().map(weighted))
    }
}

fn steps(clip: &Clip) -> Range<usize> {
    1..clip.info.steps + 1
}

fn judged_steps(clip: &Clip, moment: Option<f32>) -> Range<usize> {
    let Some(moment) = moment else { return steps(clip) };
    let row = |seconds: f32| (seconds / clip.info.seconds * clip.info.steps as f32) as usize;
    let [first, last] =
        [-MOMENT_SECONDS, MOMENT_SECONDS].map(|side| row(moment + side).clamp(1, clip.info.steps));
    first..last + 1
}

/// Takes the two clips of each pair in turn. Gives their differences as a vector of length 1, and
/// the usual size of those.
fn profile(means: &[f32]) -> (Vec<f32>, f32) {
    let difference = |two: &[f32]| Some(two[0] - two[1]).filter(|it| it.is_finite()).unwrap_or(0.0);
    let mut differences: Vec<_> = means.chunks_exact(2).map(difference).collect();
    let length = dot(&differences, &differences).sqrt();
    differences.iter_mut().for_each(|it| *it /= length.max(f32::MIN_POSITIVE));
    let scale = length / (differences.len() as f32).sqrt();
    (differences, scale)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
