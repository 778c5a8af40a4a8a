//! Self-play: a pool of past selves, who plays whom, and the ratings that come of that.
//!
//! Most matches train. In those the rival is the learner itself, or a member of the pool, drawn the
//! more often the more the learner loses to it (Vinyals et al. 2019). The rest are played between
//! frozen policies, as they ship, and only they count for the ratings.

pub mod averaging;
pub mod ladder;
pub mod matchmaking;
pub mod ratings;
mod schedule;
mod store;
pub mod zero_sum;

use knack_infer::policy::Policy;
use matchmaking::{Contest, MatchResult, Pairing, Player, Role};
use ratings::{Evidence, Rating, Record};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Bounds the pool's memory and its files.
pub const POOL_SIZE: usize = 24;
/// The learner's score against a rival follows about its last this many matches.
const FORM_MATCHES: f64 = 30.0;

/// A player, in one role.
type Entrant = (Role, Player);

#[derive(Clone, Default)]
pub struct League {
    contests: BTreeSet<Contest>,
    /// By the run's steps: a policy for each behaviour that has a rival.
    pool: BTreeMap<u64, Vec<Arc<Policy>>>,
    /// The opponents that the scene gives. A script has no policy.
    given: BTreeMap<Entrant, Vec<Arc<Policy>>>,
    /// Whether the oldest snapshot has learned nothing.
    starts_untrained: bool,
    records: BTreeMap<Pairing, Record>,
    /// The learner's recent score against each rival.
    form: BTreeMap<Entrant, f64>,
    /// As last fitted.
    ratings: BTreeMap<Entrant, Rating>,
}

/// A policy of the pool, with its rating.
#[derive(Clone, Serialize)]
pub struct Rated {
    #[serde(skip)]
    pub policy: Arc<Policy>,
    /// Its behaviour's own.
    pub steps: u64,
    #[serde(flatten)]
    pub rating: Rating,
}

/// Where a behaviour stands in the league.
#[derive(Clone, Serialize)]
pub struct Standing {
    pub best: Rated,
    /// The newest snapshot that has played enough.
    pub latest: Option<Rated>,
    /// See [`ladder::RUNGS`].
    pub ladder: Option<[Rated; 3]>,
    pub starts_untrained: bool,
    /// The best policy's own matches. The given opponents go by name.
    pub against_oldest: Record,
    pub against_pool: Record,
    pub against_given: BTreeMap<String, Record>,
}

impl League {
    /// Says whether it is new.
    pub fn declare(&mut self, contest: Contest) -> bool {
        self.contests.insert(contest)
    }

    pub fn knows(&self, role: &Role, player: &Player) -> bool {
        self.given.contains_key(&(role.clone(), player.clone()))
    }

    pub fn add_opponent(&mut self, role: Role, player: Player, policies: Vec<Arc<Policy>>) {
        self.given.insert((role, player), policies);
    }

    /// Those that have a rival.
    pub fn behaviors(&self) -> BTreeSet<&str> {
        self.roles().into_iter().flatten().map(String::as_str).collect()
    }

    fn roles(&self) -> BTreeSet<&Role> {
        self.contests.iter().map(|contest| &contest.role).collect()
    }

    /// The steps of the newest snapshot.
    pub fn newest(&self) -> Option<u64> {
        self.pool.keys().next_back().copied()
    }

    pub fn policies(&self) -> BTreeMap<Player, Vec<Arc<Policy>>> {
        let mut all: BTreeMap<_, _> =
            self.pool.iter().map(|(&steps, it)| (Player::Past(steps), it.clone())).collect();
        for ((_, player), policies) in self.given.iter().filter(|(_, it)| !it.is_empty()) {
            all.entry(player.clone()).or_default().extend(policies.iter().cloned());
        }
        all
    }

    /// Past [`POOL_SIZE`], the snapshot that would be missed least makes room.
    pub fn add_snapshot(&mut self, steps: u64, policies: Vec<Arc<Policy>>, is_untrained: bool) {
        if self.pool.is_empty() {
            self.starts_untrained = is_untrained;
        }
        self.pool.insert(steps, policies);
        self.rate();
        while let Some(spare) = self.most_redundant().filter(|_| self.pool.len() > POOL_SIZE) {
            self.remove_snapshot(spare);
            self.rate();
        }
    }

    fn remove_snapshot(&mut self, steps: u64) {
        let gone = Player::Past(steps);
        self.pool.remove(&steps);
        self.records.retain(|pairing, _| pairing.player != gone && pairing.rival != gone);
        self.form.retain(|(_, player), _| *player != gone);
    }

    /// The one whose neighbours are nearest to each other, in age and in strength. So the pool spans
    /// the whole run, and keeps rungs for the ladder.
    fn most_redundant(&self) -> Option<u64> {
        let steps: Vec<_> = self.pool.keys().copied().collect();
        let histories: Vec<_> = self.roles().into_iter().map(|role| self.history(role)).collect();
        let best: Vec<_> = histories
            .iter()
            .flat_map(|it| [ladder::best(it), ladder::peak(it)])
            .flatten()
            .collect();
        let gap = |at: usize| {
            let of_ratings = histories.iter().map(|history| {
                let highest = history.iter().map(|it| it.elo).fold(100.0, f64::max);
                let step = |to: usize| (history[to].elo - history[to - 1].elo).abs();
                (step(at) + step(at + 1)) / highest
            });
            let of_steps = (steps[at + 1] - steps[at - 1]) as f64 / steps[steps.len() - 1] as f64;
            of_steps + of_ratings.fold(0.0, f64::max)
        };
        // The newest have not had their matches yet.
        let open = (1..steps.len().saturating_sub(3)).filter(|at| !best.contains(at));
        open.min_by(|&a, &b| gap(a).total_cmp(&gap(b))).map(|at| steps[at])
    }

