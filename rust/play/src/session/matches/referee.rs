//! The rules of one match: who is out, what each is paid, and who has won.

use super::sides::Side;
use crate::agent::{Agent, EpisodeEnd, Seat};
use crate::diagnostics;
use crate::team::{Call, TeamConfig};
use godot::prelude::*;
use knack_data::rollout::Outcome;
use std::rc::Rc;

const WIN_CHANNEL: &str = "match";

/// How a match ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// By the side with this index.
    Won(usize),
    Drawn,
    /// It was broken off, or no agent made a decision in it.
    Void,
}

pub(super) struct Member {
    pub agent: Rc<Agent>,
    /// Its closed episode, which is held back until the match is over, and the tick of that.
    pub end: Option<(EpisodeEnd, u64)>,
    /// Whether it still played when the match was decided.
    was_standing: bool,
}

pub(super) struct Team {
    pub side: Side,
    config: TeamConfig,
    /// What its script had said when the match was decided. A later call comes too late.
    call: Option<Call>,
    pub members: Vec<Member>,
}

pub(super) struct Match {
    pub id: u64,
    pub parent: InstanceId,
    pub teams: Vec<Team>,
    /// The tick in which it was decided. The episodes that were still open then close after that.
    decided_at: Option<u64>,
}

impl Member {
    fn plays_on(&self) -> bool {
        self.end.is_none()
    }

    /// One that has left the tree is out, though its episode reads as cut short.
    fn was_cut_short(&self) -> bool {
        self.end.as_ref().is_some_and(|(end, _)| end.episode.truncated) && !self.agent.is_gone()
    }

    /// `amounts` are for one that plays on, and for one that was out before `now`.
    fn pay(&mut self, amounts: [f64; 2], channel: &GString, now: u64) {
        match &mut self.end {
            Some((end, at)) => end.add_late_reward(
                amounts[usize::from(*at < now)],
                channel,
                now.saturating_sub(*at),
            ),
            None => drop(self.agent.attempt(|it| it.pay_alone(amounts[0], 0.0, channel.clone()))),
        }
    }
}

impl Team {
    fn ends(&self) -> impl Iterator<Item = &EpisodeEnd> {
        self.members.iter().filter_map(|member| Some(&member.end.as_ref()?.0))
    }

    fn claims_win(&self) -> bool {
        self.call == Some(Call::Win) || self.ends().any(|end| end.episode.success)
    }

    fn is_standing(&self) -> bool {
        self.members.iter().any(|it| it.plays_on() || it.was_standing || it.was_cut_short())
    }

    fn mean_return(&self) -> f64 {
        self.ends().map(|end| end.episode.total_reward()).sum::<f64>() / self.members.len() as f64
    }
}

impl Match {
    pub fn new(id: u64, parent: InstanceId, sides: Vec<(Side, TeamConfig)>) -> Self {
        let team = |(side, config): (Side, TeamConfig)| {
            side.state.call.set(None);
            side.state.account.sharing.set(config.shared_reward);
            side.state.account.unpaid.take();
            Team { side, config, call: None, members: Vec::new() }
        };
        Self { id, parent, teams: sides.into_iter().map(team).collect(), decided_at: None }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.teams.iter().flat_map(|team| &team.members)
    }

    fn members_mut(&mut self) -> impl Iterator<Item = &mut Member> {
        self.teams.iter_mut().flat_map(|team| &mut team.members)
    }

    /// Seats those of the `sides`' agents that take part and have no seat, unless it is decided.
    pub fn admit(&mut self, sides: &[Side]) {
        if self.decided_at.is_some() {
            return;
        }
        let behaviors_of =
            |side: &Side| Vec::from_iter(side.agents.iter().map(|it| it.config().behavior));
        let behaviors: Vec<_> = sides.iter().map(behaviors_of).collect();
        for (at, (side, own)) in sides.iter().zip(&behaviors).enumerate() {
            let Some(index) = self.teams.iter().position(|it| it.side.node == side.node) else {
                continue;
            };
            let is_new = |agent: &Agent| agent.seat().is_none() && agent.is_switched_on();
            for (agent, behavior) in side.agents.iter().zip(own).filter(|(it, _)| is_new(it)) {
                let count = |teams: &[Vec<GString>]| {
                    teams.iter().filter(|it| it.contains(behavior)).count()
                };
                let captain = side.agents.iter().zip(own).find(|(_, it)| *it == behavior);
                agent.set_seat(Some(Seat {
                    match_id: self.id,
                    side: index,
                    captain: captain.map_or(agent.id, |(it, _)| it.id),
                    rank: (count(&behaviors[..at]), count(&behaviors)),
                    account: side.state.account.clone(),
                }));
                let members = &mut self.teams[index].members;
                members.push(Member { agent: agent.clone(), end: None, was_standing: false });
                side.state.account.members.set(members.len());
            }
        }
    }

