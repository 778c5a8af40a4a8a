use crate::world::{self, behavior, explore};
use knack_data::rollout::{Outcome, Rollout};
use knack_data::settings::{Backend, Settings};
use knack_infer::distribution::{Distribution, Squash};
use knack_infer::model::Sequences;
use knack_learn::distribution::Distributions;
use knack_learn::learner::{Learner, Update};
use knack_learn::network::{Compute, to_vec};
use knack_learn::ppo::Ppo;

fn trained(settings: Settings, seed: u64, updates: u64, edit: impl Fn(&mut Rollout)) -> Ppo {
    let steps = settings.rollout_steps;
    let mut ppo = Ppo::new(behavior(), settings, seed);
    for update in 0..updates {
        let mut rollout = explore(&ppo.policy(0), 1000 * seed + update, steps);
        edit(&mut rollout);
        ppo.update(Update { progress: update as f64 / updates as f64, ..Update::of(&rollout) })
            .unwrap();
    }
    ppo
}

#[test]
fn it_learns_at_any_reward_scale_and_not_from_shuffled_rewards() {
    for seed in 1..=3 {
        let score = |edit: &dyn Fn(&mut Rollout)| {
            world::score(&trained(world::settings(), seed, 30, edit).policy(0))
        };
        for scale in [1e-9, 1e-2, 1.0, 1e4] {
            let reached =
                score(&|rollout| rollout.rewards.iter_mut().for_each(|reward| *reward *= scale));
            assert!(reached > 0.85, "seed {seed}, scale {scale}: {reached}");
        }
        let control = score(&|rollout| rollout.rewards.rotate_left(7));
        assert!(control < 0.7, "seed {seed}: the control reached {control}");
    }
}

#[test]
fn a_window_of_rollouts_learns_the_task_and_the_worth_of_the_policy_as_it_is_now() {
    for seed in 1..=3 {
        let [in_window, plain] = [10, 1].map(|rollout_window| {
            let settings = Settings { rollout_window, epochs: 10, ..world::settings() };
            let mut ppo = Ppo::new(behavior(), settings, seed);
            // All of the play is that of the first policy, which picks the right side half the time.
            let untrained = ppo.policy(0);
            for update in 0..40 {
                ppo.update(Update::of(&explore(&untrained, 1000 * seed + update, 256))).unwrap();
            }
            (world::score(&ppo.policy(0)), ppo.values(&[500.5])[0])
        });
        assert!(in_window.0 > 0.85 && in_window.1 > 0.4, "{in_window:?}");
        assert!(plain.1 < 0.1, "{plain:?}");
    }
}

#[test]
fn a_target_kl_lowers_a_learning_rate_that_is_too_high_and_raises_none() {
    let last_update = |learning_rate, target_kl| {
        let settings = Settings { learning_rate, target_kl, ..world::settings() };
        let mut ppo = Ppo::new(behavior(), settings, 1);
        let mut update = |seed| {
            let rollout = explore(&ppo.policy(0), seed, 256);
            ppo.update(Update::of(&rollout)).unwrap().unwrap()
        };
        (0..20).map(&mut update).collect::<Vec<_>>().pop().unwrap()
    };
    let (held, free) = (last_update(0.01, 0.0005), last_update(0.01, 0.0));
    assert!(
        held["train/approx_kl"] < 0.003 && free["train/approx_kl"] > 0.003,
        "{held:?} {free:?}"
    );
    assert_eq!(last_update(1e-5, 1.0)["train/actor_learning_rate"] as f32, 1e-5);
}

#[test]
fn a_truncation_keeps_the_future_and_an_end_does_not() {
    let value_with = |fifth: Outcome| {
        let settings = Settings { gamma: 0.9, ..world::settings() };
        let ppo = trained(settings, 1, 100, |rollout| {
            rollout.rewards.fill(1.0);
            for (step, outcome) in rollout.outcomes.iter_mut().enumerate() {
                *outcome = if step % 5 == 4 { fifth } else { Outcome::Continued };
            }
        });
        ppo.values(&[500.0])[0]
    };
    let (truncated, ended) = (value_with(Outcome::Truncated), value_with(Outcome::Ended));
    assert!((truncated - 10.0).abs() < 0.2, "{truncated}");
    assert!(ended < 3.5, "{ended}");
}

