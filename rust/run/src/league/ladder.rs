//! Picks the best of a role's snapshots by their ratings, and two weaker ones below it.

use super::ratings::{Rating, Record};

pub const RUNGS: [&str; 3] = ["easy", "medium", "hard"];
/// A snapshot with fewer matches has little more than its neighbours' rating.
pub const FEWEST_MATCHES: u64 = 3;
/// For the two lower rungs, whose place matters and not just their order.
const FEWEST_RUNG_MATCHES: u64 = 10;
/// An older snapshot is the best only if it leads by this many standard errors. Of many that are
/// equally strong, one is always ahead by luck.
const LEAD: f64 = 1.5;
const FEWEST_DIRECT_MATCHES: u64 = 4;
const LEAST_SCORE: f64 = 0.6;
/// Rungs that are closer than this would play alike.
const LEAST_GAP: f64 = 35.0;

/// `ratings` go from the oldest snapshot to the newest.
pub fn best(ratings: &[Rating]) -> Option<usize> {
    let rated = || (0..ratings.len()).filter(|&at| ratings[at].matches >= FEWEST_MATCHES);
    let is_unbeaten =
        |&at: &usize| rated().all(|other| ratings[other].lead_over(ratings[at]) < LEAD);
    rated().rev().find(is_unbeaten).or(ratings.len().checked_sub(1))
}

/// The one that is most surely strong.
pub fn peak(ratings: &[Rating]) -> Option<usize> {
    (0..ratings.len())
        .max_by(|&a, &b| ratings[a].interval()[0].total_cmp(&ratings[b].interval()[0]))
}

/// Whether its own matches against an untrained policy show it to be no better. A rating can hide
/// that, where each snapshot beats the one before it, and the untrained one only ever draws.
pub fn fails_to_beat(record: Record) -> bool {
    record.matches() >= FEWEST_DIRECT_MATCHES && record.score() < Some(LEAST_SCORE)
}

/// The snapshots for [`RUNGS`], or `None` if no three are far enough apart. If the first is untrained,
/// each has its record `against_untrained`. That is then one more step below the easy one, which so
/// still plays the game.
pub fn rungs(ratings: &[Rating], against_untrained: Option<&[Record]>) -> Option<[usize; 3]> {
    let elo = |at: usize| ratings[at].elo;
    let plays = |&at: &usize| {
        let beats = |records: &[Record]| {
            ratings[at].lead_over(ratings[0]) > 2.0 && !fails_to_beat(records[at])
        };
        against_untrained.is_none_or(beats)
    };
    let (hard, open) = (best(ratings).filter(plays)?, || {
        (0..ratings.len()).filter(plays).filter(|&at| ratings[at].matches >= FEWEST_RUNG_MATCHES)
    });
    let lowest = match against_untrained {
        Some(_) => elo(0) + (elo(hard) - elo(0)) / 3.0,
        None => open().map(elo).fold(elo(hard), f64::min),
    };
    let pairs = open().flat_map(|easy| open().map(move |medium| [easy, medium, hard]));
    let gaps =
        |[easy, medium, hard]: [usize; 3]| [elo(medium) - elo(easy), elo(hard) - elo(medium)];
    let misfit = |rungs: &[usize; 3]| {
        let [lower, upper] = gaps(*rungs);
        (lower - upper).abs() + (elo(rungs[0]) - lowest).abs()
    };
    let apart = pairs.filter(|&rungs| gaps(rungs).iter().all(|&gap| gap >= LEAST_GAP));
    apart.min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
}
