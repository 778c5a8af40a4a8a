//! How much has been labelled, how fast, and how well the labellers agree.

use super::{Judge, Label};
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

    /// Takes one pair, on which `same` of `all` couples of labellers agreed.
    fn add(&mut self, same: usize, all: usize) {
        if all > 0 {
            self.pairs += 1;
            self.sum += same as f64 / all as f64;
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
        let pace = 3600.0 * looks.len() as f64 / looks.iter().sum::<f64>();
        let mut statistics = Self {
            labels: labels.len(),
            own_labels: own().count(),
            pairs_per_hour: if looks.is_empty() { 0.0 } else { pace },
            people: by_people().map(|label| &label.person).collect::<HashSet<_>>().len(),
            ..Self::default()
        };

        // Each labeller's latest verdict on each pair, as its lower clip's loss, tie or win.
        let mut verdicts = HashMap::<_, BTreeMap<_, _>>::new();
        for label in labels {
            let Some(of_a) = label.choice.preference() else { continue };
            let of_lower = if label.a < label.b { of_a } else { 1.0 - of_a };
            let labeller = (label.judge == Judge::Person, &label.person);
            verdicts.entry(label.pair()).or_default().insert(labeller, (2.0 * of_lower) as usize);
        }
        for verdicts in verdicts.values().filter(|verdicts| verdicts.len() > 1) {
            let mut votes = [[0_usize; 3]; 2];
            verdicts.iter().for_each(|(&(is_person, _), &verdict)| {
                votes[usize::from(is_person)][verdict] += 1
            });
            let ([judges, people], couples) =
                (votes, |count: usize| count * count.saturating_sub(1) / 2);
            let [all_judges, all_people] = votes.map(|votes| votes.iter().sum::<usize>());
            statistics.among_people.add(people.map(couples).iter().sum(), couples(all_people));
            let same = judges.iter().zip(people).map(|(judges, people)| judges * people);
            statistics.of_judges.add(same.sum(), all_judges * all_people);
        }
        statistics
    }
}
