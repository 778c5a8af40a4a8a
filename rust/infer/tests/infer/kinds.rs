//! Policies with encoders and a memory.

use crate::refusal::assert_refused;
use crate::support::{means_in_turn, policy_for, random_observation, space_of_every_kind};
use knack_infer::input_moments::InputMoments;
use knack_infer::normalizer::IGNORED;
use knack_infer::part::{GridShape, PartKind};
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::generator;
use knack_infer::space::ObservationSpace;
use std::ops::Range;

/// Of [`space_of_every_kind`] with 6 slots.
const LIST: Range<usize> = 2..26;

fn episode(policy: &Policy, seed: u64) -> Vec<Vec<f32>> {
    let mut rng = generator(seed, "episode");
    (0..4).map(|_| random_observation(&policy.behavior.spaces.observation, &mut rng)).collect()
}

#[test]
fn the_order_of_a_list_and_its_empty_slots_change_nothing_and_its_items_do() {
    let policy = policy_for(space_of_every_kind(6), 1, false);
    let with = |slots: [[f32; 4]; 6]| {
        let mut input = episode(&policy, 1).remove(0);
        input[LIST].copy_from_slice(slots.as_flattened());
        means_in_turn(&policy, &[input], &[])
    };
    let (a, b, none) = ([1.0, 0.3, -2.0, 1.0], [1.0, 0.0, 0.0, -1.0], [0.0; 4]);
    assert_eq!(
        with([a, b, none, none, none, none]),
        with([none, b, none, [0.0, 9.0, 9.0, 9.0], none, a])
    );
    assert_ne!(with([a, b, none, none, none, none]), with([a, none, none, none, none, none]));
    assert_ne!(with([none; 6]), with([a, none, none, none, none, none]));
}

#[test]
fn a_list_is_scaled_by_column_over_its_items_and_a_grid_by_channel() {
    let policy = policy_for(space_of_every_kind(6), 1, false);
    let (mut moments, mut row) =
        (InputMoments::new(&policy.model), vec![0.0; policy.model.inputs()]);
    let grid = LIST.end + 1..LIST.end + 1 + 160;
    row[grid.clone()].iter_mut().step_by(4).for_each(|it| *it = 4.0);
    moments.add(&policy.model, &row);
    assert_eq!(moments.normalizer(&policy.model).std[LIST.start], IGNORED);

    row[LIST][..8].copy_from_slice(&[1.0, 3.0, 4.0, 10.0, 1.0, 5.0, 0.0, 20.0]);
    moments.add(&policy.model, &row);
    let scale = moments.normalizer(&policy.model);
    assert_eq!(scale.mean[LIST], [0.0, 0.0, 0.0, 15.0].repeat(6));
    assert_eq!(scale.std[LIST], [1.0, 5.0, 5.0, 5.0].repeat(6));
    assert_eq!(scale.mean[grid.clone()], [2.0, 0.0].repeat(80));
    assert_eq!(scale.std[grid], [2.0, IGNORED].repeat(80));
}

#[test]
fn an_ignored_input_of_any_kind_has_no_effect() {
    let whole = policy_for(space_of_every_kind(6), 1, true);
    // A plain input, the list, a value of its items, and a channel of the grid.
    for (ignored, changed) in [(0, 0), (2, 3), (5, 5), (28, 40)] {
        let mut policy = whole.clone();
        let has_effect = |policy: &Policy| {
            let mut inputs = episode(policy, 1);
            inputs[0][LIST.start] = 1.0;
            let before = means_in_turn(policy, &inputs, &[]);
            inputs[0][changed] += 3.0;
            means_in_turn(policy, &inputs, &[]) != before
        };
        assert!(has_effect(&policy) && !policy.model.ignores(&policy.parameters, changed));
        policy.model.ignore(&mut policy.parameters, [ignored].into_iter());
        assert!(
            !has_effect(&policy) && policy.model.ignores(&policy.parameters, changed),
            "{ignored}"
        );
    }
}

#[test]
fn each_row_of_a_batch_has_its_own_memory() {
    let policy = policy_for(space_of_every_kind(6), 1, true);
    let (episodes, mut batch) = ([1, 2, 3].map(|seed| episode(&policy, seed)), Batch::default());
    for step in 0..4 {
        let memories = std::mem::take(&mut batch.memories);
        batch.clear();
        episodes.iter().for_each(|inputs| batch.push(&inputs[step], &[true; 3]));
        batch.memories = memories;
        policy.decide(&mut batch, None).unwrap();
    }
    for (inputs, sample) in episodes.iter().zip(batch.samples.chunks(5)) {
        assert!((means_in_turn(&policy, inputs, &[])[6] - sample[0]).abs() < 1e-5);
        assert!((means_in_turn(&policy, &inputs[3..], &[])[0] - sample[0]).abs() > 1e-4);
    }
}

#[test]
fn a_dial_that_is_turned_down_in_an_episode_plays_as_if_it_always_had_been() {
    let plain = policy_for(space_of_every_kind(6), 1, true);
    let taught = Policy {
        parameters: plain.parameters.iter().map(|it| 0.8 * it).collect(),
        ..plain.clone()
    };
    let dialled = Policy::from_bytes(&taught.with_dial(&plain).to_bytes().unwrap()).unwrap();
    let inputs = episode(&plain, 1);
    let [of_plain, of_taught] = [&plain, &taught].map(|it| means_in_turn(it, &inputs, &[]));
    let expected = [&of_taught[..4], &of_plain[4..6], &of_taught[6..]].concat();
    assert_eq!(means_in_turn(&dialled, &inputs, &[1.0, 1.0, 0.0, 1.0]), expected);
}

#[test]
fn the_previous_action_is_added_with_no_effect() {
    let policy = policy_for(space_of_every_kind(6), 1, true);
    let inputs = episode(&policy, 1);
    let longer: Vec<_> = inputs.iter().map(|it| [it, &[0.7; 5][..]].concat()).collect();
    let after = means_in_turn(&policy.with_previous_action(), &longer, &[]);
    assert!(
        after.iter().zip(means_in_turn(&policy, &inputs, &[])).all(|(a, b)| (a - b).abs() < 1e-6)
    );
}

#[test]
fn an_image_of_another_shape_is_refused_and_a_grid_fits_what_read_it_as_a_vector() {
    let plain = ObservationSpace::new([("eye", 24)]).unwrap();
    let of = |kind: fn(GridShape) -> PartKind, width| {
        let shape = GridShape { height: 24 / width, width, channels: 1 };
        plain.clone().with_kinds([("eye", kind(shape))]).unwrap()
    };
    let (wide, tall) = (of(PartKind::Image, 6), of(PartKind::Image, 4));
    assert_refused(wide.check_matches(&tall, "the policy"), &["\"eye\"", "6x4", "4x6"]);
    assert_refused(plain.check_matches(&tall, "the policy"), &["size 24", "an image"]);
    of(PartKind::Grid, 6).check_matches(&plain, "the policy").unwrap();
    assert!(of(PartKind::Grid, 6) == plain && wide != tall);
}
