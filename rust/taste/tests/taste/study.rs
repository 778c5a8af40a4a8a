use crate::world::{STEPS, World, behavior, clip};
use knack_data::clip::{Clip, Source};
use knack_data::labels::{BOTH_BAD, Choice, Label};
use knack_taste::guesses::Struck;
use knack_taste::stretch::Stretch;
use knack_taste::study::Study;

fn steady(clip: &Clip) -> f32 {
    -clip.actions[1..].iter().map(|pace| (pace - 0.3).abs()).sum::<f32>()
}

fn swinging(clip: &Clip) -> f32 {
    (1..=STEPS).map(|step| (clip.actions[step] - clip.actions[step.saturating_sub(8)]).abs()).sum()
}

fn high(clip: &Clip) -> f32 {
    clip.motion.poses[1]
}

/// The share of fresh pairs that the study orders as `score` does.
fn agreement(study: &Study, world: &mut World, score: fn(&Clip) -> f32) -> f32 {
    let formula = study.formula();
    let is_right = |situation: &u64| {
        let [a, b] = [(); 2].map(|()| clip(&world.behavior, *situation, &mut world.rng));
        let [of_a, of_b] = [&a, &b].map(|it| formula.mean_reward(&Stretch::of(it)));
        (of_a > of_b) == (score(&a) > score(&b))
    };
    (100..300).filter(is_right).count() as f32 / 200.0
}

#[test]
fn fifty_labels_find_a_level_a_rhythm_and_something_unobserved() {
    let taught = |(seed, score)| {
        let mut world = World::new(seed);
        let study = world.teach(score, 0.1);
        assert!(study.has_pattern(), "seed {seed}");
        agreement(&study, &mut world, score)
    };
    // A run with many slips is left with a rough idea. No idea at all would be 0.5.
    let shares: Vec<_> = (1..).zip([steady, swinging, high].repeat(2)).map(taught).collect();
    let is_found = |taste: usize| (shares[taste] + shares[taste + 3]) / 2.0 > 0.75;
    assert!((0..3).all(is_found) && shares.iter().sum::<f32>() > 0.9 * 6.0, "{shares:?}");
}

#[test]
fn shuffled_labels_show_no_pattern() {
    let patterns = (1..=8).filter(|&seed| World::new(seed).teach(steady, 0.5).has_pattern());
    assert!(patterns.count() <= 1);
}

#[test]
fn a_guess_is_put_into_words_and_stays_out_once_it_is_struck() {
    let mut world = World::new(1);
    let guess = world.teach(high, 0.0).guesses().remove(0);
    assert_eq!(guess.words, "being higher up");
    Struck::change(&world.library.folder, |struck| struck.push(guess)).unwrap();
    assert!(agreement(&world.study(), &mut world, high) < 0.8);
    Struck::change(&world.library.folder, Vec::clear).unwrap();
    assert!(agreement(&world.study(), &mut world, high) > 0.95);

    std::fs::write(world.library.folder.path().join("struck.json"), "{").unwrap();
    let error = format!("{:#}", Struck::read(&world.library.folder).err().unwrap());
    assert!(error.contains("struck.json cannot be used"), "{error}");
}

#[test]
fn labels_outlast_a_new_sensor() {
    let mut world = World::new(2);
    world.teach(steady, 0.0);
    world.behavior = behavior(true);
    world.record();
    let study = world.study();
    assert!(study.has_pattern() && agreement(&study, &mut world, steady) > 0.85);
}

#[test]
fn clips_played_by_hand_point_the_way_but_prove_no_pattern() {
    let mut world = World::new(3);
    let mut shown: Vec<_> = (0..6).map(|it| clip(&world.behavior, it, &mut world.rng)).collect();
    for clip in &mut shown {
        clip.info.source = Source::Manual;
        clip.motion.poses.iter_mut().skip(1).step_by(6).for_each(|height| *height = 3.0);
    }
    world.add(shown);
    let study = world.study();
    assert!(!study.has_pattern() && agreement(&study, &mut world, high) > 0.75);
}

#[test]
fn both_bad_counts_against_both_clips() {
    let mut world = World::new(4);
    let mut clips = world.study().pool.clips;
    clips.sort_by(|a, b| high(&a.clip).total_cmp(&high(&b.clip)));
    for two in clips[..30].chunks(2) {
        world
            .library
            .add_label(Label::answering(two[0].id, two[1].id, BOTH_BAD, "script").unwrap())
            .unwrap();
    }
    // That says nothing of the order among the higher ones.
    assert!(agreement(&world.study(), &mut world, high) > 0.65);
}

#[test]
fn clips_marked_as_wrong_count_against_what_they_have_in_common() {
    for (seed, sign) in (1..=3).flat_map(|seed| [(seed, 1.0), (seed, -1.0)]) {
        let mut world = World::new(seed);
        let mut clips = world.study().pool.clips;
        clips.sort_by(|a, b| (sign * high(&a.clip)).total_cmp(&(sign * high(&b.clip))));
        for id in clips[..10].iter().map(|it| it.id) {
            world.library.add_label(Label::new(id, id, Choice::Wrong, "script")).unwrap();
        }
        let likes_height = agreement(&world.study(), &mut world, high) - 0.5;
        assert!(sign * likes_height > 0.1, "{seed}, {sign}: {likes_height}");
    }
}

#[test]
fn a_choice_with_a_moment_is_about_that_moment() {
    for (moment, is_faster) in [(0.3, true), (1.7, false)] {
        let mut world = World::new(5);
        for situation in 0..25 {
            // The winner is the faster at first, and the slower later.
            let mut pair = [(); 2].map(|()| clip(&world.behavior, situation, &mut world.rng));
            for (clip, sign) in pair.iter_mut().zip([1.0, -1.0]) {
                let paces = clip.actions.iter_mut().enumerate();
                paces.for_each(|(step, pace)| {
                    *pace = 0.4 * *pace + if step <= STEPS / 2 { 0.5 * sign } else { -0.5 * sign }
                });
            }
            let ids = world.add(pair.into());
            let label =
                Label { moment: Some(moment), ..Label::new(ids[0], ids[1], Choice::A, "script") };
            world.library.add_label(label).unwrap();
        }
        let share = agreement(&world.study(), &mut world, |clip| clip.actions.iter().sum());
        assert!(if is_faster { share > 0.7 } else { share < 0.3 }, "{moment}: {share}");
    }
}

#[test]
fn many_ties_do_not_hide_a_pattern() {
    let mut world = World::new(6);
    let mut clips = world.study().pool.clips;
    clips.sort_by(|a, b| high(&a.clip).total_cmp(&high(&b.clip)));
    let choices = (0..20).map(|at| (159 - at, at, Choice::A));
    let ties = (20..100).map(|at| (at, at + 20, Choice::Tie));
    for (a, b, choice) in choices.chain(ties) {
        world.library.add_label(Label::new(clips[a].id, clips[b].id, choice, "script")).unwrap();
    }
    assert!(world.study().has_pattern());
}
