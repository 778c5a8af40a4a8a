//! Charges for each change of the action, so that a character does not twitch.

use super::{Experience, RewardSource};
use anyhow::Result;
use knack_data::rollout::Rollout;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::distribution::Squash;
use knack_infer::goal::GoalColumns;
use knack_infer::policy::Behavior;
use knack_infer::space::ActionSpace;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};

const STATE_KEY: &str = "smoothness";
/// The size of the game's rewards is a mean over about this many steps.
const REMEMBERED_STEPS: f32 = 20_000.0;

#[derive(Clone)]
pub struct Smoothness {
    space: ActionSpace,
    weight: f32,
    /// A goal's reward is not in the rollouts, and is about 1 a step.
    goal_reward_size: f32,
    squash: Squash,
    rewards: RewardSize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct RewardSize {
    steps: f32,
    mean: f32,
}

impl Smoothness {
    pub fn new(behavior: &Behavior, settings: &Settings) -> Self {
        Self {
            space: behavior.spaces.action.clone(),
            weight: settings.smoothness as f32,
            goal_reward_size: f32::from(GoalColumns::of(&behavior.spaces.observation).is_some()),
            squash: Squash::default(),
            rewards: RewardSize::default(),
        }
    }

    /// For each step, a mean over its values and its discrete parts: the square of how far a value
    /// has moved, and 1 for another choice.
    fn changes(&self, steps: &Rollout) -> Vec<f32> {
        let (space, mut action) = (&self.space, Vec::new());
        let parts = (space.continuous_size() + space.discrete_parts().count()) as f32;
        let inputs = steps.inputs.chunks_exact(steps.inputs.len() / steps.len());
        let change = |(input, sample): (&[f32], &[f32])| {
            sample.clone_into(&mut action);
            self.squash.apply(space, &mut action);
            let pairs = action.iter().zip(&input[input.len() - space.size()..]);
            let share = |at| if at < space.continuous_size() { 1.0 } else { 0.5 };
            pairs
                .enumerate()
                .map(|(at, (now, before))| share(at) * (now - before).powi(2))
                .sum::<f32>()
                / parts
        };
        inputs.zip(steps.samples.chunks_exact(space.size())).map(change).collect()
    }
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

impl RewardSource for Smoothness {
    fn learn(
        &mut self,
        Experience { rollout, squash, .. }: &Experience,
        scalars: &mut Scalars,
    ) -> Result<()> {
        self.squash = *squash;
        let (RewardSize { steps, mean: size }, count) = (&mut self.rewards, rollout.len() as f32);
        *steps = steps.min(REMEMBERED_STEPS) + count;
        *size += count / *steps * (mean(rollout.rewards.iter().map(|it| it.abs())) - *size);
        scalars
            .insert("rollout/action_change".into(), mean(self.changes(rollout).into_iter()).into());
        Ok(())
    }

    /// The cost is centred, since an offset would reward an early end.
    fn score(&self, steps: &Rollout, rewards: &mut [f32]) {
        let changes = self.changes(steps);
        let (usual, price) = (
            mean(changes.iter().copied()),
            self.weight * (self.rewards.mean + self.goal_reward_size),
        );
        rewards
            .iter_mut()
            .zip(changes)
            .for_each(|(reward, change)| *reward -= price * (change - usual));
    }

    fn save<'a>(&'a self, file: &mut TensorWriter<'a>) -> Result<()> {
        file.field(STATE_KEY, &self.rewards)
    }

    fn load(&mut self, file: &TensorReader) -> Result<()> {
        self.rewards = file.field(STATE_KEY)?.unwrap_or_default();
        Ok(())
    }
}
