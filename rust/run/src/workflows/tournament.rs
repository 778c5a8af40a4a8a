//! A round robin: which matches are still to be played, and the table that they give.

use crate::league::ratings::{self, Evidence, Rating, Record};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// One player on one team, against another player on all the other teams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seating {
    pub player: usize,
    pub side: usize,
    pub rival: usize,
}

pub struct Tournament {
    players: Vec<String>,
    teams: Vec<String>,
    /// The matches that have not begun.
    open: BTreeMap<Seating, u32>,
    wanted: u64,
    records: BTreeMap<Seating, Record>,
}

impl Tournament {
    /// Each of the `pairs` plays `matches`, shared evenly among the ways in which it can be seated.
    /// `can_play` takes a player and a team.
    pub fn new(
        (players, teams): (Vec<String>, Vec<String>),
        pairs: impl Iterator<Item = (usize, usize)>,
        can_play: impl Fn(usize, usize) -> bool,
        matches: u32,
    ) -> Self {
        let mut open = BTreeMap::new();
        for (first, second) in pairs {
            // With two teams, the second's seatings are the first's over again.
            let orders =
                [(first, second), (second, first)].into_iter().take(teams.len().min(3) - 1);
            let all = orders.flat_map(|(player, rival)| {
                (0..teams.len()).map(move |side| Seating { player, side, rival })
            });
            let fits =
                |it: &Seating| (0..teams.len()).all(|side| can_play(it.player_of(side), side));
            let seatings: Vec<_> = all.filter(fits).collect();
            let count = seatings.len() as u32;
            open.extend(
                (0..count).zip(seatings).map(|(at, it)| (it, (matches + count - 1 - at) / count)),
            );
        }
        let wanted = open.values().map(|&count| u64::from(count)).sum();
        Self { players, teams, open, wanted, records: BTreeMap::new() }
    }

    pub fn has_match_for(&self, player: usize) -> bool {
        self.open.keys().any(|seating| [seating.player, seating.rival].contains(&player))
    }

    /// For a match that begins now. Whether a match counts is settled before its length is known.
    pub fn claim(&mut self) -> Option<Seating> {
        let (&seating, left) = self.open.iter_mut().max_by_key(|(_, left)| **left)?;
        *left = left.checked_sub(1)?;
        Some(seating)
    }

    /// `result` is 1, 0 or -1 for the seating's player, or `None` if the match must be played again.
    pub fn finish(&mut self, seating: Seating, result: Option<i8>) {
        match result {
            Some(result) => self.records.entry(seating).or_default().add(result),
            None => *self.open.entry(seating).or_default() += 1,
        }
    }

    /// The matches that are over, and how many are wanted.
    pub fn progress(&self) -> (u64, u64) {
        (self.records.values().map(|record| record.matches()).sum(), self.wanted)
    }

    /// By the team that `player` had, or with more than two, that it had alone.
    fn by_side(&self, player: usize, rival: usize) -> BTreeMap<usize, Record> {
        let seen = self.records.iter().filter_map(|(it, &record)| match (it.player, it.rival) {
            pair if pair == (player, rival) => Some((it.side, record)),
            pair if pair == (rival, player) && self.teams.len() == 2 => {
                Some((1 - it.side, record.reversed()))
            }
            _ => None,
        });
        seen.collect()
    }

    fn record(&self, player: usize, rival: usize) -> Record {
        self.by_side(player, rival).into_values().sum()
    }

    /// The weakest player has 0.
    fn ratings(&self) -> Vec<Rating> {
        let played = |(it, &record): (&Seating, _)| {
            (it.player, it.rival, Evidence::Played(record, self.teams.len() - 1))
        };
        let mut ratings =
            ratings::fit(self.players.len(), &Vec::from_iter(self.records.iter().map(played)));
        let lowest = ratings.iter().map(|it| it.elo).fold(f64::INFINITY, f64::min);
        ratings.iter_mut().for_each(|rating| rating.elo -= lowest);
        ratings
    }

    /// The players' indices with their ratings, the strongest first.
    fn ranking(&self) -> Vec<(usize, Rating)> {
        let mut ranking: Vec<_> = self.ratings().into_iter().enumerate().collect();
        ranking.sort_by(|a, b| b.1.elo.total_cmp(&a.1.elo));
        ranking
    }

    /// `by_team` adds a table for each team, as suits teams that are not alike.
    pub fn in_words(&self, by_team: bool) -> String {
        let ranking = self.ranking();
        let mut text = self.table("Player", &ranking, |player, rival| self.record(player, rival));
        for (side, team) in self.teams.iter().enumerate().filter(|_| by_team) {
            let record =
                |player, rival| self.by_side(player, rival).remove(&side).unwrap_or_default();
            text += &format!("\n{}", self.table(&format!("As {team}"), &ranking, record));
        }
        text + "Each share is the row's score against that player; a draw counts half. A lead of 200 in rating wins three matches in four."
    }

    fn table(
        &self,
        title: &str,
        ranking: &[(usize, Rating)],
        record: impl Fn(usize, usize) -> Record,
    ) -> String {
        let names = self.players.iter().map(String::as_str).chain([title]);
        let width = names.map(|name| name.chars().count()).max().unwrap_or(0);
        let mut text = format!("    {title:width$}  {:>10}", "Rating");
        text.extend((1..=ranking.len()).map(|place| format!("{:>6}", format!("v {place}"))));
        text += "   Won Drawn  Lost\n";
        for (place, &(player, rating)) in ranking.iter().enumerate() {
            let (name, rating) = (&self.players[player], rating.to_string());
            text += &format!("{:>2}  {name:width$}  {rating:>10}", place + 1);
            let records = || ranking.iter().map(|&(rival, _)| record(player, rival));
            let cell = |record: Record| {
                record.score().map_or("-".into(), |it| format!("{:.0}%", 100.0 * it))
            };
            text.extend(records().map(|record| format!("{:>6}", cell(record))));
            let Record { wins, draws, losses } = records().sum();
            text += &format!("{wins:>6}{draws:>6}{losses:>6}\n");
        }
        text
    }

    pub fn to_json(&self) -> Value {
        let describe = |record: Record| {
            let mut json = json!(record);
            json["score"] = record.score().into();
            json
        };
        let of_player = |(player, rating): (usize, Rating)| {
            let met =
                (0..self.players.len()).filter(|&rival| self.record(player, rival).matches() > 0);
            let against = met.map(|rival| {
                let mut json = describe(self.record(player, rival));
                let by_side = self.by_side(player, rival).into_iter();
                json["by_team"] =
                    by_side.map(|(side, it)| (self.teams[side].clone(), describe(it))).collect();
                (self.players[rival].clone(), json)
            });
            json!({
                "name": self.players[player],
                "rating": rating.elo,
                "rating_interval": rating.interval(),
                "against": against.collect::<Value>(),
            })
        };
        json!({"matches": self.progress().0, "players": Vec::from_iter(self.ranking().into_iter().map(of_player))})
    }
}

impl Seating {
    pub fn player_of(self, side: usize) -> usize {
        if side == self.side { self.player } else { self.rival }
    }
}
