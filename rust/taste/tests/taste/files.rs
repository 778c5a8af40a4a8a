//! The files of a run that was taught a taste still open, and spoilt copies cause no panic.

use crate::spoiling::{fixture, fuzz, spoilt, spoilt_within};
use crate::world::{behavior, clip};
use knack_data::library::LibraryFolder;
use knack_infer::random::generator;
use knack_taste::guesses::Struck;
use knack_taste::model::Taste;
use knack_taste::stretch::Stretch;
use knack_taste::words;

#[test]
fn fuzzed_reward_models() {
    let sound = fixture("taught_run_v2/default.reward");
    let clip = clip(&behavior(false), 1, &mut generator(1, "clip"));
    assert!(Taste::from_bytes(&sound).unwrap().needs_motion());
    let score = |bytes: &[u8]| Taste::from_bytes(bytes).map(|taste| taste.score(&clip)).map(drop);
    fuzz("reward model", |rng| spoilt_within(&sound, rng), score);
}

#[test]
fn fuzzed_struck_guesses() {
    let (sound, folder) = (fixture("struck_v1/struck.json"), tempfile::tempdir().unwrap());
    let clip = clip(&behavior(false), 1, &mut generator(1, "clip"));
    let read = |bytes: &[u8]| {
        std::fs::write(folder.path().join("struck.json"), bytes)?;
        let struck = Struck::read(&LibraryFolder::new(folder.path()))?;
        let use_guess = |formula| {
            let words = words::of(formula, &clip.info.behavior);
            (words, formula.mean_reward(&Stretch::of(&clip)))
        };
        anyhow::Ok(struck.guesses.iter().map(|guess| use_guess(&guess.formula)).collect::<Vec<_>>())
    };
    assert_eq!(read(&sound).unwrap().len(), 1);
    fuzz("struck guesses", |rng| spoilt(&sound, rng), |bytes| read(bytes).map(drop));
}
