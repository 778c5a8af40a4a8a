//! How many episodes an evaluation can afford. All of them together cost at most a tenth of the
//! run's steps, counted in decisions.

use knack_data::evaluation::Lengths;

const WHOLE_SHARE: f64 = 0.1;
/// For the rounds during training; the rest is kept for the end.
const ROUNDS_SHARE: f64 = 0.05;
/// While a stop could not be scored anyway, the rounds get nearly all.
const EARLY_ROUNDS_SHARE: f64 = 0.09;
/// Episodes may run longer than those of training, and the budget's end would cut them short.
const PLANNED_SHARE: f64 = 0.8;
/// Where no episode ever ends, the end of the run scores about this many stretches of play.
const STRETCHES: u64 = 48;
const STRETCH_LENGTHS: std::ops::RangeInclusive<u64> = 20..=1000;

#[derive(Clone, Copy)]
pub struct Budget {
    /// Of training, and of evaluation, so far.
    pub steps: u64,
    pub spent: u64,
    pub agents: u64,
    /// The agents' longest `max_episode_steps`; 0 for none.
    pub episode_limit: u64,
}

impl Budget {
    pub fn left(&self) -> u64 {
        // When it runs out, each agent may still make a decision or two.
        ((WHOLE_SHARE * self.steps as f64) as u64).saturating_sub(self.spent + 2 * self.agents)
    }

    /// Episodes for a round during training, in a run that stops at `step_limit`, or with 0 never.
    pub fn round(&self, lengths: Lengths, step_limit: u64) -> usize {
        let wave = self.agents * self.episode_limit.max(lengths.longest);
        let steps = self.steps as f64;
        let limit = if step_limit == 0 { f64::INFINITY } else { step_limit as f64 };
        let allowance = match WHOLE_SHARE - wave as f64 / limit {
            ..0.0 => ROUNDS_SHARE * steps,
            spare @ ..ROUNDS_SHARE => spare * steps,
            _ if wave as f64 > WHOLE_SHARE * steps => {
                (EARLY_ROUNDS_SHARE * steps).min(ROUNDS_SHARE * limit)
            }
            _ => ROUNDS_SHARE * steps,
        };
        ((allowance - self.spent as f64) / lengths.mean) as usize
    }

    /// Episodes for `decisions` after training, when every agent plays on until the last of them
    /// is over. Agents that cannot be restarted must first finish the episode that they are in.
    pub fn after_training(&self, decisions: u64, lengths: Lengths, can_restart: bool) -> usize {
        let first = lengths.longest * if can_restart { 1 } else { 2 };
        let more = (decisions / self.agents).checked_sub(first);
        more.map_or(0, |more| {
            self.agents as usize * (1 + (PLANNED_SHARE * more as f64 / lengths.mean) as usize)
        })
    }

    /// Whether a run that will not afford a round after training must start its last round now.
    /// Each agent may have an episode to finish, and then one to play.
    pub fn is_last_call(&self, lengths: Lengths, can_restart: bool, step_limit: u64) -> bool {
        let needed = 2 * self.agents * lengths.longest;
        let at_the_end = Self { steps: step_limit, ..*self };
        (self.steps..=self.steps + needed).contains(&step_limit)
            && needed <= step_limit / 2
            && at_the_end.after_training(at_the_end.left(), lengths, can_restart) == 0
    }

    /// What to expect of episodes, when none has ended in training.
    pub fn guess_lengths(&self) -> Lengths {
        let stretch = self.left() / STRETCHES.max(2 * self.agents);
        Lengths::all(match self.episode_limit {
            0 => stretch.clamp(*STRETCH_LENGTHS.start(), *STRETCH_LENGTHS.end()),
            limit => limit,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_leave_enough_for_every_agent_to_play_one_episode_at_the_end() {
        let budget = Budget { steps: 100_000, spent: 0, agents: 16, episode_limit: 500 };
        assert_eq!(budget.round(Lengths::all(99), 100_000), 20);
        assert_eq!(budget.round(Lengths::all(99), 0), 50);
        assert_eq!(budget.after_training(8000, Lengths::all(500), true), 16);
        assert_eq!(budget.after_training(8000, Lengths::all(500), false), 0);
        assert_eq!(budget.after_training(8000, Lengths::all(100), true), 64);
    }
}
