//! Chooses which episodes an evaluation counts.
//!
//! Counting the first to finish would favour short episodes. So each agent gets a share, and an
//! episode is counted or not when it starts.

mod lengths;
mod rows;
mod sample;

pub use lengths::Lengths;
pub use rows::{EpisodeRow, to_csv};
pub use sample::EpisodeSample;

use knack_infer::episode::{Episode, Score};
use std::collections::{BTreeMap, HashMap};

/// The episodes that each agent has yet to start.
pub struct EpisodeShares {
    /// Episodes that are in no agent's share: all at first, later those of agents that left.
    unassigned: usize,
    shares: HashMap<u64, usize>,
}

impl EpisodeShares {
    pub fn new(episodes: usize) -> Self {
        Self { unassigned: episodes, shares: HashMap::new() }
    }

    /// Divides the unassigned episodes among `agents`.
    pub fn share_out(&mut self, agents: &[u64]) {
        for (index, &agent) in agents.iter().enumerate() {
            let share = self.unassigned.div_ceil(agents.len() - index);
            self.unassigned -= share;
            *self.shares.entry(agent).or_default() += share;
        }
    }

    /// Whether the episode that `agent` now starts is to be counted.
    pub fn claim(&mut self, agent: u64) -> bool {
        let left = self.shares.get_mut(&agent).filter(|share| **share > 0);
        let left = left.unwrap_or(&mut self.unassigned);
        left.checked_sub(1).map(|rest| *left = rest).is_some()
    }

    /// Passes the rest of an agent's share on to whoever starts an episode without one.
    pub fn remove_agent(&mut self, agent: u64) {
        self.unassigned += self.shares.remove(&agent).unwrap_or(0);
    }

    pub fn remove_all(&mut self) {
        self.unassigned += self.shares.drain().map(|(_, share)| share).sum::<usize>();
    }

    /// An episode that was claimed does not count after all.
    pub fn give_back(&mut self) {
        self.unassigned += 1;
    }
}

pub struct Tally {
    wanted: usize,
    pub shares: EpisodeShares,
    finished: BTreeMap<String, Vec<Episode>>,
}

impl Tally {
    pub fn new(episodes: usize) -> Self {
        Self { wanted: episodes, shares: EpisodeShares::new(episodes), finished: BTreeMap::new() }
    }

    pub fn finish(&mut self, behavior: &str, episode: Episode) {
        self.finished.entry(behavior.to_owned()).or_default().push(episode);
    }

    /// Finished and wanted episodes.
    pub fn progress(&self) -> (usize, usize) {
        (self.finished.values().map(Vec::len).sum(), self.wanted)
    }

    pub fn is_complete(&self) -> bool {
        self.progress().0 >= self.wanted
    }

    pub fn score(&self) -> Option<Score> {
        Score::of(self.finished.values().flatten())
    }

    pub fn scores_by_behavior(&self) -> BTreeMap<&str, Score> {
        let by_behavior = self.finished.iter();
        by_behavior.filter_map(|(name, all)| Some((name.as_str(), Score::of(all)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quick_agent_cannot_take_a_slow_ones_share_until_that_one_leaves() {
        let mut shares = EpisodeShares::new(5);
        shares.share_out(&[1, 2]);
        assert_eq!((0..10).filter(|_| shares.claim(1)).count(), 3);
        assert!(shares.claim(2));
        shares.remove_agent(2);
        assert_eq!((0..10).filter(|_| shares.claim(3)).count(), 1);
    }
}
