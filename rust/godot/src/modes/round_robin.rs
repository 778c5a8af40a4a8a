//! The teams of a scene are played by the players of a tournament, in turn.

use super::lineups;
use anyhow::{Result, bail, ensure};
use knack_data::audit::Script;
use knack_infer::policy::Policy;
use knack_infer::random::{Rng, generator};
use knack_play::agent::{Agent, AgentConfig, Assignment, Driver};
use knack_play::diagnostics;
use knack_play::session::{Intervention, Mode, Roster, Side, Verdict};
use knack_run::league::matchmaking::Role;
use knack_run::workflows::tournament::{Seating, Tournament};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub struct Entrant {
    pub name: String,
    pub kind: EntrantKind,
    /// Whether it is one of those that the others are measured against.
    pub is_yardstick: bool,
}

pub enum EntrantKind {
    /// By behaviour.
    Policies(BTreeMap<String, Arc<Policy>>),
    /// The agents' `_manual_action`.
    Script,
    Random,
}

pub struct RoundRobin {
    /// Present from the first match on.
    pub tournament: Option<Tournament>,
    pub decisions: u64,
    entrants: Vec<Entrant>,
    matches: u32,
    /// For agents with no `max_episode_steps`.
    episode_limit: u64,
    /// Of each team, as the first match had them.
    roles: Vec<Role>,
    /// By match. One that has no seating does not count, and is played at random.
    seatings: BTreeMap<u64, Seating>,
    /// The entrants and agents that are known to fit each other.
    checked: BTreeSet<(usize, u64)>,
    rng: Rng,
}

impl Entrant {
    fn can_play(&self, side: &Side, role: &Role) -> bool {
        let has_script =
            |agent: &Agent| agent.is_adopted() || agent.node.has_method("_manual_action");
        match &self.kind {
            EntrantKind::Policies(policies) => role.iter().all(|name| policies.contains_key(name)),
            EntrantKind::Script => {
                side.agents.iter().all(|it| has_script(it) || !it.config().follows_command())
            }
            EntrantKind::Random => true,
        }
    }

    /// One file needs no name in a scene with one behaviour.
    fn adopt_behavior(&mut self, behaviors: &BTreeSet<&String>) {
        if let EntrantKind::Policies(policies) = &mut self.kind
            && (policies.len(), behaviors.len()) == (1, 1)
        {
            *policies =
                behaviors.iter().map(|&it| it.clone()).zip(policies.values().cloned()).collect();
        }
    }
}

impl RoundRobin {
    pub fn new(entrants: Vec<Entrant>, matches: u32, episode_limit: u64, seed: u64) -> Self {
        let (tournament, decisions, roles, seatings, checked) = Default::default();
        let rng = generator(seed, "random player");
        Self {
            tournament,
            decisions,
            entrants,
            matches,
            episode_limit,
            roles,
            seatings,
            checked,
            rng,
        }
    }

    pub fn has_unlike_teams(&self) -> bool {
        self.roles.iter().any(|role| *role != self.roles[0])
    }

