use crate::support::{policy_for, random_policy, small_policy};
use crate::{assert_refused, seeded};
use knack_data::interop::onnx::proto::{Graph, ValueInfo};
use knack_data::interop::{demonstrations, onnx};
use knack_infer::distribution::Squash;
use knack_infer::input::InputLayout;
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::space::ActionKind::{Continuous, Discrete};
use knack_infer::space::ActionSpace;
use proptest::prelude::*;

pub fn order() -> [String; 2] {
    ["jump", "move"].map(String::from)
}

pub fn import(bytes: &[u8], behavior: Behavior) -> anyhow::Result<Policy> {
    onnx::import(bytes, behavior, &order(), &|name| anyhow::bail!("there is no {name}"))
}

fn action(policy: &Policy, observation: &[f32]) -> Vec<f32> {
    let (space, mut batch) = (&policy.behavior.spaces.action, Batch::default());
    batch.push(observation, &vec![true; space.mask_size()]);
    policy.decide(&mut batch, None).unwrap();
    policy.squash.apply(space, &mut batch.samples);
    batch.samples
}

/// Its output N is N + 1 times the tanh of the first input, over 4.
fn model(input: &[usize], activation: &str, outputs: usize) -> Vec<u8> {
    let mut graph = Graph { input: vec![ValueInfo::batched("obs", input)], ..Graph::default() };
    let (first, flat) =
        (graph.constant(&[1, 3], &[1.0, 0.0, 0.0]), graph.apply("Flatten", &["obs"], &[]));
    let sum = graph.apply("Gemm", &[&flat, &first], &[("transB", 1)]);
    let hidden = graph.apply(activation, &[&sum], &[]);
    let factors: Vec<_> = (1..=outputs).map(|factor| factor as f32 / 4.0).collect();
    let second = graph.constant(&[1, outputs], &factors);
    let output = graph.apply("MatMul", &[&hidden, &second], &[]);
    graph.give(&output, "output", &[outputs]);
    graph.into_file()
}

#[test]
fn each_layout_of_the_output_is_read_in_the_order_given() {
    let mut behavior = small_policy().behavior;
    behavior.spaces.action =
        ActionSpace::new([("move", Continuous(2)), ("jump", Discrete(2))]).unwrap();
    // One sign and two means; two logits and two means; the same with log standard deviations.
    for (outputs, means) in [(3, [0.5, 0.75]), (4, [0.75, 1.0]), (6, [0.75, 1.0])] {
        let policy = import(&model(&[3], "Tanh", outputs), behavior.clone()).unwrap();
        assert_eq!(action(&policy, &[20.0, 1.0, 1.0]), [means[0], means[1], 0.0, 1.0]);
        assert_eq!(action(&policy, &[-20.0, 1.0, 1.0]), [-means[0], -means[1], 1.0, 0.0]);
    }
}

#[test]
fn what_a_policy_or_the_layout_cannot_carry_is_refused_by_name() {
    let refused =
        |bytes: &[u8], words| assert_refused(import(bytes, small_policy().behavior), words);
    refused(&model(&[3], "Softsign", 5), &["Softsign", "not supported"]);
    refused(&model(&[3, 36, 36], "Tanh", 5), &["\"obs\"", "image"]);
    refused(&model(&[4], "Tanh", 5), &["\"obs\" has 4 values"]);
    refused(&model(&[3], "Tanh", 9), &["9 outputs", "jump: discrete(3)"]);
    refused(b"version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]);
    for (observation_stack, previous_action, name) in
        [(2, false, "observation_stack"), (1, true, "previous_action")]
    {
        let policy = random_policy(1, InputLayout { observation_stack, previous_action }, 4, 1);
        assert_refused(onnx::export(&policy, &order(), false), &[name]);
    }
    let remembering = policy_for(small_policy().behavior.spaces.observation, 1, true);
    assert_refused(onnx::export(&remembering, &order(), false), &["memory"]);
}

pub const DEMONSTRATIONS: &str =
    "[[[[1, 2, 3], [4, 5.5, true], [7, 8, 9]],\n[[2.0, 0.5, -3], [0, [0, 1e-1]]]]]";

#[test]
fn demonstrations_become_clips_however_they_were_saved() {
    let read =
        |text: &str| demonstrations::read(text.as_bytes(), &small_policy().behavior, &order());
    let clips = read(DEMONSTRATIONS).unwrap();
    assert_eq!(
        (clips[0].observation(1), clips[0].action(0)),
        (&[4.0, 5.5, 1.0][..], &[0.5, -1.0, 0.0, 0.0, 1.0][..])
    );
    assert_eq!(
        read(&format!("\u{feff}\r\n{}\r\n\r\n", DEMONSTRATIONS.replace('\n', "\r\n"))).unwrap(),
        clips
    );
    assert_refused(read(&DEMONSTRATIONS.replace("2.0", "3")), &["episode 1", "step 1", "\"jump\""]);
    assert_refused(read(&DEMONSTRATIONS.replace(", true", "")), &["2 values"]);
    assert_refused(read(&DEMONSTRATIONS[..30]), &["cut off"]);
    assert_refused(read(&format!("<<<<<<< HEAD\n{DEMONSTRATIONS}")), &["conflict"]);
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_policy_acts_the_same_after_onnx(seed: u64, size in 1..20usize, layers in 1..4usize, clamps: bool, is_split: bool, seen: [i8; 3]) {
        let squash = if clamps { Squash::Clamp } else { Squash::Tanh };
        let policy = Policy { squash, ..random_policy(seed, InputLayout::default(), size, layers) };
        let back = import(&onnx::export(&policy, &order(), is_split).unwrap(), policy.behavior.clone()).unwrap();
        let seen = seen.map(|value| f32::from(value) / 8.0);
        let gaps = action(&policy, &seen).into_iter().zip(action(&back, &seen));
        prop_assert!(gaps.into_iter().all(|(ours, theirs)| (ours - theirs).abs() < 1e-5));
    }
}
