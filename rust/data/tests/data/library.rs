use crate::{assert_refused, seeded};
use knack_data::clip::{Clip, ClipInfo, Ending, Id, Source};
use knack_data::labels::{Choice, Judge, Label, Statistics, microseconds, unordered};
use knack_data::library::{ClipStore, Library, LibraryFolder, PairPicker, PairRequest, Recording};
use knack_infer::policy::Behavior;
use knack_infer::random::generator;
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use proptest::prelude::*;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

/// A clip of an episode of its own, about 10 kB on disk.
pub fn clip(number: usize, steps: usize, observation_size: usize) -> Clip {
    let spaces = Spaces {
        observation: ObservationSpace::new([("rays", observation_size)]).unwrap(),
        action: ActionSpace::new([
            ("move", ActionKind::Continuous(1)),
            ("jump", ActionKind::Discrete(2)),
        ])
        .unwrap(),
    };
    let info = ClipInfo {
        behavior: Behavior { name: "default".into(), spaces, decision_period: 4, tick_rate: 60 },
        steps,
        seconds: 2.0,
        episode: Id::of(&number.to_le_bytes()),
        first_step: 0,
        ending: Ending::Continues,
        source: Source::Policy,
        policy_steps: 0,
        has_actions: true,
        is_remainder: false,
        recorded_at: microseconds(),
        channels: vec!["task".into()],
        stage: None,
    };
    let (observations, actions) =
        (vec![number as f32; (steps + 1) * observation_size], [0.5, 0.0, 1.0].repeat(steps + 1));
    Clip {
        info,
        observations,
        actions,
        masks: vec![true; 2 * steps],
        rewards: vec![1.0; steps],
        tracks: vec![7; 9000],
        motion: Default::default(),
    }
}

pub fn store(folder: &Path, clips: impl IntoIterator<Item = Clip>, budget_bytes: u64) -> Vec<Id> {
    let (mut store, stage) =
        (ClipStore::open(LibraryFolder::new(folder)).unwrap(), Arc::new(vec![1; 100]));
    clips
        .into_iter()
        .map(|clip| {
            store.add(Recording { clip, stage: Some(stage.clone()), budget_bytes }).unwrap()
        })
        .collect()
}

pub fn fill(folder: &Path, count: usize) -> Vec<Id> {
    store(folder, (0..count).map(|number| clip(number, 3, 2)), u64::MAX)
}

pub fn open(folder: &Path) -> Library {
    Library::open(LibraryFolder::new(folder))
}

fn label_next(library: &mut Library, picker: &mut PairPicker, person: &str) -> Label {
    let (a, b) = picker.next(library, person).unwrap();
    let label = Label::new(a, b, if a < b { Choice::A } else { Choice::B }, person);
    library.add_label(label.clone()).unwrap();
    label
}

fn picker(seed: u64) -> PairPicker {
    PairPicker::new(generator(seed, "test"))
}

fn label_files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder.join("labels")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn labels_and_undos_outlast_a_restart_and_each_sitting_has_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path(), 20);
    let mut expected = Vec::new();
    for sitting in 0..3 {
        let (mut library, mut picker) = (open(folder.path()), picker(sitting));
        expected.push(label_next(&mut library, &mut picker, "../de/signer").id);
        let regretted = label_next(&mut library, &mut picker, "../de/signer");
        library.undo(&regretted).unwrap();
    }
    let mut found: Vec<_> = open(folder.path()).labels().iter().map(|label| label.id).collect();
    found.sort();
    expected.sort();
    assert_eq!((found, label_files(folder.path()).len()), (expected, 3));
}

#[test]
fn a_torn_line_is_named_and_spoils_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let ids = fill(folder.path(), 4);
    let mut library = open(folder.path());
    for pair in ids.windows(2) {
        library
            .add_label(Label {
                question: "Schöner?".into(),
                ..Label::new(pair[0], pair[1], Choice::A, "designer")
            })
            .unwrap();
    }
    let file = &label_files(folder.path())[0];
    let text = fs::read_to_string(file).unwrap().replace('\n', "\r\n");
    fs::write(file, [&text.as_bytes()[..text.rfind('ö').unwrap() + 1], &[0; 8]].concat()).unwrap();

    library.add_label(Label::new(ids[0], ids[3], Choice::Tie, "designer")).unwrap();
    let library = open(folder.path());
    assert_eq!(library.labels().iter().filter(|label| label.question == "Schöner?").count(), 2);
    assert_eq!(library.labels().len(), 3);
    assert!(
        matches!(&library.problems()[..], [problem] if problem.contains("line 3") && problem.contains("cut off"))
    );
}

#[test]
fn no_label_is_stored_for_a_missing_or_damaged_clip_or_when_the_write_fails() {
    let folder = tempfile::tempdir().unwrap();
    let ids = fill(folder.path(), 4);
    let mut library = open(folder.path());
    let path = |id: Id| folder.path().join(format!("clips/{id}.clip"));
    fs::remove_file(path(ids[1])).unwrap();
    fs::write(path(ids[2]), &fs::read(path(ids[2])).unwrap()[..100]).unwrap();
    fs::write(folder.path().join("labels"), "in the way").unwrap();
    for (other, cause) in [(ids[1], "missing"), (ids[2], "damaged"), (ids[3], "cannot write")] {
        assert_refused(
            library.add_label(Label::new(ids[0], other, Choice::A, "designer")),
            &[cause],
        );
    }
    assert!(library.load(ids[2]).is_err() && library.problems()[0].contains("damaged"));
    let reopened = open(folder.path());
    assert!(library.labels().is_empty() && reopened.labels().is_empty());
    assert!(reopened.problems()[0].contains(&ids[2].to_string()));
}