    fn draw_up(&mut self, sides: &[Side], roles: Vec<Role>) -> Result<Tournament> {
        ensure!(
            sides.len() > 1,
            "{} has no rival, so there is no tournament; use eval",
            sides[0].path
        );
        if let Some((side, _)) = sides.iter().zip(&roles).find(|(_, role)| role.is_empty()) {
            bail!(
                "{} has no agent whose control_mode is Auto; use eval to score against it",
                side.path
            );
        }
        let behaviors = roles.iter().flatten().collect();
        self.entrants.iter_mut().for_each(|entrant| entrant.adopt_behavior(&behaviors));
        let entrants = &self.entrants;
        let can_play =
            |entrant: usize, side: usize| entrants[entrant].can_play(&sides[side], &roles[side]);
        let has_yardstick = entrants.iter().any(|entrant| entrant.is_yardstick);
        let meet = |&(a, b): &(usize, usize)| {
            !has_yardstick || entrants[a].is_yardstick != entrants[b].is_yardstick
        };
        let pairs = (0..entrants.len()).flat_map(|b| (0..b).map(move |a| (a, b))).filter(meet);
        let names = (
            entrants.iter().map(|it| it.name.clone()).collect(),
            sides.iter().map(|it| it.name.clone()).collect(),
        );
        let tournament = Tournament::new(names, pairs, can_play, self.matches);
        if let Some(idle) = (0..entrants.len()).find(|&at| !tournament.has_match_for(at)) {
            let cause = match &entrants[idle].kind {
                _ if (0..sides.len()).any(|side| can_play(idle, side)) => {
                    "no other player can play its rivals".into()
                }
                EntrantKind::Policies(own) => format!(
                    "it has policies for {:?}, and the teams have the behaviors {roles:?}",
                    own.keys()
                ),
                _ => "no team's agents all have a _manual_action()".into(),
            };
            bail!("the player {} has no match: {cause}", entrants[idle].name);
        }
        self.roles = roles;
        Ok(tournament)
    }
}

impl Mode for RoundRobin {
    fn begin_match(&mut self, id: u64, sides: &[Side]) -> Result<()> {
        let entries = lineups::entries(sides, AgentConfig::follows_command);
        let roles: Vec<_> = entries.into_iter().map(|entry| entry.role).collect();
        if self.tournament.is_none() {
            self.tournament = Some(self.draw_up(sides, roles.clone())?);
        }
        // A member that the game brings back later may be missing.
        let is_within = |(now, first): (&Role, &Role)| now.iter().all(|it| first.contains(it));
        ensure!(
            roles.len() == self.roles.len() && roles.iter().zip(&self.roles).all(is_within),
            "{}: its match has other teams than the scene's first",
            sides[0].path
        );
        self.seatings
            .extend(self.tournament.as_mut().and_then(Tournament::claim).map(|it| (id, it)));
        Ok(())
    }

    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        if !assignment.config.follows_command() || !agent.is_on_team() {
            ensure!(
                self.tournament.is_some() || !assignment.config.follows_command(),
                "it is on no team, and a tournament needs two; add a KnackTeam for each side"
            );
            return assignment.take_own_policy(agent);
        }
        (assignment.driver, assignment.skill) = (Driver::Scripted, Some(1.0));
        if assignment.max_episode_steps == 0 {
            assignment.max_episode_steps = self.episode_limit;
        }
        Ok(())
    }

    fn intervene(&mut self, agent: &Agent, assignment: &Assignment) -> Option<Intervention> {
        let seat = agent.seat().filter(|_| assignment.driver == Driver::Scripted)?;
        let at = self.seatings.get(&seat.match_id)?.player_of(seat.side);
        self.decisions += 1;
        let policies = match &self.entrants[at].kind {
            EntrantKind::Policies(policies) => policies,
            EntrantKind::Script => return Some(Intervention::PlayByHand),
            EntrantKind::Random => return None,
        };
        let policy = policies.get(&assignment.config.behavior.to_string())?;
        if self.checked.insert((at, agent.id)) {
            let source = format!("the player {}", self.entrants[at].name);
            if let Err(error) = assignment.clone().take_policy(agent, policy.clone(), &source) {
                diagnostics::report_fault(Some(&agent.path), &error);
                self.checked.remove(&(at, agent.id));
                return None;
            }
        }
        Some(Intervention::Play(policy.clone()))
    }

    fn decide_by_script(&mut self, agent: &Agent, _: &Assignment) {
        agent.follow_script(&Script::Random, &mut self.rng);
    }

    fn end_match(&mut self, id: u64, verdict: Verdict) {
        if let Some((seating, tournament)) = self.seatings.remove(&id).zip(self.tournament.as_mut())
        {
            tournament.finish(
                seating,
                (verdict != Verdict::Void).then(|| verdict.result_for(seating.side)),
            );
        }
    }
}
