use crate::refusal::assert_refused;
use crate::support::{random_policy, seeded, small_policy, spaces};
use knack_infer::input::InputLayout;
use knack_infer::policy::{self, Batch, Policy};
use knack_infer::space::ActionKind::{Continuous, Discrete};
use knack_infer::tensor_file::{Format, TensorWriter};
use proptest::prelude::*;

#[test]
fn actions_match_by_name_and_a_changed_size_is_refused_by_name() {
    let stored = Policy::from_bytes(&small_policy().to_bytes().unwrap()).unwrap().behavior.spaces;
    let check = |actions: &[_]| spaces(actions).check_matches(&stored, "the policy");
    assert_eq!(spaces(&[("jump", Discrete(3)), ("move", Continuous(2))]), stored);
    assert_refused(
        check(&[("jump", Discrete(4)), ("move", Continuous(2))]),
        &["\"jump\"", "discrete(4)", "discrete(3)"],
    );
    assert_refused(check(&[("move", Continuous(2))]), &["\"jump\"", "missing"]);
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let with_format = |format| TensorWriter::default().finish(format, &()).unwrap();
    assert_refused(Policy::from_bytes(b""), &["empty"]);
    assert_refused(
        Policy::from_bytes(b"version https://git-lfs.github.com/spec/v1\n"),
        &["git lfs pull"],
    );
    assert_refused(Policy::from_bytes(&[0xff; 100]), &["damaged"]);
    let newer = with_format(Format { version: policy::FORMAT.version + 1, ..policy::FORMAT });
    assert_refused(Policy::from_bytes(&newer), &["version 4", "update Knack"]);
    let other = with_format(Format { name: "checkpoint", ..policy::FORMAT });
    assert_refused(Policy::from_bytes(&other), &["checkpoint, not a policy"]);

    let mut policy = small_policy();
    policy.parameters[0] = f32::NAN;
    assert_refused(Policy::from_bytes(&policy.to_bytes().unwrap()), &["layer.0.weight", "finite"]);
    let mut policy = small_policy();
    policy.layout.observation_stack = 2;
    assert_refused(Policy::from_bytes(&policy.to_bytes().unwrap()), &["does not fit"]);
}

#[test]
fn no_changed_or_missing_byte_goes_unnoticed() {
    let bytes = small_policy().to_bytes().unwrap();
    for index in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[index] ^= 1 << (index % 8);
        assert!(Policy::from_bytes(&changed).is_err(), "byte {index}");
        assert!(Policy::from_bytes(&bytes[..index]).is_err(), "length {index}");
    }
}

#[test]
fn a_batch_decides_as_its_rows_do_alone() {
    let policy = random_policy(2, InputLayout::default(), 64, 2);
    let rows: Vec<_> = (0..37).map(|row| [row as f32 / 10.0, -1.0, (row % 3) as f32]).collect();
    let decide = |rows: &[[f32; 3]]| {
        let mut batch = Batch::default();
        rows.iter().for_each(|row| batch.push(row, &[true; 3]));
        policy.decide(&mut batch, None).unwrap();
        batch.samples
    };
    let alone = rows.chunks(1).flat_map(decide);
    assert!(alone.zip(decide(&rows)).all(|(a, b)| (a - b).abs() < 1e-3));
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_policy_survives_its_file(seed: u64, observation_stack in 1..4usize, previous_action: bool, size in 1..20usize, layers in 1..4usize) {
        let policy = random_policy(seed, InputLayout { observation_stack, previous_action }, size, layers);
        prop_assert_eq!(Policy::from_bytes(&policy.to_bytes().unwrap()).unwrap(), policy);
    }
}

#[test]
fn the_dial_goes_evenly_from_the_old_policy_to_the_new_and_is_in_the_file() {
    let old = crate::support::small_policy();
    let mut new = old.clone();
    new.parameters.iter_mut().for_each(|weight| *weight = 0.3 - 2.0 * *weight);
    let taught = Policy::from_bytes(&new.with_dial(&old).to_bytes().unwrap()).unwrap();
    let space = &old.behavior.spaces.action;
    let actions = |policy: &Policy, styles: &[f32]| {
        let mut batch = Batch::default();
        styles.iter().for_each(|_| {
            batch.push(&vec![0.4; old.model.inputs()], &vec![true; space.mask_size()])
        });
        batch.styles = styles.to_vec();
        policy.decide(&mut batch, None).unwrap();
        batch.samples.chunks(space.size()).map(<[f32]>::to_vec).collect::<Vec<_>>()
    };
    let rows = actions(&taught, &[0.0, 0.5, 1.0]);
    // In batches of one size, which can change a sum's last bit where `gemm` does the products.
    let [before, after] = [&old, &new].map(|policy| actions(policy, &[0.0; 3]));
    assert_eq!([&rows[0], &rows[2]], [&before[0], &after[2]]);
    let [low, middle, high] = [0, 1, 2].map(|row| rows[row][0].tanh());
    assert!((low - high).abs() > 0.01 && (middle - low.midpoint(high)).abs() < 1e-3);
}
