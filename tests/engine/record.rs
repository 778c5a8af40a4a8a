use knack_core::clip::Source;
use knack_core::library::{Library, LibraryFolder};
use knack_tests::{Launch, Sandbox};
use std::collections::HashSet;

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
        assert_eq!(sandbox.script(&arguments).succeed().json()["clips"], 20);
    }
    let library = library(&sandbox, "my clips");
    assert!(library.clips().all(|(_, info)| (info.steps, info.source) == (30, Source::Policy)));
    let first_actions: HashSet<_> = library
        .clips()
        .map(|(id, _)| library.folder.read_clip(id).unwrap().action(0)[0].to_bits())
        .collect();
    let stages: HashSet<_> = library.clips().map(|(_, info)| info.stage.unwrap()).collect();
    assert_eq!((first_actions.len(), stages.len()), (40, 1));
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
