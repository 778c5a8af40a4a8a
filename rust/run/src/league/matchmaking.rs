//! Draws who plays each match. The run and each of its workers have a matchmaker of their own.

use knack_infer::policy::Policy;
use knack_infer::random::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A match that teaches nobody is cut here, if its agents have no limit of their own.
const LONGEST_RATING_MATCH: u64 = 3000;

/// The behaviours of a team, sorted. Teams with the same role can swap their players.
pub type Role = Vec<String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Player {
    Learner,
    /// A snapshot, by the run's steps.
    Past(u64),
    /// A policy that a team gives, by its name.
    Frozen(String),
    /// The agents' `_manual_action`.
    Script,
}

/// Who may meet whom: one team, and the next in its match.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Contest {
    pub role: Role,
    pub rival_role: Role,
    /// The number of teams that it is up against.
    pub rivals: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pairing {
    pub contest: Contest,
    pub player: Player,
    /// It plays all other teams that it can.
    pub rival: Player,
}

/// For each contest: a player, its rival, and how often the two are to meet.
pub type Schedule = BTreeMap<Contest, Vec<(Player, Player, f64)>>;

/// A finished match: 1 if the pairing's first player has won, -1 if it has lost, and otherwise 0.
pub type MatchResult = (Pairing, i8);

/// A team of a match, as the matchmaker must know it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Empty if none of its agents learns.
    pub role: Role,
    pub has_script: bool,
}

/// Who makes an agent's decision in place of its learner.
pub enum StandIn {
    Policy(Arc<Policy>),
    Script,
    /// Nobody: the match has gone on for too long.
    Cut,
}

struct Lineup {
    pairing: Pairing,
    /// The team that the pairing's first player has.
    side: usize,
    /// For each team. A policy may leave the pool while it plays.
    players: Vec<(Player, Vec<Arc<Policy>>)>,
}

pub struct Matchmaker {
    pub schedule: Schedule,
    /// For each player but the learner and the script: a policy for each behaviour that it plays.
    pub policies: BTreeMap<Player, Vec<Arc<Policy>>>,
    /// By match.
    lineups: BTreeMap<u64, Lineup>,
    rng: Rng,
}

/// That of the team with the index `side`, if it and another team learn.
pub fn contest_of(entries: &[Entry], side: usize) -> Option<Contest> {
    let following = (1..entries.len()).map(|ahead| &entries[(side + ahead) % entries.len()]);
    let rival = following.into_iter().find(|entry| !entry.role.is_empty())?;
    let (role, rival_role) = (entries[side].role.clone(), rival.role.clone());
    (!role.is_empty()).then_some(Contest { role, rival_role, rivals: entries.len() - 1 })
}

impl Matchmaker {
    pub fn new(rng: Rng) -> Self {
        Self { schedule: Schedule::new(), policies: BTreeMap::new(), lineups: BTreeMap::new(), rng }
    }

    /// With no pairing for these teams, their learners play.
    pub fn begin(&mut self, id: u64, entries: &[Entry]) {
        let Some((side, pairing)) = self.draw(entries) else { return };
        let newest = self.policies.keys().filter(|it| matches!(it, Player::Past(_))).max();
        let player_of = |(at, entry): (usize, &Entry)| {
            let can_play = match pairing.rival {
                Player::Learner | Player::Past(_) => true,
                Player::Frozen(_) => entry.role == pairing.contest.rival_role,
                Player::Script => entry.has_script,
            };
            let player = match newest {
                _ if at == side => &pairing.player,
                Some(newest) if !can_play => newest,
                _ => &pairing.rival,
            };
            // The newest snapshot plays the behaviours that a frozen policy does not.
            let policies =
                [Some(player), newest].into_iter().filter_map(|it| self.policies.get(it?));
            (player.clone(), policies.flatten().cloned().collect())
        };
        let players = entries.iter().enumerate().map(player_of).collect();
        self.lineups.insert(id, Lineup { pairing, side, players });
    }

    /// With the team of its first player.
    fn draw(&mut self, entries: &[Entry]) -> Option<(usize, Pairing)> {
        let contests =
            (0..entries.len()).filter_map(|side| Some((side, contest_of(entries, side)?)));
        let (side, contest) = contests.choose(&mut self.rng)?;
        let mut others = entries.iter().enumerate().filter(|(at, _)| *at != side);
        let has_script = others.any(|(_, it)| it.has_script && it.role == contest.rival_role);
        let weight = |(_, rival, weight): &(Player, Player, f64)| {
            if has_script || *rival != Player::Script { *weight } else { 0.0 }
        };
        let drawn = self.schedule.get(&contest)?.choose_weighted(&mut self.rng, weight);
        let (player, rival, _) = drawn.ok()?.clone();
        Some((side, Pairing { contest, player, rival }))
    }

    /// For an agent of the team `side`. `None` if its learner plays. The last argument is the number of
    /// its decisions so far, or 0 if its episodes have a limit.
    pub fn stand_in(
        &self,
        (id, side): (u64, usize),
        behavior: impl Fn(&str) -> bool,
        length_without_limit: u64,
    ) -> Option<StandIn> {
        let lineup = self.lineups.get(&id)?;
        match lineup.players.get(side)? {
            (Player::Learner, _) => None,
            _ if lineup.pairing.player != Player::Learner
                && length_without_limit >= LONGEST_RATING_MATCH =>
            {
                Some(StandIn::Cut)
            }
            (Player::Script, _) => Some(StandIn::Script),
            (_, policies) => {
                policies.iter().find(|it| behavior(&it.behavior.name)).cloned().map(StandIn::Policy)
            }
        }
    }

    /// `result_for` gives 1, 0 or -1 for a team.
    pub fn end(&mut self, id: u64, result_for: impl Fn(usize) -> i8) -> Option<MatchResult> {
        self.lineups.remove(&id).map(|lineup| (lineup.pairing, result_for(lineup.side)))
    }

    /// The matches under way no longer count.
    pub fn forget_matches(&mut self) {
        self.lineups.clear();
    }
}
