//! What each attempt is worth to the learner, and ways to pick attempts out.

use super::statistics::mean;
use super::{Attempt, AuditPlay, Evidence};
use crate::channels::{Elapsed, Mixer, Weights};
use crate::groups::is_same_start;
use knack_infer::episode::Score;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

#[derive(Clone, Debug, Serialize)]
pub struct PlaySummary {
    pub play: AuditPlay,
    /// The mean weighted and discounted return.
    pub worth: f64,
    #[serde(flatten)]
    pub score: Score,
}

pub struct Case<'a> {
    /// Its place in the evidence.
    pub index: usize,
    attempt: &'a Attempt,
    /// The weighted and discounted return: what the learner tries to raise.
    pub worth: f64,
    worth_by_channel: BTreeMap<&'a str, f64>,
}

impl Deref for Case<'_> {
    type Target = Attempt;

    fn deref(&self) -> &Attempt {
        self.attempt
    }
}

impl Case<'_> {
    fn worth_in(&self, channel: &str) -> f64 {
        self.worth_by_channel.get(channel).copied().unwrap_or(0.0)
    }

    fn shares_start_with(&self, other: &Self) -> bool {
        self.start.is_some()
            && self.start == other.start
            && is_same_start(self.clip.observation(0), other.clip.observation(0))
    }
}

pub type Cases<'a> = Vec<&'a Case<'a>>;

pub struct Analysis<'a> {
    pub evidence: &'a Evidence,
    pub weights: Weights,
    /// Every channel that any attempt has.
    pub channels: BTreeSet<&'a str>,
    /// The whole attempts.
    cases: Vec<Case<'a>>,
}

impl<'a> Analysis<'a> {
    pub fn of(evidence: &'a Evidence) -> Self {
        let Evidence { attempts, settings, .. } = evidence;
        let whole = || attempts.iter().enumerate().filter(|(_, attempt)| attempt.is_whole());
        let episodes: Vec<_> = whole().map(|(_, attempt)| attempt.episode.clone()).collect();
        let mut mixer = Mixer::default();
        mixer.measure_episodes(&evidence.channels, &episodes);
        let weights = mixer.eventual().weights(&evidence.channels, settings, Elapsed::default());

        let worth_in = |attempt: &Attempt, channel: &str| {
            let discounts = std::iter::successors(Some(1.0), |it| Some(it * settings.gamma));
            let worth: f64 = attempt.rewards(channel).zip(discounts).map(|(a, b)| a * b).sum();
            // The learner values a goal that was not reached as never reached, however early it ended.
            let rest =
                match evidence.is_goal(channel) && !attempt.episode.success && settings.gamma < 1.0
                {
                    true => settings.gamma.powi(attempt.steps() as i32) / (1.0 - settings.gamma),
                    false => 0.0,
                };
            weights.of(channel) * (worth - rest)
        };
        let case = |(index, attempt): (usize, &'a Attempt)| {
            let names = attempt.clip.info.channels.iter().map(String::as_str);
            let worth_by_channel: BTreeMap<_, _> =
                names.map(|name| (name, worth_in(attempt, name))).collect();
            Case { index, attempt, worth: worth_by_channel.values().sum(), worth_by_channel }
        };
        let cases = whole().map(case).collect();
        let names = attempts.iter().flat_map(|attempt| &attempt.clip.info.channels);
        Self { evidence, weights, channels: names.map(String::as_str).collect(), cases }
    }

    pub fn select(&self, is_wanted: impl Fn(&Case) -> bool) -> Cases<'_> {
        self.cases.iter().filter(|case| is_wanted(case)).collect()
    }

    pub fn played(&self, play: AuditPlay) -> Cases<'_> {
        self.select(|case| case.play == play)
    }

    pub fn successes(&self) -> Cases<'_> {
        self.select(|case| case.episode.success)
    }

    pub fn steps(&self) -> usize {
        self.evidence.attempts.iter().map(Attempt::steps).sum()
    }

    /// The channel that does most to put `winners` above `losers`.
    pub fn blame(&self, winners: &[&Case], losers: &[&Case]) -> String {
        let gap = |channel: &str| {
            let of = |cases: &[&Case]| mean(&values(cases, |case| case.worth_in(channel)));
            of(winners) - of(losers)
        };
        let widest = self.channels.iter().max_by(|a, b| gap(a).total_cmp(&gap(b)));
        widest.filter(|channel| gap(channel) > 0.0).map_or(String::new(), |it| (*it).to_owned())
    }

    pub fn summaries(&self) -> Vec<PlaySummary> {
        let summary = |play: AuditPlay| {
            let cases = self.played(play);
            let score = Score::of(cases.iter().map(|case| &case.episode))?;
            Some(PlaySummary { play, worth: mean(&worths(&cases)), score })
        };
        AuditPlay::ALL.into_iter().filter_map(summary).collect()
    }
}

pub fn values(cases: &[&Case], value: impl Fn(&Case) -> f64) -> Vec<f64> {
    cases.iter().map(|case| value(case)).collect()
}

pub fn worths(cases: &[&Case]) -> Vec<f64> {
    values(cases, |case| case.worth)
}

pub fn share(cases: &[&Case], holds: impl Fn(&Case) -> bool) -> f64 {
    mean(&values(cases, |case| f64::from(holds(case))))
}

pub fn mean_length(cases: &[&Case]) -> f64 {
    mean(&values(cases, |case| case.steps() as f64))
}

/// Their indices, those with the highest `rank` first.
pub fn ranked(cases: &[&Case], rank: impl Fn(&Case) -> f64) -> Vec<usize> {
    let mut cases = cases.to_vec();
    cases.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    cases.iter().map(|case| case.index).collect()
}

/// How much more each of `a` is worth than each of `b` that had the same start.
pub fn leads(a: &[&Case], b: &[&Case]) -> Vec<f64> {
    let seeded: Vec<_> = b.iter().filter(|case| case.start.is_some()).collect();
    let pairs = a.iter().flat_map(|a| seeded.iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.shares_start_with(b)).map(|(a, b)| a.worth - b.worth).collect()
}
