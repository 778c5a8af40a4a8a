//! Elo ratings that explain a set of results best: the model of Bradley and Terry (1952).

use serde::{Deserialize, Serialize};

const ELO_PER_LOGIT: f64 = 400.0 / std::f64::consts::LN_10;
/// In logits. It keeps the rating of a player that has won or lost every match finite.
const PRIOR_DEVIATION: f64 = 6.0;
/// How far two successive snapshots are expected to differ, as in Coulom's whole-history rating.
const STEP_DEVIATION: f64 = 0.8;
const MOST_SWEEPS: usize = 400;
const TOLERANCE: f64 = 1e-4;
const Z: f64 = 1.96;

/// The matches of one player against another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
}

impl Record {
    /// `result` is 1, 0 or -1.
    pub fn add(&mut self, result: i8) {
        let count = match result {
            1.. => &mut self.wins,
            0 => &mut self.draws,
            _ => &mut self.losses,
        };
        *count = count.saturating_add(1);
    }

    pub fn matches(self) -> u64 {
        [self.wins, self.draws, self.losses].map(u64::from).iter().sum()
    }

    /// A draw counts half. `None` before the first match.
    pub fn score(self) -> Option<f64> {
        let points = f64::from(self.wins) + 0.5 * f64::from(self.draws);
        (self.matches() > 0).then(|| points / self.matches() as f64)
    }

    /// As the other player sees it.
    pub fn reversed(self) -> Self {
        Self { wins: self.losses, losses: self.wins, ..self }
    }
}

impl std::iter::Sum for Record {
    fn sum<I: Iterator<Item = Self>>(records: I) -> Self {
        records.fold(Self::default(), |a, b| Self {
            wins: a.wins + b.wins,
            draws: a.draws + b.draws,
            losses: a.losses + b.losses,
        })
    }
}

/// What a pair of players tells of the difference between their ratings.
#[derive(Clone, Copy)]
pub enum Evidence {
    /// The first's record against this many teams, all played by the second.
    Played(Record, usize),
    /// The second grew out of the first.
    Successive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Rating {
    /// A lead of 200 wins three matches in four.
    pub elo: f64,
    /// The standard error, with the other players' ratings taken as known.
    pub error: f64,
    pub matches: u64,
}

impl Rating {
    /// Of 95%.
    pub fn interval(self) -> [f64; 2] {
        [self.elo - Z * self.error, self.elo + Z * self.error]
    }

    /// The score that it is expected to get against `other`.
    pub fn chance_against(self, other: Self) -> f64 {
        sigmoid((self.elo - other.elo) / ELO_PER_LOGIT)
    }

    /// In standard errors.
    pub fn lead_over(self, other: Self) -> f64 {
        (self.elo - other.elo) / self.error.hypot(other.error)
    }
}

impl std::fmt::Display for Rating {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ± {:.0}", self.elo.round() as i64, Z * self.error)
    }
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

impl Evidence {
    /// The slope and the curvature of the log-likelihood, where the first player is ahead by `lead`.
    fn derivatives(self, lead: f64) -> (f64, f64) {
        let Self::Played(Record { wins, draws, losses }, rivals) = self else {
            return (-lead / STEP_DEVIATION.powi(2), STEP_DEVIATION.powi(-2));
        };
        // A win is one over each rival, but only one of them wins a match that is lost.
        let won = f64::from(wins) * rivals as f64 + 0.5 * f64::from(draws);
        let lost = f64::from(losses) + 0.5 * f64::from(draws);
        let chance = sigmoid(lead);
        (won - (won + lost) * chance, (won + lost) * chance * (1.0 - chance))
    }
}

/// The ratings of `count` players, which average 0. `evidence` names pairs of them by their indices.
pub fn fit(count: usize, evidence: &[(usize, usize, Evidence)]) -> Vec<Rating> {
    let (mut logits, mut ratings) = (vec![0.0; count], vec![Rating::default(); count]);
    let mut of_player = vec![Vec::new(); count];
    for &(first, second, evidence) in evidence.iter().filter(|(first, second, _)| first != second) {
        for (own, other, sign) in [(first, second, 1.0), (second, first, -1.0)] {
            of_player[own].push((other, sign, evidence));
            if let Evidence::Played(record, _) = evidence {
                ratings[own].matches += record.matches();
            }
        }
    }
    // Newton's method, for one player at a time.
    for _ in 0..MOST_SWEEPS {
        let mut largest_step: f64 = 0.0;
        for own in 0..count {
            let mut curvature = PRIOR_DEVIATION.powi(-2);
            let mut slope = -logits[own] * curvature;
            for &(other, sign, evidence) in &of_player[own] {
                let (first, second) = evidence.derivatives(sign * (logits[own] - logits[other]));
                (slope, curvature) = (slope + sign * first, curvature + second);
            }
            let step = (slope / curvature).clamp(-1.0, 1.0);
            (logits[own], largest_step) = (logits[own] + step, largest_step.max(step.abs()));
            ratings[own].error = ELO_PER_LOGIT / curvature.sqrt();
        }
        let mean = logits.iter().sum::<f64>() / count as f64;
        logits.iter_mut().for_each(|logit| *logit -= mean);
        if largest_step < TOLERANCE {
            break;
        }
    }
    ratings.iter_mut().zip(logits).for_each(|(rating, logit)| rating.elo = ELO_PER_LOGIT * logit);
    ratings
}
