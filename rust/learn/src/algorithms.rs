//! Which learner each value of the setting `algorithm` stands for, and what it can learn.

use crate::learner::Learner;
use crate::off_policy::OffPolicy;
use crate::ppo::Ppo;
use anyhow::{Result, bail, ensure};
use knack_data::replay::Strategy;
use knack_data::settings::{Advantages, Algorithm, Settings};
use knack_infer::distribution::sample_uniformly;
use knack_infer::goal::GoalRule;
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::random::Rng;
use rand::RngExt;

/// Takes resolved settings.
pub fn learner(
    behavior: Behavior,
    settings: Settings,
    goal: Option<GoalRule>,
    seed: u64,
) -> Box<dyn Learner> {
    match settings.algorithm {
        Algorithm::Auto | Algorithm::Ppo => Box::new(Ppo::new(behavior, settings, seed)),
        Algorithm::Sac | Algorithm::Td3 | Algorithm::Ddpg | Algorithm::Dqn => {
            Box::new(OffPolicy::new(behavior, settings, goal, seed))
        }
    }
}

/// Refuses resolved settings that cannot learn this task.
pub fn check(behavior: &Behavior, settings: &Settings, goal: Option<&GoalRule>) -> Result<()> {
    if let Some(rule) = goal {
        ensure!(
            settings.is_off_policy(),
            "PPO cannot train an agent with a HerGoalEnv: it learns only from what its current policy did, and hindsight rewrites that; set algorithm to auto"
        );
        ensure!(
            !(rule.is_scripted && settings.goal_strategy == Strategy::Random),
            "goal_strategy random cannot work with _is_goal_reached(), which is asked only about goals of the same episode; choose future, final or episode"
        );
    }
    ensure!(
        !settings.memory || !settings.is_off_policy(),
        "memory needs PPO, and the algorithm here is {}; {}",
        settings.algorithm,
        match goal {
            Some(_) =>
                "an agent with a HerGoalEnv cannot use PPO, so turn memory off and raise observation_stack",
            None => "set algorithm to ppo, or turn memory off and raise observation_stack",
        }
    );
    ensure!(
        settings.advantages == Advantages::Gae || !settings.is_off_policy(),
        "GRPO is a setting of PPO, and the algorithm here is {}; set advantages to gae",
        settings.algorithm
    );
    if settings.algorithm == Algorithm::Dqn && behavior.spaces.action.continuous_size() > 0 {
        let name = &behavior.spaces.action.parts()[0].name;
        bail!("DQN takes only discrete actions, and {name:?} is continuous; set algorithm to sac");
    }
    Ok(())
}

/// Draws an action for each row of the batch, a share of them at random.
pub fn explore(
    (policy, random_action_rate): (&Policy, f64),
    algorithm: Algorithm,
    rng: &mut Rng,
    batch: &mut Batch,
) -> Result<()> {
    // DQN's outputs are values, not logits.
    policy.decide(batch, (algorithm != Algorithm::Dqn).then_some(rng))?;
    let space = &policy.behavior.spaces.action;
    for (row, sample) in batch.samples.chunks_exact_mut(space.size()).enumerate() {
        if random_action_rate > 0.0 && rng.random_bool(random_action_rate) {
            let mask = &batch.masks[row * space.mask_size()..][..space.mask_size()];
            sample_uniformly(space, mask, rng, sample);
        }
    }
    Ok(())
}
