//! One evaluation under way: which policies play, and which episodes count for each.

use super::budget::Lengths;
use knack_core::episode::Episode;
use knack_core::evaluation::Shares;
use knack_core::policy::Policy;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// Try the latest policy, to choose its noise and the best policy.
    Choose,
    /// See whether it meets the run's targets.
    Confirm,
    /// Give the chosen policy its figure.
    Score,
}

pub struct Entrant {
    /// With the noise that it is tried at.
    pub policy: Arc<Policy>,
    /// Whether it is the best policy of an earlier sitting, whose score may be out of date.
    pub is_replayed: bool,
    pub episodes: Vec<Episode>,
    /// The indices of those that the evaluation cut short.
    pub cut: Vec<usize>,
    dealt: usize,
}

impl Entrant {
    pub fn new(policy: Arc<Policy>, is_replayed: bool) -> Self {
        Self { policy, is_replayed, episodes: Vec::new(), cut: Vec::new(), dealt: 0 }
    }
}

pub struct Round {
    pub purpose: Purpose,
    pub entrants: Vec<Entrant>,
    pub lengths: Lengths,
    /// The behaviour's decisions as it opened.
    pub opened_at: u64,
    pub shares: Shares,
    wanted: usize,
    /// The entrant that each agent in a counted episode plays.
    playing: BTreeMap<u64, usize>,
}

impl Round {
    pub fn new(
        purpose: Purpose,
        entrants: Vec<Entrant>,
        (wanted, lengths): (usize, Lengths),
        agents: &[u64],
        opened_at: u64,
    ) -> Self {
        let mut shares = Shares::new(wanted);
        shares.share_out(agents);
        Self { purpose, entrants, lengths, opened_at, shares, wanted, playing: BTreeMap::new() }
    }

    /// The policy for the episode that `agent` now starts, if that is to count.
    pub fn claim(&mut self, agent: u64) -> Option<Arc<Policy>> {
        self.withdraw(agent);
        let (index, entrant) =
            self.entrants.iter_mut().enumerate().min_by_key(|(_, it)| it.dealt)?;
        self.shares.claim(agent).then(|| {
            entrant.dealt += 1;
            self.playing.insert(agent, index);
            entrant.policy.clone()
        })
    }

    pub fn is_playing(&self, agent: u64) -> bool {
        self.playing.contains_key(&agent)
    }

    /// The agent's episode does not count after all.
    pub fn withdraw(&mut self, agent: u64) {
        if let Some(index) = self.playing.remove(&agent) {
            self.entrants[index].dealt -= 1;
            self.shares.give_back();
        }
    }

    pub fn finish(&mut self, agent: u64, episode: Episode, was_cut: bool) {
        if let Some(index) = self.playing.remove(&agent) {
            let entrant = &mut self.entrants[index];
            entrant.cut.extend(was_cut.then_some(entrant.episodes.len()));
            entrant.episodes.push(episode);
        }
    }

    /// With `is_out_of_budget`, no more episodes start.
    pub fn is_over(&self, is_out_of_budget: bool) -> bool {
        let finished: usize = self.entrants.iter().map(|it| it.episodes.len()).sum();
        self.playing.is_empty() && (finished >= self.wanted || is_out_of_budget)
    }

    pub fn wanted(&self) -> usize {
        self.wanted
    }
}