    pub fn hold(&mut self, agent: u64, end: EpisodeEnd, now: u64) {
        if let Some(member) = self.members_mut().find(|it| it.agent.id == agent && it.plays_on()) {
            member.end = Some((end, now));
        }
    }

    /// Hands out what each team has earned since the last call.
    pub fn pay_out(&mut self, now: u64) {
        for team in &mut self.teams {
            for (channel, amounts) in team.side.state.account.unpaid.take() {
                team.members.iter_mut().for_each(|member| member.pay(amounts, &channel, now));
            }
        }
    }

    /// If the match has just been decided, gives the agents that still play, and how their episodes end.
    pub fn decide(&mut self, now: u64) -> Option<(Vec<Rc<Agent>>, Outcome)> {
        if self.decided_at.is_some() {
            return None;
        }
        self.teams.iter_mut().for_each(|team| team.call = team.side.state.call.get());
        let is_called = self.teams.iter().any(|team| team.claims_win() || team.call.is_some());
        let standing = self.teams.iter().filter(|team| team.is_standing()).count();
        let is_over = is_called || standing < self.teams.len().min(2);
        if !(is_over || self.members().any(Member::was_cut_short)) {
            return None;
        }
        self.decided_at = Some(now);
        let mut playing = Vec::new();
        // One whose episode only waits for physics has ended by itself.
        for member in self.members_mut().filter(|it| it.plays_on()) {
            member.was_standing = member.agent.is_running() || !member.agent.is_earning();
            playing.push(member.agent.clone());
        }
        Some((playing, if is_over { Outcome::Ended } else { Outcome::Truncated }))
    }

    pub fn is_over(&self) -> bool {
        self.decided_at.is_some()
            && !self.members().any(|it| it.plays_on() && it.agent.is_earning())
    }

    /// Call once it is over. Makes the held episodes say who has won, and pays for that.
    pub fn conclude(&mut self, now: u64) -> Verdict {
        let (verdict, decided_at) = (self.verdict(), self.decided_at.unwrap_or(now));
        let has_rivals = self.teams.len() > 1;
        for (index, Team { side, config, members, .. }) in self.teams.iter_mut().enumerate() {
            let result = config.win_reward * f64::from(verdict.result_for(index));
            let own_loss = if has_rivals { -config.win_reward } else { 0.0 };
            let when_out = config.shared_reward * result;
            for member in members {
                let Some((end, at)) = &mut member.end else { continue };
                let was_out = *at < decided_at;
                end.episode.success = verdict == Verdict::Won(index);
                if was_out || matches!(verdict, Verdict::Won(_)) {
                    end.make_final();
                }
                if was_out {
                    end.add_late_reward(
                        (1.0 - config.shared_reward) * own_loss,
                        &WIN_CHANNEL.into(),
                        0,
                    );
                }
                member.pay([result, when_out], &WIN_CHANNEL.into(), decided_at);
            }
            side.state.account.members.set(0);
        }
        verdict
    }

    fn verdict(&self) -> Verdict {
        let ends = || self.teams.iter().flat_map(Team::ends);
        let is_played = self.decided_at.is_some() && ends().any(|end| end.episode.length > 0);
        if !is_played {
            return Verdict::Void;
        }
        let those = |is_one: &dyn Fn(&Team) -> bool| {
            Vec::from_iter((0..self.teams.len()).filter(|&at| is_one(&self.teams[at])))
        };
        let is_drawn = self.teams.iter().any(|it| it.call == Some(Call::Draw));
        match (&those(&Team::claims_win)[..], &those(&Team::is_standing)[..]) {
            (&[winner], _) => return Verdict::Won(winner),
            (&[first, second, ..], _) => {
                let [first, second] = [first, second].map(|at| &self.teams[at].side);
                diagnostics::warn(
                    Some(&first.path),
                    format!(
                        "the teams {:?} and {:?} both claim a win in one match, so it counts as a draw. Only the winners may call win() or end_episode(true), or pass their verifier",
                        first.name, second.name
                    ),
                );
                return Verdict::Drawn;
            }
            _ if is_drawn || self.teams.len() == 1 => return Verdict::Drawn,
            (_, &[last]) => return Verdict::Won(last),
            _ => {}
        }
        // Most games of Godot RL Agents have no other way to say who has won.
        let by_return = self.teams.iter().any(|team| team.config.wins_by_return)
            || self.members().all(|member| member.agent.is_adopted());
        let most = self.teams.iter().map(Team::mean_return).fold(f64::MIN, f64::max);
        match those(&|team| team.mean_return() == most)[..] {
            [winner] if by_return => Verdict::Won(winner),
            _ => Verdict::Drawn,
        }
    }
}

impl Verdict {
    /// 1 for the winner, -1 for the others, and 0 if there is none.
    pub fn result_for(self, side: usize) -> i8 {
        match self {
            Self::Won(winner) if winner == side => 1,
            Self::Won(_) => -1,
            Self::Drawn | Self::Void => 0,
        }
    }
}
