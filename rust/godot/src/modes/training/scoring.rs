//! The episodes that agents play for a run's evaluator, in place of their learner.

use super::Training;
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
use knack_play::agent::{Agent, Assignment};
use knack_play::session::Intervention;
use std::sync::Arc;

pub(super) struct ScoredEpisode {
    pub learner: usize,
    policy: Arc<Policy>,
    has_decided: bool,
}

impl Training {
    /// `Some` if the episode that `agent` is about to start is an evaluator's.
    pub(super) fn claim_episode(&mut self, agent: &Agent) -> Option<ScoredEpisode> {
        let has_round = self.run.learners().iter().any(|learner| learner.evaluator.has_round());
        let is_playing = !self.is_paused || self.run.last_round().is_some();
        let config = (has_round && is_playing).then(|| agent.config())?;
        let learner = self.learner_of(&config)?;
        // A whole team plays the policy that its captain is given.
        let trains = self.trains(&config) && !self.followers.contains(&agent.id);
        let evaluator = &mut self.run.learners_mut()[learner].evaluator;
        // A game may keep control of an agent until its episode has begun.
        let policy =
            (trains || evaluator.has_agent(agent.id)).then(|| evaluator.claim(agent.id))??;
        Some(ScoredEpisode { learner, policy, has_decided: false })
    }

    pub(super) fn follow_captain(&mut self, captain: u64) -> Option<Intervention> {
        let ScoredEpisode { learner, policy, .. } = self.scored.get(&captain)?;
        self.run.learners_mut()[*learner].evaluator.note_decision(true);
        Some(Intervention::Play(policy.clone()))
    }

    /// Before each decision: goes on with the agent's scored episode, if it has one, or ends that.
    pub(super) fn follow_scored_episode(
        &mut self,
        agent: &Agent,
        assignment: &Assignment,
    ) -> Option<Intervention> {
        // Without a learner, the game has taken control for a while.
        let index = assignment.learner.as_ref()?.id.index;
        let is_paused = self.is_paused && self.is_running();
        let has_ended = self.run.last_round().is_some();
        let Some(scored) = self.scored.remove(&agent.id) else {
            self.run.learners_mut()[index].evaluator.note_decision(false);
            return None;
        };
        let (length, earned) =
            agent.view(|it| (it.length, it.channels.iter().map(|(_, sum)| sum).sum()));
        let learner = &mut self.run.learners_mut()[index];
        let is_own = scored.learner == index && !is_paused;
        if !is_paused && learner.evaluator.may_go_on(agent.id, length, earned) && is_own {
            learner.evaluator.note_decision(true);
            let policy = scored.policy.clone();
            self.scored.insert(agent.id, ScoredEpisode { has_decided: true, ..scored });
            return Some(Intervention::Play(policy));
        }
        if !(is_own && scored.has_decided) {
            self.run.learners_mut()[scored.learner].evaluator.withdraw(agent.id);
            return None;
        }
        learner.evaluator.finish(agent.id, agent.episode_so_far(), true);
        // Left where it got stuck, it would be of little use to the learner.
        let restarts = (agent.has_reset() && assignment.decision_period > 0)
            || (has_ended && learner.evaluator.restarts(agent.id, &learner.status));
        learner.evaluator.note_decision(false);
        restarts.then_some(Intervention::Restart)
    }

    pub(super) fn finish_scored_episode(&mut self, agent: u64, episode: &Episode) {
        let Some(scored) = self.scored.remove(&agent) else { return };
        let evaluator = &mut self.run.learners_mut()[scored.learner].evaluator;
        match scored.has_decided {
            true => evaluator.finish(agent, episode.clone(), false),
            false => evaluator.withdraw(agent),
        }
    }
}