#[test]
fn a_large_entropy_bonus_spreads_actions_evenly_and_does_not_pile_them_at_the_ends() {
    for seed in 1..=3 {
        let [(spread, at_ends), (control, _)] = [5.0, 0.0].map(|entropy_bonus| {
            let settings = Settings { entropy_bonus, learning_rate: 0.01, ..world::settings() };
            let policy = trained(settings, seed, 20, |_| {}).policy(0);
            let samples = explore(&policy, 9, 1000).samples;
            let at_ends = samples.chunks(4).filter(|sample| sample[0].tanh().abs() > 0.95).count();
            (policy.log_std()[0].exp(), at_ends)
        });
        // Even actions would have 50 of 1,000 there.
        assert!((0.7..1.0).contains(&spread) && at_ends < 80, "{spread}, {at_ends}");
        assert!(control < 0.5, "{control}");
    }
}

#[test]
fn weights_stay_finite_whatever_the_rollout_size() {
    for rollout_steps in [1, 2, 63, 65, 129] {
        let ppo = trained(
            Settings { rollout_steps, minibatch_size: 64, ..world::settings() },
            1,
            5,
            |_| {},
        );
        assert!(
            ppo.policy(0).parameters.iter().chain(&ppo.values(&[500.0])).all(|x| x.is_finite())
        );
    }
}

/// The log-probability of `sample` and its gradient, for an actor that always gives `outputs`.
fn log_probability(
    backend: Backend,
    outputs: [f32; 4],
    mask: [bool; 3],
    sample: [f32; 4],
) -> (f32, Vec<f32>) {
    let policy = Ppo::new(behavior(), world::settings(), 1).policy(0);
    let (compute, space, last) =
        (Compute::new(backend), &policy.behavior.spaces.action, policy.model.trunk.layer(2));
    let mut parameters = policy.parameters.clone();
    parameters[last.weights].fill(0.0);
    parameters[last.bias.clone()].copy_from_slice(&outputs);
    let mut value = f32::NAN;
    let gradient = compute.gradient(&parameters, |parameters| {
        let inputs = (compute.matrix(vec![0.3], 1), Sequences::NONE);
        let distributions =
            Distributions::of_actor(&compute, (&policy.model, parameters), space, inputs, &mask);
        let log_probability = distributions.log_probability(&compute.matrix(sample.to_vec(), 4));
        value = to_vec(log_probability.clone())[0];
        log_probability.sum() + distributions.entropy()
    });
    assert!(gradient.iter().all(|x| x.is_finite()));
    let in_play = Distribution { space, outputs: &outputs, log_std: policy.log_std(), mask: &mask }
        .log_probability(&sample);
    assert!(
        in_play == f32::NEG_INFINITY || (value - in_play).abs() < 1e-4 * in_play.abs(),
        "{value} against {in_play}"
    );
    (value, gradient[last.bias].to_vec())
}

#[test]
fn a_masked_choice_has_probability_zero_and_no_gradient_in_training() {
    for backend in [Backend::Fused, Backend::Ndarray] {
        let (outputs, mask) = ([0.0, 100.0, -100.0, -100.0], [false, true, true]);
        assert_eq!(log_probability(backend, outputs, mask, [0.0, 1.0, 0.0, 0.0]).0.exp(), 0.0);
        let (allowed, gradient) = log_probability(backend, outputs, mask, [0.0, 0.0, 1.0, 0.0]);
        assert!(allowed > -2.0);
        assert_eq!(gradient[1], 0.0);
    }
}

#[test]
fn saturated_actions_have_finite_log_probabilities_and_gradients() {
    let mut recorded = [1.0, 1.0, 0.0, 0.0];
    Squash::Tanh.undo(&behavior().spaces.action, &mut recorded);
    for (mean, sample) in [(0.0, [20.0, 1.0, 0.0, 0.0]), (20.0, recorded), (0.0, recorded)] {
        let (value, gradient) =
            log_probability(Backend::Fused, [mean, 0.0, 0.0, 0.0], [true; 3], sample);
        assert!(value.is_finite() && gradient[0] != 0.0);
    }
}
