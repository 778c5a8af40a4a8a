//! Shared with the tests of the crates above.

use knack_infer::input::InputLayout;
use knack_infer::network::{Activation, Mlp};
use knack_infer::normalizer::Normalizer;
use knack_infer::policy::{self, Behavior, Policy};
use knack_infer::random::{generator, normal};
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
        model: knack_infer::model::Model { trunk: network },
        parameters: noise(network.parameter_count() + 2),
        squash: Default::default(),
        head: policy::HeadKind::Distribution,
        play: Default::default(),
        steps: seed,
        history: Default::default(),
        unstyled: None,
    }
}

pub fn small_policy() -> Policy {
    random_policy(1, InputLayout::default(), 4, 1)
}
