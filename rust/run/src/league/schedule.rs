//! How often each pairing is to be played.

use super::matchmaking::{Contest, Pairing, Player};
use super::{League, ladder};

/// Of the matches during training.
const RATING_SHARE: f64 = 0.12;
/// Even a rival that the learner always beats comes up now and then, so that it is not forgotten.
const LEAST_PRIORITY: f64 = 0.01;
/// A given opponent plays in a way that no snapshot does.
const GIVEN_PRIORITY: f64 = 4.0;
const MOST_RATING_PAIRINGS: usize = 64;
/// After training, a match counts this much more for each player that may end up on the ladder.
const CONTENDER_PRIORITY: f64 = 4.0;

type Weighted = Vec<(Pairing, f64)>;

impl League {
    /// For training. `pool_share` is the setting of that name.
    pub fn training_schedule(&self, pool_share: f64) -> Weighted {
        let of_contest = |contest: &Contest| {
            let pairing =
                |rival| Pairing { contest: contest.clone(), player: Player::Learner, rival };
            let with_pool = self.entrants(&contest.rival_role).map(|entrant| {
                let form = self.form.get(&entrant).copied().unwrap_or(0.5);
                let factor =
                    if matches!(entrant.1, Player::Past(_)) { 1.0 } else { GIVEN_PRIORITY };
                (pairing(entrant.1), factor * ((1.0 - form).powi(2) + LEAST_PRIORITY))
            });
            let training = 1.0 - RATING_SHARE;
            let mut all = scaled(with_pool.collect(), training * pool_share);
            all.push((pairing(Player::Learner), training * (1.0 - pool_share)));
            all.extend(scaled(self.rating_pairings(contest, false), RATING_SHARE));
            all
        };
        self.contests.iter().flat_map(of_contest).collect()
    }

    /// For the round after training.
    pub fn final_schedule(&self) -> Weighted {
        self.contests.iter().flat_map(|it| scaled(self.rating_pairings(it, true), 1.0)).collect()
    }

    /// A match tells most if its result is open, and its players' ratings are unsure.
    fn rating_pairings(&self, contest: &Contest, is_final: bool) -> Weighted {
        let (own, other) = (self.contenders(&contest.role), self.contenders(&contest.rival_role));
        let mut all = Weighted::new();
        for player in self.pool.keys().map(|&steps| Player::Past(steps)) {
            for (role, rival) in self.entrants(&contest.rival_role) {
                if (&role, &rival) == (&contest.role, &player) {
                    continue;
                }
                let (first, second) =
                    (self.rating(&contest.role, &player), self.rating(&role, &rival));
                let chance = first.chance_against(second);
                let priority =
                    |is_contender| if is_final && is_contender { CONTENDER_PRIORITY } else { 1.0 };
                let doubt = priority(own.contains(&player)) * first.error.powi(2)
                    + priority(other.contains(&rival)) * second.error.powi(2);
                let pairing = Pairing { contest: contest.clone(), player: player.clone(), rival };
                all.push((pairing, doubt.powi(2) * chance * (1.0 - chance)));
            }
        }
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(MOST_RATING_PAIRINGS);
        all
    }

    /// The snapshots that may be the best, and those on the ladder.
    fn contenders(&self, role: &super::Role) -> Vec<Player> {
        let history = self.history(role);
        let Some(best) = ladder::best(&history) else { return Vec::new() };
        let rungs = ladder::rungs(&history, self.starts_untrained);
        let counts = |at: usize| {
            history[best].lead_over(history[at]) < 1.0 || rungs.is_some_and(|it| it.contains(&at))
        };
        self.pool
            .keys()
            .enumerate()
            .filter(|(at, _)| counts(*at))
            .map(|(_, &it)| Player::Past(it))
            .collect()
    }
}

fn scaled(mut pairings: Weighted, total: f64) -> Weighted {
    let sum: f64 = pairings.iter().map(|(_, weight)| weight).sum();
    pairings.iter_mut().for_each(|(_, weight)| *weight *= total / sum.max(f64::MIN_POSITIVE));
    pairings
}
