//! How often each pairing is to be played.

use super::matchmaking::{Contest, Player, Role, Schedule};
use super::{League, ladder};

/// Of the matches during training.
const RATING_SHARE: f64 = 0.12;
/// Of those after it: the matches that test what the ratings claim.
const CHECKING_SHARE: f64 = 0.15;
/// Even a rival that the learner always beats comes up now and then, so that it is not forgotten.
const LEAST_PRIORITY: f64 = 0.01;
/// A given opponent plays in a way that no snapshot does.
const GIVEN_PRIORITY: f64 = 4.0;
/// A result that seems certain is still played now and then. A snapshot tends to beat those just
/// before it, whatever its strength, so neighbours alone would take a circle for a climb.
const LEAST_OPENNESS: f64 = 0.08;
/// After training, a match counts this much more for each player that may end up on the ladder.
const CONTENDER_PRIORITY: f64 = 4.0;

type Weighted = Vec<(Player, Player, f64)>;

impl League {
    /// For training. `pool_share` is the setting of that name.
    pub fn training_schedule(&self, pool_share: f64) -> Schedule {
        let of_contest = |contest: &Contest| {
            let rivals = self.snapshots().chain(self.given_for(&contest.rival_role));
            let with_pool = rivals.map(|rival| {
                let form =
                    self.form.get(&(contest.rival_role.clone(), rival.clone())).unwrap_or(&0.5);
                let factor = if matches!(rival, Player::Past(_)) { 1.0 } else { GIVEN_PRIORITY };
                (Player::Learner, rival, factor * ((1.0 - form).powi(2) + LEAST_PRIORITY))
            });
            let training = 1.0 - RATING_SHARE;
            let mut all = scaled(with_pool.collect(), training * pool_share);
            all.push((Player::Learner, Player::Learner, training * (1.0 - pool_share)));
            all.extend(scaled(self.rating_pairings(contest, false), RATING_SHARE));
            (contest.clone(), all)
        };
        self.contests.iter().map(of_contest).collect()
    }

    /// For the round after training.
    pub fn final_schedule(&self) -> Schedule {
        let of_contest = |contest: &Contest| {
            let mut all = scaled(self.rating_pairings(contest, true), 1.0 - CHECKING_SHARE);
            all.extend(scaled(self.checking_pairings(contest), CHECKING_SHARE));
            (contest.clone(), all)
        };
        self.contests.iter().map(of_contest).collect()
    }

    /// A match tells most if its result is open, and its players' ratings are unsure.
    fn rating_pairings(&self, contest: &Contest, is_final: bool) -> Weighted {
        let with_doubts = |role| {
            let contenders = if is_final { self.contenders(role) } else { Vec::new() };
            let entrant = move |(at, player)| {
                let rating = self.rating(role, &player);
                let priority = if contenders.contains(&at) { CONTENDER_PRIORITY } else { 1.0 };
                // A player that has won or lost all its matches stays unsure, however many they are.
                let doubt = priority / (1.0 + rating.matches as f64);
                (player, rating, doubt)
            };
            Vec::from_iter(self.snapshots().enumerate().map(entrant))
        };
        let (mut all, rivals) = (Weighted::new(), with_doubts(&contest.rival_role));
        for (player, own, own_doubt) in with_doubts(&contest.role) {
            let is_other = |rival: &Player| *rival != player || contest.role != contest.rival_role;
            for (rival, other, other_doubt) in rivals.iter().filter(|(rival, ..)| is_other(rival)) {
                let chance = own.chance_against(*other);
                let openness = LEAST_OPENNESS + chance * (1.0 - chance);
                all.push((
                    player.clone(),
                    rival.clone(),
                    (own_doubt + other_doubt).powi(2) * openness,
                ));
            }
        }
        all
    }

    /// The rungs meet the oldest snapshot, and the best meets the given opponents too.
    fn checking_pairings(&self, contest: &Contest) -> Weighted {
        let players: Vec<_> = self.snapshots().collect();
        let Some(best) = ladder::best(&self.history(&contest.role)) else { return Vec::new() };
        let rungs = self.rungs(contest).map_or(vec![best], Vec::from);
        let with_oldest =
            rungs.into_iter().filter(|&at| at > 0).map(|at| (at, players[0].clone(), 1.0));
        let with_given =
            self.given_for(&contest.rival_role).map(|rival| (best, rival, GIVEN_PRIORITY));
        with_oldest
            .chain(with_given)
            .map(|(at, rival, weight)| (players[at].clone(), rival, weight))
            .collect()
    }

    /// The snapshots that may be the best, and those on the ladder.
    fn contenders(&self, role: &Role) -> Vec<usize> {
        let history = self.history(role);
        let Some(best) = ladder::best(&history) else { return Vec::new() };
        let rungs = self.contests.iter().find(|it| it.role == *role).and_then(|it| self.rungs(it));
        let near_best = (0..history.len()).filter(|&at| history[best].lead_over(history[at]) < 1.0);
        near_best.chain(rungs.into_iter().flatten()).collect()
    }
}

fn scaled(mut pairings: Weighted, total: f64) -> Weighted {
    let sum: f64 = pairings.iter().map(|(.., weight)| weight).sum();
    pairings.iter_mut().for_each(|(.., weight)| *weight *= total / sum.max(f64::MIN_POSITIVE));
    pairings
}
