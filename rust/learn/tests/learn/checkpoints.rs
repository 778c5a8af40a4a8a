use crate::{off_policy, world};
use knack_data::settings::{Algorithm, Settings};
use knack_infer::random::generator;
use knack_infer::tensor_file::{Format, TensorWriter};
use knack_learn::checkpoint;
use knack_learn::trainer::Trainer;
use rand::RngExt;
use rand::seq::IndexedRandom;

#[test]
fn a_checkpoint_of_any_shape_comes_back_byte_for_byte() {
    let mut rng = generator(1, "shapes");
    for seed in 0..24 {
        let algorithm = *[Algorithm::Ppo, Algorithm::Sac, Algorithm::Td3, Algorithm::Ddpg]
            .choose(&mut rng)
            .unwrap();
        let settings = Settings {
            hidden_size: rng.random_range(2..40),
            hidden_layers: rng.random_range(1..4),
            previous_action: rng.random(),
            curiosity_weight: rng.random_range(0..2).into(),
            save_replay: true,
            ..off_policy::settings(algorithm)
        };
        let [mut original, mut restored] =
            [seed, 99].map(|seed| Trainer::new(world::behavior(), settings.clone(), seed));
        let rollout = world::explore(&original.policy(), seed, rng.random_range(1..200));
        off_policy::feed(&mut original, rollout);
        let bytes = checkpoint::write(&original).unwrap();
        checkpoint::restore(&mut restored, &bytes).unwrap();
        assert!(checkpoint::write(&restored).unwrap() == bytes, "{settings:?}");
    }
}

#[test]
fn a_newer_checkpoint_is_refused() {
    let newer = Format { version: checkpoint::FORMAT.version + 1, ..checkpoint::FORMAT };
    let error = checkpoint::peek(&TensorWriter::default().finish(newer, &()).unwrap()).unwrap_err();
    assert!(error.to_string().contains("update Knack"));
}
