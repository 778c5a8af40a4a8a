use crate::assert_refused;
use crate::library::{clip, fill, open, store};
use knack_data::labels::{Choice, Label};
use knack_data::preferences::{Comparison, Dataset, behavior_in, demonstrations};
use proptest::{collection::vec, prelude::*};

/// Loads labels that are given as indices into 40 clips.
fn dataset(labels: impl IntoIterator<Item = (usize, usize, Choice)>) -> anyhow::Result<Dataset> {
    let folder = tempfile::tempdir().unwrap();
    let ids = fill(folder.path(), 40);
    let mut library = open(folder.path());
    library
        .import(
            labels
                .into_iter()
                .map(|(a, b, choice)| Label::new(ids[a], ids[b], choice, "designer"))
                .collect(),
        )
        .unwrap();
    Dataset::load(&library, &behavior_in(&library, None)?)
}

fn chain(count: usize, choice: Choice) -> impl Iterator<Item = (usize, usize, Choice)> {
    (0..count).map(move |index| (index, index + 1, choice))
}

#[test]
fn labels_that_teach_nothing_get_advice() {
    assert_refused(dataset([]), &["no labels", "compare"]);
    assert_refused(dataset(chain(9, Choice::Skip)), &["no labels"]);
    assert_refused(dataset(chain(9, Choice::Tie)), &["tie", "choose A or B"]);
    assert_refused(
        dataset(chain(9, Choice::A).chain(chain(9, Choice::B))),
        &["contradict", "9 pairs"],
    );
    assert_refused(dataset(chain(3, Choice::A)), &["only 3", "at least 5"]);
    assert!(
        dataset(chain(9, Choice::A).chain(chain(2, Choice::B))).unwrap().notes[0]
            .contains("2 of 9")
    );
}

#[test]
fn no_measured_pair_shares_an_episode_with_a_trained_one() {
    let is_held_out = |index: &usize| clip(*index, 3, 2).info.is_held_out();
    let (held, free): (Vec<_>, Vec<_>) = (0..40).partition(is_held_out);
    let within = |clips: &[usize]| {
        clips.chunks_exact(2).map(|two| (two[0], two[1], Choice::A)).collect::<Vec<_>>()
    };
    let straddling = vec![(held[0], free[0], Choice::A)];
    let loaded = dataset([within(&held), within(&free), straddling].concat()).unwrap();
    assert_eq!(
        (loaded.held_out.len(), loaded.unseen_choices().len()),
        (held.len() / 2, held.len() / 2 - 1)
    );
}

#[test]
fn a_wrong_clip_loses_to_recent_winners() {
    let loaded = dataset(chain(9, Choice::A).chain([(30, 30, Choice::Wrong)])).unwrap();
    let defeats = loaded
        .training
        .iter()
        .filter(|pair| loaded.clips[pair.b].observations[0] == 30.0 && pair.preference == 1.0);
    assert_eq!(defeats.count(), 5);
}

#[test]
fn a_changed_observation_is_named_and_nothing_is_misread() {
    let folder = tempfile::tempdir().unwrap();
    let ids = fill(folder.path(), 9);
    open(folder.path())
        .import(
            ids.windows(2).map(|two| Label::new(two[0], two[1], Choice::A, "designer")).collect(),
        )
        .unwrap();
    let changed = clip(0, 3, 7).info.behavior;
    assert_refused(
        demonstrations(&open(folder.path()), &changed),
        &["\"rays\" is size 7 here but size 2"],
    );
    store(folder.path(), [clip(0, 3, 7)], 1);
    let library = open(folder.path());
    assert_refused(
        Dataset::load(&library, &changed),
        &["8 labels", "\"rays\" is size 7 here but size 2", "kept"],
    );
    assert_eq!((Dataset::count_labels(&library, &changed), library.clips().len()), (0, 10));
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn whatever_was_compared_the_hold_out_is_unseen(episodes in vec(0..30usize, 40), pairs in vec((0..40usize, 0..40usize), 0..60)) {
        let mut dataset = Dataset { clips: episodes.iter().map(|&episode| clip(episode, 1, 1)).collect(), ..Dataset::default() };
        pairs.iter().for_each(|&(a, b)| dataset.add(Comparison { a, b, preference: 1.0 }));
        prop_assert_eq!(dataset.all().count(), pairs.len());
        let is_trained_on = |clip: usize| dataset.training.iter().any(|pair| [episodes[pair.a], episodes[pair.b]].contains(&episodes[clip]));
        let unseen = dataset.unseen_choices();
        for pair in &dataset.held_out {
            prop_assert_eq!(unseen.contains(pair), !is_trained_on(pair.a) && !is_trained_on(pair.b));
        }
    }
}
