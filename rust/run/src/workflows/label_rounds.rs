//! How many pairs a round of labels has, and which.

use super::fitted_model::FittedModel;
use knack_data::clip::{Clip, Id};
use knack_data::labels::Label;
use knack_data::settings::{PairSelection, Settings};
use knack_infer::random::generator;
use knack_learn::reward_model::choose_pairs;

/// For `label`. Rounds grow with the labels, since a few more change a model less and less.
pub fn round_size(labels: usize, settings: &Settings) -> usize {
    let round = match labels {
        0 => settings.first_round_labels,
        _ => settings.round_labels.max(labels / 4),
    };
    round.min(settings.labels.saturating_sub(labels))
}

/// Up to `count` pairs of `clips` that none of `labels` answers.
pub fn next_pairs(
    clips: &[(Id, Clip)],
    labels: &[Label],
    count: usize,
    fitted: Option<&FittedModel>,
    settings: &Settings,
    seed: u64,
) -> Vec<(Id, Id)> {
    let model = fitted
        .filter(|_| settings.pair_selection == PairSelection::Disagreement)
        .map(|fitted| &*fitted.model);
    let answered = labels.iter().map(Label::pair).collect();
    let mut rng = generator(seed, &format!("pairs after {}", labels.len()));
    choose_pairs(clips, model, count, &answered, &mut rng)
}
