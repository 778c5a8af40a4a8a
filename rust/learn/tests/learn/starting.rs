//! Training that starts from a policy or a checkpoint.

use crate::off_policy::{self, feed};
use crate::refusal::assert_refused;
use crate::{preferences, world};
use knack_data::settings::{Algorithm, Settings};
use knack_infer::policy::HeadKind;
use knack_learn::checkpoint;
use knack_learn::imitation::dpo;
use knack_learn::trainer::Trainer;
use std::sync::Arc;

#[test]
fn dpo_refuses_values_and_another_network() {
    let labels = preferences::labelled(1, 4, false);
    let refined =
        |head| dpo(Arc::new(world::discrete_policy(head, false)), &labels, &world::settings(), 1);
    assert_refused(refined(HeadKind::Values), &["DPO needs probabilities"]);
    assert_refused(refined(HeadKind::Distribution), &["hidden_size is 16 here but 32"]);
}

#[test]
fn td3_explores_as_set_after_a_resume_and_from_a_policy_and_sac_keeps_its_own_spread() {
    for algorithm in [Algorithm::Td3, Algorithm::Ddpg, Algorithm::Sac] {
        let trainer = |exploration_noise| {
            let settings = Settings {
                exploration_noise,
                critic_warmup_steps: 0,
                ..off_policy::settings(algorithm)
            };
            Trainer::new(world::behavior(), settings, 1)
        };
        let (first, mut resumed, mut later) = (trainer(0.2), trainer(0.7), trainer(0.7));
        checkpoint::restore(&mut resumed, &checkpoint::write(&first).unwrap()).unwrap();
        later.learner.start_from(first.policy());
        for mut trainer in [resumed, later] {
            let rollout = world::explore(&trainer.policy(), 1, 140);
            feed(&mut trainer, rollout);
            let is_as_set = (trainer.policy().log_std()[0].exp() - 0.7).abs() < 1e-6;
            assert_eq!(is_as_set, algorithm != Algorithm::Sac, "{algorithm}");
        }
    }
}

/// Resumes for each of `lengths`, and gives the gradient steps so far and the advice of each.
fn resumed_for(lengths: &[usize]) -> Vec<(u64, String)> {
    let (mut steps, mut saved) = (0, None::<Vec<u8>>);
    let go_on = |&length: &usize| {
        steps += length as u64;
        let settings =
            Settings { steps, updates_per_step: 0.25, ..off_policy::settings(Algorithm::Td3) };
        let mut trainer = Trainer::new(world::behavior(), settings, 1);
        saved.iter().for_each(|bytes| checkpoint::restore(&mut trainer, bytes).unwrap());
        let rollout = world::explore(&trainer.policy(), steps, length);
        feed(&mut trainer, rollout);
        saved = Some(checkpoint::write(&trainer).unwrap());
        (off_policy::gradient_steps(&trainer), trainer.learner.advice().concat())
    };
    lengths.iter().map(go_on).collect()
}

#[test]
fn runs_shorter_than_the_warm_up_add_up_and_one_that_cannot_learn_says_why() {
    let (updates, advice): (Vec<_>, Vec<_>) = resumed_for(&[64; 5]).into_iter().unzip();
    assert_eq!(updates, [0, 0, 16, 32, 48]);
    assert!(advice[..2].iter().all(|text| text.contains("will not change in these 64 steps")));
    assert_eq!(advice[2..].concat(), "");

    let (updates, advice): (Vec<_>, Vec<_>) = resumed_for(&[132, 132, 256]).into_iter().unzip();
    assert_eq!(updates, [1, 2, 34]);
    assert!(advice[0].is_empty() && advice[1].contains("save_replay") && advice[2].is_empty());
}
