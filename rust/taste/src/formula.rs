//! A weighted sum of terms: a reward for each step.

use crate::signal::{Aspect, RangedSignal, Signal};
use crate::stretch::Stretch;
use crate::term::{LONGEST_LAG, Shape, Term};
use serde::{Deserialize, Serialize};

/// The name of a moving part that is none: its x is what a judge's rule gave for the step.
pub const RULE_PART: &str = "~rule";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Formula {
    pub signals: Vec<RangedSignal>,
    pub terms: Vec<(Term, f32)>,
}

impl Formula {
    /// Keeps only those of the `signals` that the terms use.
    pub fn new(signals: &[RangedSignal], terms: impl IntoIterator<Item = (Term, f32)>) -> Self {
        let mut used = Vec::new();
        let mut number = |signal| {
            used.iter().position(|&known| known == signal).unwrap_or_else(|| {
                used.push(signal);
                used.len() - 1
            })
        };
        let terms = terms
            .into_iter()
            .map(|(term, weight)| (term.renumbered(&mut number), weight))
            .collect();
        Self { terms, signals: used.iter().map(|&at| signals[at].clone()).collect() }
    }

    /// Passes on the scores of a judge's rule.
    pub fn of_rule() -> Self {
        let signal = Signal::Motion(RULE_PART.into(), Aspect::X);
        let signals = [RangedSignal { signal, low: -1e30, high: 1e30 }];
        Self::new(&signals, [(Term { signal: 0, shape: Shape::Level }, 1.0)])
    }

    pub fn is_sound(&self) -> bool {
        let is_known = |signal: usize| signal < self.signals.len();
        self.terms.iter().all(|(term, _)| {
            is_known(term.signal) && term.other().is_none_or(is_known) && term.lag() <= LONGEST_LAG
        })
    }

    /// The rows before a step that its reward depends on.
    pub fn memory(&self) -> usize {
        /// An acceleration needs three poses.
        const OF_SIGNALS: usize = 2;
        OF_SIGNALS + self.terms.iter().map(|(term, _)| term.lag()).max().unwrap_or(0)
    }

    /// One for each step. A term gives nothing if the stretch lacks one of its signals.
    pub fn rewards(&self, stretch: &Stretch) -> Vec<f32> {
        let series: Vec<_> = self.signals.iter().map(|signal| signal.series(stretch)).collect();
        let (mut sums, mut values) = (vec![0.0; stretch.rows()], Vec::new());
        for (term, weight) in &self.terms {
            term.evaluate(&series, &mut values);
            sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += weight * value);
        }
        sums.split_off(1)
    }

    pub fn mean_reward(&self, stretch: &Stretch) -> f32 {
        self.rewards(stretch).iter().sum::<f32>() / (stretch.rows() - 1) as f32
    }
}
