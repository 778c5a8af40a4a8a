use super::{clip, id};
use knack_data::labels::{Choice, Label, unordered};
use knack_data::preferences::{Comparison, Dataset};
use knack_data::settings::{PairSelection, Settings};
use knack_run::workflows::fitted_model::FittedModel;
use knack_run::workflows::label_rounds::{next_pairs, round_size};

#[test]
fn rounds_grow_with_the_labels_and_stop_at_the_total() {
    let sizes = [0, 50, 120, 190, 200].map(|labels| round_size(labels, &Settings::default()));
    assert_eq!(sizes, [50, 25, 30, 10, 0]);
}

#[test]
fn no_pair_is_asked_about_twice() {
    let usable = (0..).filter(|&number| !clip(number).info.is_held_out());
    let clips: Vec<_> = usable.take(3).map(|number| (id(number), clip(number))).collect();
    let [a, b, c] = [0, 1, 2].map(|index| clips[index].0);
    let labels = [Label::new(a, b, Choice::A, "ada"), Label::new(c, a, Choice::Skip, "ada")];
    let pairs = next_pairs(&clips, &labels, 5, None, &Settings::default(), 1);
    assert_eq!(Vec::from_iter(pairs.iter().map(|&(a, b)| unordered(a, b))), [(b, c)]);
}

#[test]
fn a_fitted_model_follows_the_labels_and_chooses_pairs_only_if_the_settings_say_so() {
    let dataset = Dataset {
        clips: (0..20).map(clip).collect(),
        training: (0..10).map(|b| Comparison { a: b + 10, b, preference: 1.0 }).collect(),
        notes: vec!["2 labels cannot be used".into()],
        ..Dataset::default()
    };
    let fitted = FittedModel::new(&dataset, &Settings::default(), 1).unwrap();
    assert!(fitted.model.judge(&clip(19)).0 > fitted.model.judge(&clip(0)).0);
    assert!(fitted.in_words().ends_with("are enough. Note: 2 labels cannot be used."));

    let clips: Vec<_> = (0..20).map(|number| (id(number), clip(number))).collect();
    let pairs = |fitted, pair_selection| {
        next_pairs(&clips, &[], 5, fitted, &Settings { pair_selection, ..Settings::default() }, 1)
    };
    let random = pairs(None, PairSelection::Disagreement);
    assert_eq!(pairs(Some(&fitted), PairSelection::Uniform), random);
    assert_ne!(pairs(Some(&fitted), PairSelection::Disagreement), random);
}
