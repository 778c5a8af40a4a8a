//! Tests whether a model has learned anything. Its reward is standardised, so one that was fitted
//! to noise would steer training as hard as any other.

use knack_data::preferences::{Comparison, Dataset, RewardModel};

/// In standard errors above chance: where trust begins, and where it is full.
const DOUBTFUL: f32 = 1.0;
const CLEAR: f32 = 2.5;

/// `left_out` has, for each member, the labels that it did not see. They join the hold-out, which
/// alone is too small in the first rounds.
pub fn trust(model: &RewardModel, dataset: &Dataset, left_out: &[Vec<Comparison>]) -> f32 {
    let lead = |pair: &Comparison, member: Option<usize>| {
        let [a, b] = [pair.a, pair.b].map(|clip| match member {
            Some(member) => model.score_clip(&dataset.clips[clip]).0[member][0],
            None => model.judge(&dataset.clips[clip]).0,
        });
        (a - b) * (2.0 * pair.preference - 1.0)
    };
    let mut leads: Vec<_> = dataset.held_out.iter().map(|pair| lead(pair, None)).collect();
    for (member, labels) in left_out.iter().enumerate() {
        leads.extend(labels.iter().map(|pair| lead(pair, Some(member))));
    }
    ((evidence(&leads) - DOUBTFUL) / (CLEAR - DOUBTFUL)).clamp(0.0, 1.0)
}

/// How far the winners' leads lie above zero, in the standard errors that random labels would give.
fn evidence(leads: &[f32]) -> f32 {
    let length = |values: &[f32]| values.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
    let typical = length(leads) / (leads.len().max(1) as f32).sqrt();
    // Bounded, or one mistake on a clear pair would outweigh many right answers.
    let bounded: Vec<_> = leads.iter().map(|lead| (lead / typical).tanh()).collect();
    bounded.iter().sum::<f32>() / length(&bounded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_grows_with_the_root_of_the_count_whatever_the_units() {
        for size in [1e-3, 1e3] {
            assert!((evidence(&[size; 9]) - 3.0).abs() < 1e-4);
            assert_eq!(evidence(&[size, -size]), 0.0);
        }
        assert_eq!((evidence(&[]), evidence(&[0.0; 4])), (0.0, 0.0));
    }
}
