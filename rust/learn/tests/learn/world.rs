//! A small task with mixed, masked actions, whose inputs lie near 500.

use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::{Algorithm, Settings};
use knack_infer::distribution::Squash;
use knack_infer::episode::Episode;
use knack_infer::goal::GoalColumns;
use knack_infer::policy::{Batch, Behavior, HeadKind, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_learn::trainer::Trainer;
use rand::RngExt;

pub fn behavior() -> Behavior {
    let actions = [("aim", ActionKind::Continuous(1)), ("side", ActionKind::Discrete(3))];
    let spaces = Spaces {
        observation: ObservationSpace::new([("", 1)]).unwrap(),
        action: ActionSpace::new(actions).unwrap(),
    };
    Behavior { name: "default".into(), spaces, decision_period: 4, tick_rate: 60 }
}

/// An untrained policy for discrete actions, with 32 hidden units.
pub fn discrete_policy(head: HeadKind, has_goals: bool) -> Policy {
    let mut behavior = behavior();
    let spaces = &mut behavior.spaces;
    spaces.action = ActionSpace::new([("side", ActionKind::Discrete(2))]).unwrap();
    if has_goals {
        spaces.observation = GoalColumns::add_to(&spaces.observation, 1).unwrap();
    }
    let settings = Settings { algorithm: Algorithm::Ppo, hidden_size: 32, ..Settings::default() };
    Policy { head, ..(*Trainer::new(behavior, settings, 1).policy()).clone() }
}

pub fn settings() -> Settings {
    Settings {
        steps: 2000,
        rollout_steps: 256,
        minibatch_size: 64,
        epochs: 4,
        hidden_size: 16,
        learning_rate: 3e-3,
        ..Settings::default()
    }
}

/// Each episode is one decision: aim at a mark, and say on which side it is. At best that earns 1.
pub struct World {
    rng: Rng,
    batch: Batch,
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self { rng: generator(seed, "world"), batch: Batch::default() }
    }

    /// `inputs` is 5 for a policy that sees its previous action, of which there is never one.
    pub fn step(
        &mut self,
        inputs: usize,
        decide: impl FnOnce(&mut Batch),
    ) -> (Transition<'_>, Episode) {
        let mark: f32 = self.rng.random_range(-0.8..0.8);
        self.batch.clear();
        self.batch.push(&[500.0 + mark, 0.0, 0.0, 0.0, 0.0][..inputs], &[true, true, false]);
        decide(&mut self.batch);
        let mut action = self.batch.samples.clone();
        Squash::Tanh.apply(&behavior().spaces.action, &mut action);
        assert_eq!(action[3], 0.0, "a masked choice was taken");
        let reward = action[1 + usize::from(mark > 0.0)] - (action[0] - mark).abs();
        let transition = Transition {
            stream: 0,
            input: &self.batch.inputs,
            mask: &self.batch.masks,
            sample: &self.batch.samples,
            log_probability: self.batch.log_probabilities.first().copied().unwrap_or(0.0),
            reward,
            memory: &[],
            payments: &[],
            next_mask: &self.batch.masks,
            next_input: &self.batch.inputs,
            outcome: Outcome::Ended,
            ruling: None,
            poses: &[],
            teammates: [&[]; 2],
        };
        (
            transition,
            Episode {
                channels: [("task".into(), reward.into())].into(),
                length: 1,
                ..Episode::default()
            },
        )
    }

    pub fn rollout(&mut self, policy: &Policy, mut rng: Option<&mut Rng>, steps: usize) -> Rollout {
        let mut rollout = Rollout::default();
        for _ in 0..steps {
            let (transition, episode) = self.step(policy.model.trunk.inputs, |batch| {
                policy.decide(batch, rng.as_deref_mut()).unwrap()
            });
            rollout.push(transition);
            rollout.episodes.push(episode);
        }
        rollout
    }
}

pub fn explore(policy: &Policy, seed: u64, steps: usize) -> Rollout {
    World::new(seed).rollout(policy, Some(&mut generator(seed, "actions")), steps)
}

/// The mean reward of the likeliest actions, on marks that training has not seen.
pub fn score(policy: &Policy) -> f32 {
    World::new(u64::MAX).rollout(policy, None, 200).rewards.iter().sum::<f32>() / 200.0
}
