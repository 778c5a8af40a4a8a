//! The league, with players whose true strengths are known.

use crate::world::{behavior, settings};
use knack_data::run_folder::RunFolder;
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
use knack_infer::random::{Rng, generator};
use knack_learn::trainer::Trainer;
use knack_run::league::ladder::rungs;
use knack_run::league::matchmaking::{Entry, Matchmaker, Pairing, Player, contest_of};
use knack_run::league::ratings::{Evidence, Rating, Record, fit};
use knack_run::league::zero_sum::ZeroSumHint;
use knack_run::league::{League, POOL_SIZE};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

struct Season {
    league: League,
    matchmaker: Matchmaker,
    teams: [Entry; 2],
    policy: Arc<Policy>,
    rng: Rng,
}

impl Season {
    fn new(seed: u64) -> Self {
        let teams = [(); 2].map(|()| Entry { role: vec!["default".into()], has_script: false });
        let mut league = League::default();
        league.declare(contest_of(&teams, 0).unwrap());
        let (matchmaker, rng) =
            (Matchmaker::new(generator(seed, "draws")), generator(seed, "luck"));
        Self {
            league,
            matchmaker,
            teams,
            policy: Trainer::new(behavior(), settings(), 0).policy(),
            rng,
        }
    }

    fn add_snapshot(&mut self, steps: u64) {
        let policy = Arc::new(Policy { steps, ..Policy::clone(&self.policy) });
        self.league.add_snapshot(steps, vec![policy], steps == 0);
    }

    /// `lead` gives by how much the first player is stronger, in Elo points.
    fn play(
        &mut self,
        matches: u64,
        is_final: bool,
        lead: impl Fn(&Player, &Player) -> f64,
    ) -> Vec<Pairing> {
        let play = |id: u64| {
            if id.is_multiple_of(100) {
                self.league.rate();
                self.matchmaker.schedule = if is_final {
                    self.league.final_schedule()
                } else {
                    self.league.training_schedule(0.5)
                };
            }
            self.matchmaker.begin(id, &self.teams);
            let (pairing, _) = self.matchmaker.end(id, |_| 0).unwrap();
            let chance = 1.0 / (1.0 + 10f64.powf(-lead(&pairing.player, &pairing.rival) / 400.0));
            self.league
                .record((pairing.clone(), if self.rng.random_bool(chance) { 1 } else { -1 }));
            pairing
        };
        (0..matches).map(play).collect()
    }
}

fn steps_of(player: &Player) -> f64 {
    if let Player::Past(steps) = player { *steps as f64 } else { 0.0 }
}

#[test]
fn three_wins_in_four_are_a_lead_of_191_and_more_matches_make_that_surer() {
    let lead = |record| {
        let ratings = fit(2, &[(0, 1, Evidence::Played(record, 1))]);
        (ratings[0].elo - ratings[1].elo, ratings[0].error)
    };
    let (many, few) =
        (Record { wins: 2000, draws: 2000, losses: 0 }, Record { wins: 30, draws: 0, losses: 10 });
    assert!((lead(many).0 - 190.8).abs() < 0.1 && (lead(many).1 - 6.34).abs() < 0.01);
    assert!((lead(few).1 / lead(many).1 - 10.0).abs() < 0.1);
    let one_in_four =
        fit(2, &[(0, 1, Evidence::Played(Record { wins: 100, draws: 0, losses: 300 }, 3))]);
    assert!(one_in_four[0].elo.abs() < 0.1, "equals in a match of four");
}

