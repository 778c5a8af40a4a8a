//! Between the session's matches and a matchmaker, for a run and for its workers.

use knack_play::agent::{Agent, AgentConfig, Assignment};
use knack_play::session::{Intervention, Side, Verdict};
use knack_run::league::matchmaking::{Entry, MatchResult, Matchmaker, StandIn};
use std::collections::BTreeSet;

/// `learns` says whether an agent with these properties does.
pub fn entries(sides: &[Side], learns: impl Fn(&AgentConfig) -> bool) -> Vec<Entry> {
    let entry = |side: &Side| {
        let configs = side.agents.iter().map(|agent| agent.config()).filter(&learns);
        let role = BTreeSet::from_iter(configs.map(|config| config.behavior.to_string()));
        let has_script = side.config().is_some_and(|config| config.has_scripted_player);
        Entry { role: role.into_iter().collect(), has_script }
    };
    sides.iter().map(entry).collect()
}

/// `None` if the agent's learner is to decide.
pub fn stand_in(
    matchmaker: &Matchmaker,
    agent: &Agent,
    assignment: &Assignment,
) -> Option<Intervention> {
    let seat = agent.seat().filter(|_| assignment.learner.is_some())?;
    let length = if assignment.max_episode_steps == 0 { agent.view(|it| it.length) } else { 0 };
    let is_own = |behavior: &str| assignment.config.behavior == behavior;
    Some(match matchmaker.stand_in((seat.match_id, seat.side), is_own, length)? {
        StandIn::Policy(policy) => Intervention::Play(policy),
        StandIn::Script => Intervention::PlayByHand,
        StandIn::Cut => Intervention::Restart,
    })
}

pub fn end(matchmaker: &mut Matchmaker, id: u64, verdict: Verdict) -> Option<MatchResult> {
    matchmaker.end(id, |side| verdict.result_for(side)).filter(|_| verdict != Verdict::Void)
}
