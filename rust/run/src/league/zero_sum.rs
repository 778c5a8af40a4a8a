//! Notices a game in which one agent's gain is another's loss, though the scene names no teams.

use knack_infer::episode::Episode;

const FEWEST_TICKS: u32 = 40;
const LEAST_SHARE: f64 = 0.9;
/// Of the largest amount. Small rewards for other things may come with the result.
const SLACK: f64 = 0.1;
pub const HINT: &str = "This looks like a game of rivals: whenever one agent wins, another loses. Its return and its success then say nothing of its skill, and the best policy is chosen by luck. Add a KnackTeam for each side.";

#[derive(Default)]
pub struct ZeroSumHint {
    /// For each episode that has ended in this tick: its last reward, its return and its success.
    ended: Vec<[f64; 3]>,
    /// For each of the three: the ticks in which it told of a result, and those in which it cancelled out.
    ticks: [(u32, u32); 3],
}

impl ZeroSumHint {
    pub fn note_end(&mut self, episode: &Episode, last_reward: f64) {
        self.ended.push([last_reward, episode.total_reward(), f64::from(episode.success)]);
    }

    /// Call between two ticks.
    pub fn close_tick(&mut self) {
        for (kind, (told, cancelled)) in self.ticks.iter_mut().enumerate() {
            let values = || self.ended.iter().map(|end| end[kind]);
            let (largest, sum) =
                (values().map(f64::abs).fold(0.0, f64::max), values().sum::<f64>());
            let even = if kind == 2 { self.ended.len() as f64 / 2.0 } else { 0.0 };
            *told = told.saturating_add(u32::from(largest > 0.0));
            *cancelled = cancelled
                .saturating_add(u32::from(largest > 0.0 && (sum - even).abs() < SLACK * largest));
        }
        self.ended.clear();
    }

    pub fn applies(&self) -> bool {
        let holds = |&(told, cancelled): &(u32, u32)| {
            told >= FEWEST_TICKS && f64::from(cancelled) >= LEAST_SHARE * f64::from(told)
        };
        self.ticks.iter().any(holds)
    }
}
