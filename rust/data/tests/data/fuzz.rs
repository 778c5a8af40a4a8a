//! Feeds each parser spoilt copies of a sound file, and uses whatever it accepts. None may panic.

use crate::interop::{self, DEMONSTRATIONS};
use crate::library::clip;
use crate::spoiling::{fixture, fuzz, spoilt, spoilt_within};
use crate::support::{policy_for, small_policy, space_of_every_kind};
use knack_data::clip::{Clip, ClipInfo, Id};
use knack_data::config::Config;
use knack_data::interop::onnx::proto::{Attribute, Model};
use knack_data::interop::wire::{Request, action_row};
use knack_data::interop::{demonstrations, onnx};
use knack_data::labels::{Choice, Label, LabelLog, Statistics, exchange};
use knack_data::preferences::{RewardModel, clip_features};
use knack_data::settings::Settings;
use knack_infer::distribution::Squash;
use knack_infer::input::InputLayout;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{Rng, generator};
use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};

fn play(policy: &Policy) -> anyhow::Result<()> {
    let (policy, mut batch) = (policy.with_previous_action(), Batch::default());
    let spaces = &policy.behavior.spaces;
    batch.push(&vec![0.5; policy.layout.size(spaces)], &vec![true; spaces.action.mask_size()]);
    policy.decide(&mut batch, Some(&mut generator(1, "actions")))
}

#[test]
fn policies() {
    let sound = small_policy().to_bytes().unwrap();
    fuzz("policy", |rng| spoilt_within(&sound, rng), |bytes| play(&Policy::from_bytes(bytes)?));
}

#[test]
fn policies_with_encoders_and_a_memory() {
    let sound = policy_for(space_of_every_kind(2), 2, true).to_bytes().unwrap();
    fuzz(
        "policy with encoders",
        |rng| spoilt_within(&sound, rng),
        |bytes| play(&Policy::from_bytes(bytes)?),
    );
}

#[test]
fn reward_models() {
    let sound = fixture("tuned_run_v1/default.reward");
    let score = |bytes: &[u8]| {
        let model = RewardModel::from_bytes(bytes)?;
        model
            .score(&vec![0.5; RewardModel::feature_count(&model.spaces)])
            .rewards(&Settings::default());
        Ok(())
    };
    fuzz("reward model", |rng| spoilt_within(&sound, rng), score);
}

#[test]
fn clips() {
    let sound = Clip { tracks: vec![7; 4], ..clip(1, 3, 2) }.to_bytes().unwrap();
    let learn_from = |bytes: &[u8]| {
        let (listed, clip) = (ClipInfo::from_file_start(&mut &bytes[..]), Clip::from_bytes(bytes)?);
        assert_eq!(listed?, clip.info);
        let layout = InputLayout { observation_stack: 2, previous_action: true };
        drop((clip.inputs(layout), clip.samples(Squash::Tanh), clip_features(&clip)));
        clip.rewards(clip.info.steps - 1);
        Ok(())
    };
    fuzz("clip", |rng| spoilt_within(&sound, rng), learn_from);
}

#[test]
fn labels() {
    let folder = tempfile::tempdir().unwrap();
    let label = |choice, person| Label {
        id: Id::of(&[choice as u8]),
        time: 9,
        ..Label::new(Id::of(b"a"), Id::of(b"b"), choice, person)
    };
    let labels = [label(Choice::A, "=é"), label(Choice::Tie, "tester")];
    for name in ["labels.csv", "labels.jsonl"] {
        let path = folder.path().join(name);
        exchange::export(&labels, &path).unwrap();
        let sound = std::fs::read(&path).unwrap();
        let count = |bytes: &[u8]| {
            if name.ends_with("jsonl") {
                std::fs::remove_file(&path)?;
                std::fs::write(&path, bytes)?;
                let mut log = LabelLog::new(folder.path().into());
                log.refresh();
                Statistics::of(log.labels(), "tester");
            }
            Statistics::of(&exchange::parse(bytes)?, "tester");
            Ok(())
        };
        fuzz(name, |rng| spoilt(&sound, rng), count);
    }
}

