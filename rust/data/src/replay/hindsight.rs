//! Hindsight experience replay (Andrychowicz et al. 2017): a state that was reached serves as a goal.

use anyhow::Result;
use knack_infer::goal::{MAX_STRETCH, Verdict};
use knack_infer::random::{Rng, generator};
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Future,
    Final,
    Episode,
    Random,
}

impl Strategy {
    /// Which state is to be a step's goal, counted from the step's own. Its episode has `before`
    /// steps before it, and `after` states after it. `None` is any state of any episode.
    pub fn pick(self, before: usize, after: usize, rng: &mut Rng) -> Option<i32> {
        let (before, after) = (before as i32, after as i32);
        match self {
            Self::Future => Some(rng.random_range(1..=after)),
            Self::Final => Some(after),
            Self::Episode => Some(rng.random_range(1 - before..=after)),
            Self::Random => None,
        }
    }

    /// Asks a scripted rule about `count` goals for each step. `achieved` has what each step led
    /// to, and the rule takes the achieved goal and then the desired one.
    pub fn judge(
        self,
        achieved: &[Vec<f32>],
        count: usize,
        rng: &mut Rng,
        mut is_reached: impl FnMut(&[f32], &[f32]) -> Result<bool>,
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::with_capacity(count * achieved.len());
        for step in (0..achieved.len()).flat_map(|step| std::iter::repeat_n(step, count)) {
            let ahead = self.pick(step, achieved.len() - step, rng).unwrap_or(1);
            let goal = &achieved[step.saturating_add_signed(ahead as isize - 1)];
            verdicts.push(Verdict { ahead, is_reached: is_reached(&achieved[step], goal)? });
        }
        Ok(verdicts)
    }
}

/// How a run picks hindsight goals where a script decides whether one is reached.
#[derive(Clone, Copy)]
pub struct Hindsight {
    pub strategy: Strategy,
    /// For each step.
    pub goals: usize,
    pub seed: u64,
}

impl Hindsight {
    /// Judges and empties `stretch` if it is the episode's last or as long as one may be. The agent
    /// and the tick seed the choice of goals, so that it repeats whatever other agents do.
    pub fn judge_if_full(
        &self,
        stretch: &mut Vec<Vec<f32>>,
        is_last: bool,
        (agent, tick): (u64, u64),
        is_reached: impl FnMut(&[f32], &[f32]) -> Result<bool>,
    ) -> Result<Vec<Verdict>> {
        if !is_last && stretch.len() < MAX_STRETCH {
            return Ok(Vec::new());
        }
        let mut rng = generator(self.seed, &format!("hindsight of {agent} at {tick}"));
        self.strategy.judge(&std::mem::take(stretch), self.goals, &mut rng, is_reached)
    }
}
