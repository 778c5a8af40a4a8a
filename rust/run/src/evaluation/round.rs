//! One evaluation under way: which policies play, and which episodes count for each.

use knack_data::evaluation::EpisodeShares;
use knack_data::evaluation::Lengths;
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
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

pub struct Candidate {
    /// With the noise that it is tried at.
    pub policy: Arc<Policy>,
    /// Whether it is the best policy of an earlier sitting, whose score may be out of date.
    pub is_replayed: bool,
    pub episodes: Vec<Episode>,
    /// How many the evaluation cut short.
    pub cut: usize,
    /// Whether one outlasted all those of training, and earned nothing in the rest of its time.
    pub has_stalled: bool,
    assigned: usize,
}

impl Candidate {
    pub fn new(policy: Arc<Policy>, is_replayed: bool) -> Self {
        Self { policy, is_replayed, episodes: Vec::new(), cut: 0, has_stalled: false, assigned: 0 }
    }
}

pub struct EvaluationRound {
    pub purpose: Purpose,
    pub candidates: Vec<Candidate>,
    pub lengths: Lengths,
    /// The behaviour's decisions as it opened.
    pub opened_at: u64,
    pub shares: EpisodeShares,
    pub wanted: usize,
    /// For each agent in a counted episode: the candidate that it plays, and what it had earned when
    /// that episode was as long as the longest of training.
    playing: BTreeMap<u64, (usize, Option<f64>)>,
}

impl EvaluationRound {
    pub fn new(
        purpose: Purpose,
        candidates: Vec<Candidate>,
        (wanted, lengths): (usize, Lengths),
        agents: &[u64],
        opened_at: u64,
    ) -> Self {
        let mut shares = EpisodeShares::new(wanted);
        shares.share_out(agents);
        Self { purpose, candidates, lengths, opened_at, shares, wanted, playing: BTreeMap::new() }
    }

    /// The policy for the episode that `agent` now starts, if that is to count.
    pub fn claim(&mut self, agent: u64) -> Option<Arc<Policy>> {
        self.withdraw(agent);
        let (index, candidate) =
            self.candidates.iter_mut().enumerate().min_by_key(|(_, it)| it.assigned)?;
        self.shares.claim(agent).then(|| {
            candidate.assigned += 1;
            self.playing.insert(agent, (index, None));
            candidate.policy.clone()
        })
    }

    /// Takes how far the agent's episode has come, and says whether it counts.
    pub fn follow(&mut self, agent: u64, length: u64, earned: f64) -> bool {
        let Some((_, at_longest)) = self.playing.get_mut(&agent) else { return false };
        if length == self.lengths.longest {
            *at_longest = Some(earned);
        }
        true
    }

    /// The agent's episode does not count after all.
    pub fn withdraw(&mut self, agent: u64) {
        if let Some((index, _)) = self.playing.remove(&agent) {
            self.candidates[index].assigned -= 1;
            self.shares.give_back();
        }
    }

    pub fn finish(&mut self, agent: u64, episode: Episode, was_cut: bool) {
        if let Some((index, at_longest)) = self.playing.remove(&agent) {
            let candidate = &mut self.candidates[index];
            let is_overlong = episode.truncated && 2 * episode.length > 3 * self.lengths.longest;
            candidate.has_stalled |= is_overlong && at_longest >= Some(episode.total_reward());
            candidate.cut += usize::from(was_cut);
            candidate.episodes.push(episode);
        }
    }

    /// With `is_out_of_budget`, no more episodes start.
    pub fn is_over(&self, is_out_of_budget: bool) -> bool {
        let finished: usize = self.candidates.iter().map(|it| it.episodes.len()).sum();
        self.playing.is_empty() && (finished >= self.wanted || is_out_of_budget)
    }
}
