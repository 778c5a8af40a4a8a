//! Turns a rule's scores into verdicts with a person's failings, after B-Pref (Lee et al. 2021).

use crate::labels::Choice;
use anyhow::Result;
use knack_infer::names;
use knack_infer::normalizer::RunningMoments;
use knack_infer::random::Rng;
use rand::RngExt;

const MISTAKES: f64 = 0.1;
/// What a step counts for, against the one after it, to a myopic judge.
const MEMORY: f32 = 0.9;
/// In standard deviations of the clips' scores: a difference that is hard to see.
const FAINT: f32 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temper {
    Perfect,
    /// The smaller the difference, the more it is a coin's toss.
    Stochastic,
    /// One answer in ten is the wrong way round.
    Mistaken,
    /// Skips pairs in which both clips are poor.
    Skipping,
    /// Calls a faint difference a tie.
    Tying,
    /// Goes by the end of the clip.
    Myopic,
    /// Answers at random: a control with no signal in it.
    Shuffled,
}

impl Temper {
    pub const NAMED: [(&str, Self); 7] = [
        ("perfect", Self::Perfect),
        ("stochastic", Self::Stochastic),
        ("mistaken", Self::Mistaken),
        ("skipping", Self::Skipping),
        ("tying", Self::Tying),
        ("myopic", Self::Myopic),
        ("shuffled", Self::Shuffled),
    ];

    pub fn parse(name: &str) -> Result<Self> {
        let found = Self::NAMED.iter().find(|(known, _)| *known == name);
        found
            .map(|(_, temper)| *temper)
            .ok_or_else(|| names::unknown("temper", name, Self::NAMED.map(|(name, _)| name)))
    }
}

pub struct ScriptedJudge {
    temper: Temper,
    rng: Rng,
    seen: RunningMoments,
}

impl ScriptedJudge {
    pub fn new(temper: Temper, rng: Rng) -> Self {
        Self { temper, rng, seen: RunningMoments::new(1) }
    }

    /// Takes the rule's score for each step of two clips. Gives a verdict and its reason.
    pub fn judge(&mut self, a: &[f32], b: &[f32]) -> (Choice, String) {
        let memory = if self.temper == Temper::Myopic { MEMORY } else { 1.0 };
        let [a, b] = [a, b].map(|steps| {
            let (sum, weight) = steps.iter().fold((0.0, 0.0), |(sum, weight), step| {
                (memory * sum + step, memory * weight + 1.0)
            });
            sum / weight
        });
        self.seen.add(&[a, b]);
        let (mean, std) = self.seen.column(0);
        let a_wins = match self.temper {
            Temper::Skipping if a.max(b) < mean - std / 2.0 => {
                return (Choice::Skip, "both are poor".into());
            }
            Temper::Tying if (a - b).abs() < FAINT * std => None,
            Temper::Shuffled => Some(self.rng.random()),
            Temper::Stochastic => {
                Some(self.rng.random::<f32>() < 1.0 / (1.0 + ((b - a) / (FAINT * std)).exp()))
            }
            _ if a == b => None,
            Temper::Mistaken => Some((a > b) != self.rng.random_bool(MISTAKES)),
            _ => Some(a > b),
        };
        let choice =
            a_wins.map_or(Choice::Tie, |a_wins| if a_wins { Choice::A } else { Choice::B });
        (choice, format!("the rule gives {a:.3} against {b:.3}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use knack_infer::random::{generator, normal};

    #[test]
    fn each_temper_errs_in_its_own_way() {
        // The shares of right, wrong, tied and skipped answers.
        let expected = [
            [1.0, 0.0, 0.0, 0.0],
            [0.9, 0.1, 0.0, 0.0],
            [0.9, 0.1, 0.0, 0.0],
            [0.9, 0.0, 0.0, 0.1],
            [0.86, 0.0, 0.14, 0.0],
            [0.79, 0.21, 0.0, 0.0],
            [0.5, 0.5, 0.0, 0.0],
        ];
        for ((name, temper), expected) in Temper::NAMED.into_iter().zip(expected) {
            let (mut judge, mut rng) =
                (ScriptedJudge::new(temper, generator(1, "judge")), generator(1, "clips"));
            let mut shares = [0.0f32; 4];
            for _ in 0..4000 {
                let [a, b] = [(); 2].map(|()| [(); 30].map(|()| normal(&mut rng)));
                let better =
                    if a.iter().sum::<f32>() > b.iter().sum() { Choice::A } else { Choice::B };
                let kind = match judge.judge(&a, &b).0 {
                    Choice::Tie => 2,
                    Choice::Skip => 3,
                    choice => usize::from(choice != better),
                };
                shares[kind] += 1.0 / 4000.0;
            }
            assert!(
                shares
                    .iter()
                    .zip(expected)
                    .all(|(share, expected)| (share - expected).abs() < 0.03),
                "{name}: {shares:?}"
            );
        }
    }
}