#[test]
fn disk_use_is_bounded_but_spares_labelled_clips_and_those_of_older_spaces() {
    let folder = tempfile::tempdir().unwrap();
    let older = store(folder.path(), [clip(99, 3, 5)], u64::MAX);
    let ids = fill(folder.path(), 3);
    open(folder.path()).add_label(Label::new(ids[0], ids[1], Choice::Skip, "designer")).unwrap();
    let newer = store(folder.path(), (100..200).map(|number| clip(number, 3, 2)), 100_000);

    let library = open(folder.path());
    let left: HashSet<_> = library.clips().map(|(id, _)| id).collect();
    assert!(
        [older[0], ids[0], ids[1], newer[99]].iter().all(|id| left.contains(id))
            && !left.contains(&ids[2])
    );
    assert!((10..=13).contains(&left.len()), "{}", left.len());
    assert!(
        matches!(&library.problems()[..], [problem] if problem.contains("\"rays\" is size 2 here but size 5"))
    );
}

#[test]
fn pairs_are_comparable_new_on_random_sides_and_all_get_asked() {
    let folder = tempfile::tempdir().unwrap();
    store(folder.path(), [clip(50, 3, 9), clip(51, 3, 9), clip(52, 4, 2)], u64::MAX);
    let ids = fill(folder.path(), 12);
    let (mut library, mut picker) = (open(folder.path()), picker(1));
    let labels: Vec<_> =
        (0..66).map(|_| label_next(&mut library, &mut picker, "designer")).collect();
    assert_eq!(picker.next(&library, "designer"), None);
    assert!(labels.iter().all(|label| ids.contains(&label.a) && ids.contains(&label.b)));
    assert_eq!(labels.iter().map(Label::pair).collect::<HashSet<_>>().len(), 66);
    assert!((20..=46).contains(&labels.iter().filter(|label| label.a < label.b).count()));
    let is_held_out = |id| library.info(id).unwrap().is_held_out();
    assert!(labels[..20].iter().all(|label| is_held_out(label.a) == is_held_out(label.b)));
}

#[test]
fn what_a_run_asks_for_comes_first() {
    let folder = tempfile::tempdir().unwrap();
    let ids = fill(folder.path(), 30);
    let (mut library, mut picker) = (open(folder.path()), picker(1));
    PairRequest::post(&library.folder, vec![(ids[3], ids[4]), (ids[9], ids[7])]).unwrap();
    assert!(library.refresh());
    assert_eq!(label_next(&mut library, &mut picker, "designer").pair(), unordered(ids[3], ids[4]));
    assert_eq!(library.requested_pairs(), [(ids[9], ids[7])]);
}

#[test]
fn agreement_counts_the_same_winner_on_either_side() {
    let [x, y, z] = [b"x", b"y", b"z"].map(|name| Id::of(name));
    let script = |label| Label { judge: Judge::Script, ..label };
    let labels = [
        Label { seconds: 4.0, ..Label::new(x, y, Choice::A, "designer") },
        Label::new(y, x, Choice::B, "tester"),
        Label { seconds: 2.0, ..Label::new(x, z, Choice::Tie, "designer") },
        Label::new(x, z, Choice::A, "tester"),
        Label::new(y, z, Choice::Skip, "tester"),
        script(Label::new(x, y, Choice::B, "rule.gd")),
    ];
    let statistics = Statistics::of(&labels, "designer");
    assert_eq!(
        (statistics.own_labels, statistics.people, statistics.pairs_per_hour),
        (2, 2, 1200.0)
    );
    assert_eq!((statistics.among_people.pairs, statistics.among_people.share()), (2, 0.5));
    assert_eq!((statistics.of_judges.pairs, statistics.of_judges.share()), (1, 0.0));
}

#[test]
fn a_git_merge_of_two_branches_loses_no_label_and_no_labelled_clip() {
    let folder = tempfile::tempdir().unwrap();
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.current_dir(folder.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "core.autocrlf=true",
        ]);
        let output = git.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {output:?}");
    };
    let commit = || ["add -A", "commit -m work"].map(git);
    fill(folder.path(), 60);
    git("init -b base");
    commit();
    let mut given = Vec::new();
    for (seed, person) in [(1, "designer"), (2, "tester")] {
        git(&format!("checkout -b {person} base"));
        let (mut library, mut picker) = (open(folder.path()), picker(seed));
        given.extend((0..16).map(|_| label_next(&mut library, &mut picker, person).id));
        // Making room removes every clip that this branch has not labelled.
        store(folder.path(), [clip(100 + seed as usize, 3, 2)], 1);
        commit();
    }
    git("merge designer -m merge");

    let library = open(folder.path());
    assert_eq!(
        library.labels().iter().map(|label| label.id).collect::<HashSet<_>>(),
        given.into_iter().collect()
    );
    for id in library.labels().iter().flat_map(|label| [label.a, label.b]) {
        library
            .folder
            .read_stage(library.folder.read_clip(id).unwrap().info.stage.unwrap())
            .unwrap();
    }
    assert_eq!(library.problems(), [""; 0]);
    assert!(Statistics::of(library.labels(), "designer").among_people.pairs >= 2);
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_clip_survives_its_file(number in 0..1000usize, steps in 1..40usize, size in 1..900usize) {
        let original = clip(number, steps, size);
        let bytes = original.to_bytes().unwrap();
        prop_assert_eq!(&ClipInfo::from_file_start(&mut &bytes[..]).unwrap(), &original.info);
        prop_assert_eq!(Clip::from_bytes(&bytes).unwrap(), original);
    }
}