#[test]
fn a_run_that_declines_keeps_its_peak_and_an_even_ladder_in_a_bounded_pool() {
    let strength = |steps: f64| 900.0 - 30.0 * (steps - 30.0).abs();
    for seed in 1..=3 {
        let (mut season, folder) = (Season::new(seed), tempfile::tempdir().unwrap());
        let (folder, mut written) = (RunFolder::new(folder.path()), BTreeSet::new());
        let lead = |a: &Player, b: &Player| strength(steps_of(a)) - strength(steps_of(b));
        for steps in 0..50 {
            season.add_snapshot(steps);
            season.play(600, false, lead);
            season.league.save(&folder, &mut written).unwrap();
            assert_eq!(folder.pool().len(), POOL_SIZE.min(steps as usize + 1));
        }
        season.play(4000, true, lead);
        let standing = season.league.standing("default").unwrap();
        let rungs = standing.ladder.unwrap().map(|it| strength(it.steps as f64));
        for (found, wanted) in rungs.into_iter().zip([300.0, 600.0, 900.0]) {
            assert!((found - wanted).abs() <= 120.0, "seed {seed}: {rungs:?}");
        }

        season.league.rate();
        season.league.save(&folder, &mut written).unwrap();
        let mut resumed = Season::new(seed).league;
        assert_eq!(resumed.load(&folder, 49, &[&behavior()]), [""; 0]);
        let best = |league: &League| league.standing("default").unwrap().best.rating;
        assert_eq!(best(&resumed), best(&season.league));
        // A checkpoint may be older than the pool.
        let mut behind = Season::new(seed).league;
        behind.load(&folder, 20, &[&behavior()]);
        assert!(behind.newest() <= Some(20));
    }
}

#[test]
fn snapshots_that_beat_each_other_but_not_the_untrained_one_make_no_ladder() {
    let rating = |at: u32| Rating { elo: 150.0 * f64::from(at), error: 20.0, matches: 100 };
    let ratings = Vec::from_iter((0..4).map(rating));
    let against_untrained = |wins| [Record { wins, draws: 20 - wins, losses: 0 }; 4];
    assert_eq!(rungs(&ratings, Some(&against_untrained(15))), Some([1, 2, 3]));
    assert_eq!(rungs(&ratings, Some(&against_untrained(1))), None);
}

#[test]
fn a_circle_is_no_climb() {
    let mut season = Season::new(1);
    let lead = |a: &Player, b: &Player| 500.0 * (steps_of(a) - steps_of(b)).sin();
    for steps in 0..20 {
        season.add_snapshot(steps);
        season.play(1000, false, lead);
    }
    season.play(4000, true, lead);
    let latest = season.league.standing("default").unwrap().latest.unwrap().rating;
    assert!(latest.elo.abs() < 250.0, "{latest}");
}

#[test]
fn the_learner_meets_most_often_the_past_self_that_it_loses_to() {
    let mut season = Season::new(1);
    (0..5).for_each(|steps| season.add_snapshot(steps));
    let lead = |_: &Player, rival: &Player| if *rival == Player::Past(2) { -200.0 } else { 300.0 };
    season.play(2000, false, lead);
    let mut met = BTreeMap::<_, f64>::new();
    for pairing in
        season.play(4000, false, lead).into_iter().filter(|it| it.player == Player::Learner)
    {
        *met.entry(pairing.rival).or_default() += 1.0 / 4000.0;
    }
    assert!((met[&Player::Learner] - 0.44).abs() < 0.03, "{met:?}");
    assert!(met[&Player::Past(2)] > 0.25 && met[&Player::Past(0)] < 0.06, "{met:?}");
}

#[test]
fn only_results_that_cancel_out_look_like_rivalry() {
    let mut rng = generator(1, "results");
    let mut is_hinted = |agents: usize, is_opposed: bool| {
        let mut hint = ZeroSumHint::default();
        for _tick in 0..100 {
            let mut success = false;
            for agent in 0..agents {
                success = if is_opposed && agent % 2 == 1 { !success } else { rng.random() };
                hint.note_end(
                    &Episode { success, ..Episode::default() },
                    if success { 1.0 } else { -1.0 },
                );
            }
            hint.close_tick();
        }
        hint.applies()
    };
    assert!(is_hinted(2, true) && is_hinted(32, true));
    assert!([1, 2, 32, 400].iter().all(|&agents| !is_hinted(agents, false)));
}
