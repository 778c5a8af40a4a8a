use knack_data::clip::Source;
use knack_data::library::{Library, LibraryFolder};
use knack_tests::{Launch, Sandbox, root};
use std::collections::HashSet;
use std::path::Path;

pub fn library(sandbox: &Sandbox, name: &str) -> Library {
    Library::open(LibraryFolder::new(sandbox.path(name)))
}

#[test]
fn sittings_add_to_one_library_with_no_recorder_in_the_scene() {
    let sandbox = Sandbox::default();
    for _ in 0..2 {
        let arguments = [
            "record",
            "res://examples/guard/guard.tscn",
            "--library",
            "my clips",
            "--clips",
            "20",
            "--json",
        ];
        assert_eq!(
            sandbox.launcher(root().join("godot_project"), &arguments).succeed().json()["clips"],
            20
        );
    }
    let library = library(&sandbox, "my clips");
    assert!(library.clips().all(|(_, info)| (info.steps, info.source) == (30, Source::Policy)));
    // Whole clips, since two may well start with the same action at the end of its range.
    let actions_of = |id| library.folder.read_clip(id).unwrap().actions;
    let plays: HashSet<_> =
        library.clips().map(|(id, _)| format!("{:?}", actions_of(id))).collect();
    let stages: HashSet<_> = library.clips().map(|(_, info)| info.stage.unwrap()).collect();
    assert_eq!((plays.len(), stages.len()), (40, 1));
}

#[test]
fn recording_leaves_training_as_it_was() {
    let sandbox = Sandbox::default();
    sandbox.knack("steady:endless", "train --run plain --steps 5000").succeed();
    sandbox.knack("steady:endless", "train --run recorded --steps 5000 --library clips").succeed();
    assert!(
        sandbox.read("plain/default.last.knack") == sandbox.read("recorded/default.last.knack")
    );
    assert_eq!(
        library(&sandbox, "clips")
            .clips()
            .filter(|(_, info)| info.source == Source::Training)
            .count(),
        3
    );
}

#[test]
fn each_library_and_behavior_gets_its_clips_and_they_are_counted_where_they_are() {
    let sandbox = Sandbox::default();
    let counts = || ["left", "right"].map(|name| library(&sandbox, name).clips().count());
    sandbox.knack("two_libraries", "train --run r --steps 1000").succeed();
    assert_eq!(counts(), [4, 8]);

    let recorded =
        sandbox.knack("two_libraries", "record --run r --clips 12 --seed 1 --json").succeed();
    let added = [counts()[0] - 4, counts()[1] - 8];
    assert!(added[0] > 0 && added[1] > 0 && added[0] + added[1] == 12, "{added:?}");
    for (name, count) in ["left", "right"].into_iter().zip(added) {
        let libraries = recorded.json()["libraries"].take();
        let is_it = |(path, _): &(&String, _)| sandbox.path(name) == Path::new(path);
        let (path, counted) = libraries.as_object().unwrap().iter().find(is_it).unwrap();
        assert!(recorded.output.contains(&format!("Added {count} clips to {path}")));
        assert_eq!(counted, count);
    }
}

#[test]
fn what_cannot_be_recorded_gets_a_message_and_no_hang() {
    let sandbox = Sandbox::default();
    sandbox.knack("steady:cut", "record --library clips").fail_with(&["no policy"]);
    sandbox.knack("steady:cut", "train --run r --steps 10").succeed();
    sandbox.knack("steady:cut", "record --run r --library clips").fail_with(&[
        "shorter than a clip of 30",
        "longest had 5",
        "--clip-steps",
    ]);
    sandbox.write("file", "");
    sandbox
        .knack("steady:cut", "record --run r --library file/clips --clip-steps 5")
        .fail_with(&["could not be saved", "file/clips"]);
    sandbox.knack("steady:cut", "record --run r --library clips --clip-steps 5").succeed();
}
