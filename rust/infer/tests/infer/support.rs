//! Shared with the tests of the crates above.

use knack_infer::input::InputLayout;
use knack_infer::input_moments::InputMoments;
use knack_infer::model::Model;
use knack_infer::network::{Activation, Mlp};
use knack_infer::normalizer::Normalizer;
use knack_infer::part::{GridShape, ListShape, PartKind};
use knack_infer::policy::{self, Batch, Behavior, Policy};
use knack_infer::random::{Rng, generator, normal};
use knack_infer::space::ActionKind::{Continuous, Discrete};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn spaces(actions: &[(&str, ActionKind)]) -> Spaces {
    Spaces {
        observation: ObservationSpace::new([("position", 2), ("ammo", 1)]).unwrap(),
        action: ActionSpace::new(actions.iter().copied()).unwrap(),
    }
}

pub fn random_policy(
    seed: u64,
    layout: InputLayout,
    hidden_size: usize,
    hidden_layers: usize,
) -> Policy {
    let spaces = spaces(&[("move", Continuous(2)), ("jump", Discrete(3))]);
    let inputs = layout.size(&spaces);
    let network =
        Mlp { inputs, hidden_size, hidden_layers, outputs: 5, activation: Activation::Tanh };
    let mut rng = generator(seed, "test");
    let mut noise = |count| (0..count).map(|_| normal(&mut rng)).collect::<Vec<_>>();
    Policy {
        behavior: Behavior { name: "default".into(), spaces, decision_period: 4, tick_rate: 60 },
        layout,
        normalizer: Normalizer {
            mean: noise(inputs),
            std: noise(inputs).iter().map(|x| x.exp()).collect(),
            clip: 10.0,
        },
        model: network.into(),
        parameters: noise(network.parameter_count() + 2),
        squash: Default::default(),
        head: policy::HeadKind::Distribution,
        play: Default::default(),
        steps: seed,
        history: Default::default(),
        unstyled: None,
    }
}

/// A list, a grid and an image among plain parts. No kernel fits the grid or the image evenly.
pub fn space_of_every_kind(list_limit: usize) -> ObservationSpace {
    let kinds = [
        ("b", PartKind::List(ListShape { limit: list_limit, width: 3, axes: 2 })),
        ("d", PartKind::Grid(GridShape { height: 8, width: 10, channels: 2 })),
        ("e", PartKind::Image(GridShape { height: 13, width: 12, channels: 3 })),
    ];
    let sizes = kinds.iter().map(|(name, kind)| (*name, kind.size())).chain([("a", 2), ("c", 1)]);
    ObservationSpace::new(sizes).unwrap().with_kinds(kinds).unwrap()
}

/// About half of a list's slots are filled.
pub fn random_observation(space: &ObservationSpace, rng: &mut Rng) -> Vec<f32> {
    let mut values: Vec<_> = (0..space.size()).map(|_| normal(rng)).collect();
    for (_, columns, kind) in space.layout() {
        match kind {
            Some(PartKind::List(shape)) => {
                for slot in values[columns].chunks_exact_mut(shape.slot_size()) {
                    if slot[0] > 0.0 { slot[0] = 1.0 } else { slot.fill(0.0) }
                }
            }
            Some(PartKind::Image(_)) => values[columns]
                .iter_mut()
                .for_each(|it| *it = f32::from((128.0 + 64.0 * *it) as u8)),
            _ => {}
        }
    }
    values
}

/// With every weight off zero, and scaled for [`random_observation`].
pub fn policy_for(
    observation: ObservationSpace,
    observation_stack: usize,
    has_memory: bool,
) -> Policy {
    let layout = InputLayout { observation_stack, previous_action: false };
    let (mut policy, mut rng) = (random_policy(1, layout, 12, 2), generator(1, "weights"));
    policy.behavior.spaces.observation = observation;
    let spaces = &policy.behavior.spaces;
    let whole = Mlp { inputs: layout.size(spaces), ..policy.model.trunk };
    let model = Model::new(whole, (&spaces.observation, observation_stack), has_memory);
    let mut parameters = [model.initial_parameters(1.0, &mut rng), vec![0.0; 2]].concat();
    parameters.iter_mut().for_each(|it| *it += 0.03 * normal(&mut rng));
    let mut moments = InputMoments::new(&model);
    let rows =
        (0..20 * observation_stack).flat_map(|_| random_observation(&spaces.observation, &mut rng));
    moments.add(&model, &Vec::from_iter(rows));
    Policy { normalizer: moments.normalizer(&model), model, parameters, ..policy }
}

/// The likeliest samples' continuous values, for the inputs of one episode in turn.
pub fn means_in_turn(policy: &Policy, inputs: &[Vec<f32>], styles: &[f32]) -> Vec<f32> {
    let (mut batch, mut means) = (Batch::default(), Vec::new());
    for (step, input) in inputs.iter().enumerate() {
        let memory = std::mem::take(&mut batch.memories);
        batch.clear();
        batch.push(input, &[true; 3]);
        batch.memories = memory;
        batch.styles.extend(styles.get(step));
        policy.decide(&mut batch, None).unwrap();
        means.extend(&batch.samples[..2]);
    }
    means
}

pub fn small_policy() -> Policy {
    random_policy(1, InputLayout::default(), 4, 1)
}
