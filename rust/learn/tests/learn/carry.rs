//! A policy that is fitted to other observations and actions.

use crate::refusal::assert_refused;
use crate::support::{
    means_in_turn, policy_for, random_observation, random_policy, small_policy, space_of_every_kind,
};
use knack_infer::input::InputLayout;
use knack_infer::part::{GridShape, PartKind};
use knack_infer::policy::{Arrangement, Behavior, Policy};
use knack_infer::random::generator;
use knack_infer::space::ActionKind::{self, Continuous, Discrete};
use knack_infer::space::{ActionSpace, ObservationSpace, Spaces};
use knack_learn::carry::carry;
use std::collections::BTreeMap;

fn edited(policy: &Policy, observed: &[(&str, usize)], acted: &[(&str, ActionKind)]) -> Behavior {
    let observation = ObservationSpace::new(observed.iter().copied()).unwrap();
    let action = ActionSpace::new(acted.iter().copied()).unwrap();
    Behavior { spaces: Spaces { observation, action }, ..policy.behavior.clone() }
}

fn outputs(policy: &Policy, input: &[f32]) -> Vec<f32> {
    policy.model.evaluate(&policy.parameters, &policy.normalizer.applied(input))
}

fn assert_close(actual: &[f32], expected: &[f32]) {
    let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(is_close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

#[test]
fn added_parts_change_nothing_and_a_dropped_one_counts_as_its_mean() {
    let old = random_policy(3, InputLayout { observation_stack: 2, previous_action: false }, 8, 2);
    let actions = [("move", Continuous(3)), ("jump", Discrete(3))];
    let behavior = edited(&old, &[("health", 1), ("position", 3)], &actions);
    let (new, changes) = carry(&old, &behavior, &BTreeMap::new(), false).unwrap();
    let mean = &old.normalizer.mean;
    let before = outputs(&old, &[mean[0], 0.1, 0.2, mean[3], 0.3, 0.4]);
    let after = outputs(&new, &[9.0, 0.1, 0.2, -9.0, 5.0, 0.3, 0.4, 7.0]);
    assert_close(&after, &[&before[..2], &[0.0], &before[2..]].concat());
    assert_eq!(changes.dropped, ["observation \"ammo\""]);
    assert!(changes.to_string().contains("Added: 1 of the 3 values of observation \"position\""));
}

#[test]
fn a_ray_keeps_its_direction_when_more_are_put_between() {
    let fan = |angles: &[f32]| {
        let places = angles.iter().map(|angle| [angle.cos(), angle.sin(), 0.0]).collect();
        BTreeMap::from([("position".into(), Arrangement { places, channels: vec!["hit".into()] })])
    };
    let mut old = small_policy();
    old.history.arrangements = fan(&[-1.0, 1.0]);
    let actions = [("move", Continuous(2)), ("jump", Discrete(3))];
    let behavior = edited(&old, &[("position", 3), ("ammo", 1)], &actions);
    let (new, _) = carry(&old, &behavior, &fan(&[-1.0, 0.0, 1.0]), false).unwrap();
    assert_close(&outputs(&new, &[0.3, 0.1, 8.0, 0.2]), &outputs(&old, &[0.3, 0.1, 0.2]));
}

#[test]
fn a_policy_with_nothing_in_common_is_refused() {
    let old = small_policy();
    let behavior = edited(&old, &[("position", 2)], &[("move", Discrete(2))]);
    assert_refused(carry(&old, &behavior, &BTreeMap::new(), false), &["no action", "Dropped"]);
}

fn observing(policy: &Policy, observation: ObservationSpace) -> Behavior {
    Behavior {
        spaces: Spaces { observation, ..policy.behavior.spaces.clone() },
        ..policy.behavior.clone()
    }
}

#[test]
fn a_longer_list_a_new_image_a_new_value_and_a_new_memory_change_nothing() {
    for had_memory in [false, true] {
        let before = space_of_every_kind(4).keeping_parts(|name| "bcd".contains(name));
        let (old, rng) = (policy_for(before.clone(), 1, had_memory), &mut generator(1, "rows"));
        let (new, changes) =
            carry(&old, &observing(&old, space_of_every_kind(7)), &BTreeMap::new(), true).unwrap();
        let inputs: Vec<_> = (0..3).map(|_| random_observation(&before, rng)).collect();
        // The items move to the slots that are new.
        let moved = |input: &Vec<f32>| {
            [&[5.0, -5.0][..], &[0.0; 12], input, &[200.0; 13 * 12 * 3]].concat()
        };
        let after = means_in_turn(&new, &Vec::from_iter(inputs.iter().map(moved)), &[]);
        assert_close(&after, &means_in_turn(&old, &inputs, &[]));
        assert!(new.model.has_memory && changes.dropped.is_empty(), "{changes}");
        assert_eq!(changes.added.contains(&"a memory".into()), !had_memory);
        assert_eq!(Policy::from_bytes(&new.to_bytes().unwrap()).unwrap(), new);
    }
}

#[test]
fn an_image_of_another_size_is_dropped_and_said_to_be() {
    let old =
        policy_for(space_of_every_kind(4).keeping_parts(|name| "ae".contains(name)), 1, false);
    let turned = PartKind::Image(GridShape { height: 12, width: 13, channels: 3 });
    let space = old.behavior.spaces.observation.clone().with_kinds([("e", turned)]).unwrap();
    let (new, changes) = carry(&old, &observing(&old, space), &BTreeMap::new(), false).unwrap();
    assert_eq!([changes.dropped, changes.added], [["observation \"e\""]; 2]);
    assert_eq!(new.ignored_columns(), Vec::from_iter(2..2 + turned.size()));
}

#[test]
fn a_grid_that_was_learned_as_a_vector_stays_one() {
    let old = small_policy();
    let grid = PartKind::Grid(GridShape { height: 1, width: 2, channels: 1 });
    let space = old.behavior.spaces.observation.clone().with_kinds([("position", grid)]).unwrap();
    let (new, _) = carry(&old, &observing(&old, space), &BTreeMap::new(), false).unwrap();
    assert_eq!((new.model, new.parameters), (old.model, old.parameters));
}

#[test]
fn a_joint_keeps_its_action_in_another_order_which_is_refused_without_carrying() {
    let joints = |names: [&str; 2]| {
        let driven = Arrangement { places: vec![[0.0; 3]], channels: names.map(Into::into).into() };
        BTreeMap::from([(Arrangement::action_key("move"), driven)])
    };
    let mut old = small_policy();
    old.history.arrangements = joints(["hip", "knee"]);
    let (swapped, input) = (joints(["knee", "hip"]), [0.3, 0.1, 0.2]);
    old.history.check_order_of_actions(&joints(["renamed", "knee"])).unwrap();
    assert_refused(old.history.check_order_of_actions(&swapped), &["knee is in the place of hip"]);
    let (new, _) = carry(&old, &old.behavior, &swapped, false).unwrap();
    new.history.check_order_of_actions(&swapped).unwrap();
    let mut expected = outputs(&old, &input);
    expected.swap(0, 1);
    assert_close(&outputs(&new, &input), &expected);
}
