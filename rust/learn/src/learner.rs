//! What a trainer needs of PPO and of the off-policy learners alike.

use crate::off_policy::{OffPolicy, Rescore};
use crate::parallel::IsCancelled;
use crate::ppo::Ppo;
use crate::trainer::Delivery;
use anyhow::{Result, bail, ensure};
use knack_data::replay::Strategy;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::{Advantages, Algorithm, Settings};
use knack_infer::distribution::sample_uniformly;
use knack_infer::goal::GoalRule;
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::random::Rng;
use rand::RngExt;
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone)]
pub enum Learner {
    Ppo(Box<Ppo>),
    OffPolicy(Box<OffPolicy>),
}

impl Learner {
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
            settings.advantages == Advantages::Gae || !settings.is_off_policy(),
            "GRPO is a setting of PPO, and the algorithm here is {}; set advantages to gae",
            settings.algorithm
        );
        if settings.algorithm == Algorithm::Dqn && behavior.spaces.action.continuous_size() > 0 {
            let name = &behavior.spaces.action.parts()[0].name;
            bail!(
                "DQN takes only discrete actions, and {name:?} is continuous; set algorithm to sac"
            );
        }
        Ok(())
    }

    pub fn new(behavior: Behavior, settings: Settings, goal: Option<GoalRule>, seed: u64) -> Self {
        match settings.is_off_policy() {
            true => Self::OffPolicy(Box::new(OffPolicy::new(behavior, settings, goal, seed))),
            false => Self::Ppo(Box::new(Ppo::new(behavior, settings, seed))),
        }
    }

    pub fn as_ppo(&self) -> Option<&Ppo> {
        if let Self::Ppo(ppo) = self { Some(ppo) } else { None }
    }

    pub fn as_off_policy(&self) -> Option<&OffPolicy> {
        if let Self::OffPolicy(learner) = self { Some(learner) } else { None }
    }

    /// Takes the weights of `policy`, which has the shape that the settings give, and anchors to it.
    pub fn start_from(&mut self, policy: Arc<Policy>) {
        match self {
            Self::Ppo(ppo) => ppo.start_from(policy),
            Self::OffPolicy(learner) => learner.start_from(policy),
        }
    }

    pub fn baseline(&self) -> Option<&Arc<Policy>> {
        match self {
            Self::Ppo(ppo) => ppo.baseline(),
            Self::OffPolicy(learner) => learner.baseline(),
        }
    }

    /// Whether the actor still waits for the critic to learn what its play is worth.
    pub fn is_warming_up(&self) -> bool {
        match self {
            Self::Ppo(ppo) => ppo.is_warming_up(),
            Self::OffPolicy(learner) => learner.is_warming_up(),
        }
    }

    /// What may keep it from learning.
    pub fn advice(&self) -> Vec<String> {
        match self {
            Self::Ppo(ppo) => ppo.advice(),
            Self::OffPolicy(learner) => learner.advice(),
        }
    }

    pub fn policy(&self, steps: u64) -> Policy {
        match self {
            Self::Ppo(ppo) => ppo.policy(steps),
            Self::OffPolicy(learner) => learner.policy(steps),
        }
    }

    /// Gives `None`, and leaves the learner half updated, once `is_cancelled` says so.
    pub fn update(
        &mut self,
        delivery: &Delivery,
        rescore: Option<Rescore>,
        is_cancelled: IsCancelled,
    ) -> Result<Option<Scalars>> {
        let mut rollout = Cow::Borrowed(&delivery.rollout);
        match self {
            Self::Ppo(ppo) => {
                if let Some(rescore) = rescore {
                    rollout.to_mut().rewards = rescore(&delivery.rollout);
                }
                ppo.update(&rollout, delivery.progress, is_cancelled)
            }
            Self::OffPolicy(learner) => {
                delivery.goal.iter().for_each(|rule| learner.follow_rule(rule));
                learner.update(&rollout, delivery.dropped_steps > 0, rescore, is_cancelled)
            }
        }
    }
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