    fn has(&self, role: &Role, player: &Player) -> bool {
        matches!(player, Player::Past(steps) if self.pool.contains_key(steps))
            || self.knows(role, player)
    }

    pub fn record(&mut self, (pairing, result): MatchResult) {
        let Pairing { contest, player, rival } = &pairing;
        if !self.has(&contest.rival_role, rival) {
            return;
        }
        if *player == Player::Learner {
            let form = self.form.entry((contest.rival_role.clone(), rival.clone())).or_insert(0.5);
            *form += (f64::from(result + 1) / 2.0 - *form) / FORM_MATCHES;
        } else if self.has(&contest.role, player) {
            self.records.entry(pairing).or_default().add(result);
        }
    }

    /// From the oldest on.
    fn snapshots(&self) -> impl Iterator<Item = Player> + Clone {
        self.pool.keys().map(|&steps| Player::Past(steps))
    }

    fn given_for(&self, role: &Role) -> impl Iterator<Item = Player> + Clone {
        self.given.keys().filter(move |(own, _)| own == role).map(|(_, player)| player.clone())
    }

    /// All matches of `player` in the contest's first role, against `rival`.
    fn head_to_head(&self, contest: &Contest, player: &Player, rival: &Player) -> Record {
        let record = |contest: Contest, player: &Player, rival: &Player| {
            let pairing = Pairing { contest, player: player.clone(), rival: rival.clone() };
            self.records.get(&pairing).copied().unwrap_or_default()
        };
        let Contest { role, rival_role, rivals } = contest.clone();
        let mirrored = Contest { role: rival_role, rival_role: role, rivals };
        let seen_by_rival = (rivals == 1).then(|| record(mirrored, rival, player).reversed());
        seen_by_rival.into_iter().chain([record(contest.clone(), player, rival)]).sum()
    }

    /// The snapshots for [`ladder::RUNGS`].
    fn rungs(&self, contest: &Contest) -> Option<[usize; 3]> {
        let oldest = self.snapshots().next().filter(|_| self.starts_untrained);
        let against = |oldest| {
            Vec::from_iter(self.snapshots().map(|it| self.head_to_head(contest, &it, &oldest)))
        };
        ladder::rungs(&self.history(&contest.role), oldest.map(against).as_deref())
    }

    /// Fits the snapshots' ratings to their results so far. A given opponent has no part in that, since
    /// it may change between two sittings.
    pub fn rate(&mut self) {
        let entrants = |role: &Role| Vec::from_iter(self.snapshots().map(|it| (role.clone(), it)));
        let all: Vec<_> = self.roles().into_iter().flat_map(entrants).collect();
        let index = |role: &Role, player: &Player| {
            all.iter().position(|it| (&it.0, &it.1) == (role, player))
        };
        let played =
            self.records.iter().filter_map(|(Pairing { contest, player, rival }, &record)| {
                let (first, second) =
                    (index(&contest.role, player)?, index(&contest.rival_role, rival)?);
                Some((first, second, Evidence::Played(record, contest.rivals)))
            });
        let is_successor = |&at: &usize| all[at].0 == all[at - 1].0;
        let successive =
            (1..all.len()).filter(is_successor).map(|at| (at - 1, at, Evidence::Successive));
        let evidence: Vec<_> = played.chain(successive).collect();
        let ratings = ratings::fit(all.len(), &evidence);
        self.ratings = all.into_iter().zip(ratings).collect();
    }

    /// Of the snapshots in one role, from the oldest on, which has 0.
    fn history(&self, role: &Role) -> Vec<Rating> {
        let rating = |&steps| self.rating(role, &Player::Past(steps));
        let oldest = self.pool.keys().next().map_or(0.0, |steps| rating(steps).elo);
        self.pool.keys().map(rating).map(|it| Rating { elo: it.elo - oldest, ..it }).collect()
    }

    fn rating(&self, role: &Role, player: &Player) -> Rating {
        self.ratings.get(&(role.clone(), player.clone())).copied().unwrap_or_default()
    }

    /// `None` if it has no rival, or no snapshot yet.
    pub fn standing(&self, behavior: &str) -> Option<Standing> {
        let contest =
            self.contests.iter().find(|it| it.role.iter().any(|name| name == behavior))?;
        let history = self.history(&contest.role);
        let rated = |at: usize| {
            let policies = self.pool.values().nth(at)?;
            let policy = policies.iter().find(|it| it.behavior.name == behavior)?.clone();
            Some(Rated { steps: policy.steps, policy, rating: history[at] })
        };
        let best = ladder::best(&history)?;
        let (own, oldest) = (self.snapshots().nth(best)?, self.snapshots().next()?);
        let against = |rival: Player| {
            let name = if let Player::Frozen(name) = &rival { name } else { "script" };
            (name.to_owned(), self.head_to_head(contest, &own, &rival))
        };
        Some(Standing {
            best: rated(best)?,
            latest: history
                .iter()
                .rposition(|it| it.matches >= ladder::FEWEST_MATCHES)
                .and_then(rated),
            ladder: self.rungs(contest).and_then(|[easy, medium, hard]| {
                Some([rated(easy)?, rated(medium)?, rated(hard)?])
            }),
            starts_untrained: self.starts_untrained,
            against_oldest: self.head_to_head(contest, &own, &oldest),
            against_pool: self.snapshots().map(|it| self.head_to_head(contest, &own, &it)).sum(),
            against_given: self.given_for(&contest.rival_role).map(against).collect(),
        })
    }
}
