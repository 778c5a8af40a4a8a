//! How much has been labelled, how fast, and how well the labellers agree.

use super::{Choice, Judge, Label};
use std::collections::{BTreeMap, HashMap, HashSet};

/// A pair that stayed up longer than this was left alone, not studied.
const LONGEST_LOOK_SECONDS: f32 = 60.0;
const RECENT_LABELS: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Agreement {
    /// Pairs that both kinds of labeller answered.
    pub pairs: usize,
    sum: f64,
}

impl Agreement {
    /// The share of answers that were the same; 0 with no pair.
    pub fn share(self) -> f64 {
        self.sum / self.pairs.max(1) as f64
    }

    fn add(&mut self, matches: impl Iterator<Item = bool>) {
        let (same, all) =
            matches.fold((0.0, 0.0), |(same, all), is_same| (same + f64::from(is_same), all + 1.0));
        if all > 0.0 {
            self.pairs += 1;
            self.sum += same / all;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    pub labels: usize,
    pub own_labels: usize,
    /// The person's recent pace; 0 until it is known.
    pub pairs_per_hour: f64,
    pub people: usize,
    pub among_people: Agreement,
    /// Of scripts and models with people.
    pub of_judges: Agreement,
}

impl Statistics {
    pub fn of(labels: &[Label], person: &str) -> Self {
        let by_people = || labels.iter().filter(|label| label.judge == Judge::Person);
        let own = || by_people().filter(|label| label.person == person);
        let timed = own().rev().filter(|label| label.seconds > 0.0).take(RECENT_LABELS);
        let looks: Vec<_> =
            timed.map(|label| f64::from(label.seconds.min(LONGEST_LOOK_SECONDS))).collect();
        let mut statistics = Self {
            labels: labels.len(),
            own_labels: own().count(),
            pairs_per_hour: if looks.is_empty() {
                0.0
            } else {
                3600.0 * looks.len() as f64 / looks.iter().sum::<f64>()
            },
            people: by_people().map(|label| &label.person).collect::<HashSet<_>>().len(),
            ..Self::default()
        };

        // Each labeller's latest verdict on each pair, as the winner or as none for a tie.
        let mut verdicts = HashMap::<_, BTreeMap<_, _>>::new();
        for label in labels {
            let winner = match label.choice {
                Choice::A => Some(label.a),
                Choice::B => Some(label.b),
                Choice::Tie => None,
                Choice::Skip | Choice::Wrong => continue,
            };
            verdicts
                .entry(label.pair())
                .or_default()
                .insert((label.judge == Judge::Person, &label.person), winner);
        }
        for verdicts in verdicts.values().filter(|verdicts| verdicts.len() > 1) {
            let of = |people: bool| {
                verdicts
                    .iter()
                    .filter(move |((is_person, _), _)| *is_person == people)
                    .map(|(_, winner)| winner)
            };
            statistics.among_people.add(
                of(true)
                    .enumerate()
                    .flat_map(|(index, a)| of(true).take(index).map(move |b| a == b)),
            );
            statistics.of_judges.add(of(false).flat_map(|a| of(true).map(move |b| a == b)));
        }
        statistics
    }
}
