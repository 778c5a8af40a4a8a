//! How often a later policy's clips beat an earlier one's.

use anyhow::{Context, Result};
use knack_data::clip::Id;
use knack_data::labels::{Label, unordered};
use knack_data::preferences::Proportion;
use knack_infer::normalizer::RunningMoments;
use knack_infer::random::generator;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

/// Pairs of clips: the earlier policy's, then the later one's.
#[derive(Default)]
pub struct ComparedPairs(pub Vec<(Id, Id)>);

impl ComparedPairs {
    pub fn draw(before: &[Id], after: &[Id], seed: u64) -> Self {
        let mut after = after.to_vec();
        after.shuffle(&mut generator(seed, "partners"));
        Self(before.iter().copied().zip(after).collect())
    }

    /// A viewer shuffles the sides for itself, but a judge gets them as they are asked.
    pub fn with_alternating_sides(&self) -> Vec<(Id, Id)> {
        let sides = |(index, &(a, b))| if index % 2 == 0 { (a, b) } else { (b, a) };
        self.0.iter().enumerate().map(sides).collect()
    }

    pub fn count_unanswered(&self, labels: &[Label]) -> usize {
        self.0.len() - self.answers(labels).count()
    }

    pub fn win_rate_from_labels(&self, labels: &[Label]) -> Result<WinRate> {
        WinRate::of(self.answers(labels).flatten(), None)
    }

    /// A rule can say by how much a clip is better, so a margin under half the standard deviation
    /// of the earlier policy's clips is a tie.
    pub fn win_rate_by_rule(
        &self,
        score_steps: impl Fn(Id) -> Result<Vec<f32>>,
    ) -> Result<WinRate> {
        let score = |id| score_steps(id).map(|steps| RunningMoments::of(&steps, 1).column(0).0);
        let clips = self.0.iter().flat_map(|&(before, after)| [before, after]);
        let scores = clips.map(score).collect::<Result<Vec<_>>>()?;
        let moments = RunningMoments::of(&scores, 2);
        let ((before, spread), (after, _)) = (moments.column(0), moments.column(1));
        let outcomes = scores.chunks_exact(2).map(|pair| {
            let is_tie = (pair[1] - pair[0]).abs() < spread / 2.0;
            if is_tie { 0.5 } else { f64::from(pair[1] > pair[0]) }
        });
        WinRate::of(outcomes, Some((before, after)))
    }

    /// For each answered pair, how far the later policy won it; `None` for a skip.
    fn answers(&self, labels: &[Label]) -> impl Iterator<Item = Option<f64>> {
        self.0.iter().filter_map(|&(before, after)| {
            let label = labels.iter().rfind(|label| label.pair() == unordered(before, after))?;
            let of_later = |of_a| f64::from(if label.a == after { of_a } else { 1.0 - of_a });
            Some(label.choice.preference().map(of_later))
        })
    }
}

#[derive(Debug)]
pub struct WinRate {
    wins: Proportion,
    /// A rule's mean score for the earlier policy and for the later one.
    scores: Option<(f32, f32)>,
}

impl WinRate {
    fn of(outcomes: impl Iterator<Item = f64>, scores: Option<(f32, f32)>) -> Result<Self> {
        let wins =
            Proportion::of(outcomes).context("no pair was answered, so there is no win rate")?;
        Ok(Self { wins, scores })
    }

    pub fn in_words(&self) -> String {
        let meaning = match self.wins {
            Proportion { low: 0.5.., .. } => "It is better.",
            Proportion { high: ..0.5, .. } => "It is worse.",
            _ => "That may be chance; compare more pairs.",
        };
        format!(
            "The new policy wins {} of {} pairs, with a tie as half a win. {meaning}",
            self.wins, self.wins.count
        )
    }

    pub fn to_json(&self) -> Value {
        let Proportion { share, low, high, count } = self.wins;
        let mut json = json!({"win_rate": share, "low": low, "high": high, "pairs": count, "in_words": self.in_words()});
        if let Some((before, after)) = self.scores {
            (json["before_score"], json["after_score"]) = (before.into(), after.into());
        }
        json
    }
}