#[test]
fn settings() {
    let sound = fixture("run_v1/config.toml");
    let resolve = |bytes: &[u8]| {
        let settings = Config::parse(bytes)?.apply("default", &Settings::default())?;
        settings.model(&small_policy().behavior.spaces).parameter_count();
        Ok(())
    };
    fuzz("settings", |rng| spoilt(&sound, rng), resolve);
}

#[test]
fn demonstration_files() {
    let behavior = small_policy().behavior;
    let store = |bytes: &[u8]| {
        for clip in demonstrations::read(bytes, &behavior, &interop::order())? {
            assert_eq!(Clip::from_bytes(&clip.to_bytes().unwrap()).unwrap(), clip);
        }
        Ok(())
    };
    fuzz("demonstrations", |rng| spoilt(DEMONSTRATIONS.as_bytes(), rng), store);
}

#[test]
fn wire_frames() {
    let sound =
        br#"{"type": "action", "action": [{"move": [0.5, -1], "jump": 2.0}], "method": "a"}"#;
    let space = small_policy().behavior.spaces.action;
    let act = |bytes: &[u8]| match Request::parse(bytes)? {
        Request::Action(actions) => {
            actions.iter().try_for_each(|it| action_row(&space, it).map(drop))
        }
        _ => Ok(()),
    };
    fuzz("wire", |rng| spoilt(sound, rng), act);
}

/// A graph that is still well formed, with other operators, inputs, attributes or shapes.
fn rewired(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    const OPERATORS: &str = "Identity Constant Cast Shape Tanh Relu Clip Add Sub Mul Div Gemm MatMul Transpose Concat Gather Slice Split";
    const ATTRIBUTES: &str = "axis transB to start end starts ends axes split min max value_ints";
    const INTEGERS: [i64; 9] = [0, 1, 1, 2, 3, -1, -4, i64::MAX, i64::MIN];
    let word = |words: &str, rng: &mut Rng| {
        words.split(' ').collect::<Vec<_>>().choose(rng).unwrap().to_string()
    };
    let mut graph = Model::from_bytes(sound).unwrap().graph.unwrap();
    for (dims, values) in
        [(&[0][..], &[][..]), (&[0, 3], &[]), (&[3, 0], &[]), (&[1], &[-1.0]), (&[2], &[1.0, 1e30])]
    {
        graph.constant(dims, values);
    }
    let constants = graph.initializer.iter().map(|tensor| tensor.name.clone());
    let names: Vec<_> =
        constants.chain(graph.node.iter().map(|node| node.output[0].clone())).collect();
    let mut at = 0;
    for _ in 0..rng.random_range(1..6) {
        at = if rng.random() { at } else { rng.random_range(0..graph.node.len()) };
        let (node, name) = (&mut graph.node[at], names.choose(rng).unwrap().clone());
        let int = INTEGERS.choose(rng).copied();
        match rng.random_range(0..8) {
            0..3 => node.op_type = word(OPERATORS, rng),
            3 => *node.input.choose_mut(rng).unwrap() = name,
            4 => node.input.push(name),
            5 | 6 => node
                .attribute
                .insert(0, Attribute { name: word(ATTRIBUTES, rng), int, ..Attribute::default() }),
            _ => graph.initializer.choose_mut(rng).unwrap().dims.extend(int),
        }
    }
    graph.into_file()
}

#[test]
fn onnx_models() {
    let policy = small_policy();
    let sound = onnx::export(&policy, &interop::order(), true).unwrap();
    let spoil = |rng: &mut Rng| {
        if rng.random_ratio(1, 4) { spoilt(&sound, rng) } else { rewired(&sound, rng) }
    };
    let keep = |bytes: &[u8]| {
        let imported = interop::import(bytes, policy.behavior.clone())?;
        play(&Policy::from_bytes(&imported.to_bytes().unwrap()).unwrap())
    };
    fuzz("onnx", spoil, keep);
}
