use knack_data::channels::{Channel, Channels, Elapsed, Kind, Mixer, Schedule};
use knack_data::groups::Groups;
use knack_data::rollout::Payment;
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::random::generator;

fn declared(channels: &[Channel]) -> Channels {
    let mut all = Channels::default();
    for channel in channels {
        all.declare(channel).unwrap();
    }
    all
}

fn episode(prize: f64, fine: f64) -> Episode {
    Episode {
        channels: [("task".into(), prize), ("rule".into(), -fine)].into(),
        violations: [("rule".into(), u64::from(fine > 0.0))].into(),
        success: prize > 0.0,
        ..Episode::default()
    }
}

fn rule_weight(batches: &[Vec<Episode>]) -> f64 {
    let (channels, mut mixer) = (declared(&[Channel::new("rule", Kind::Path)]), Mixer::default());
    batches.iter().for_each(|episodes| mixer.measure_episodes(&channels, episodes));
    let weights = mixer.weights(&channels, &Settings::default(), Elapsed::default());
    assert_eq!(weights.of("task"), 1.0);
    weights.of("rule")
}

fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 1e-3 * expected.abs(), "{value} is not {expected}");
}

#[test]
fn a_typical_violation_costs_half_an_outcome_whatever_the_units() {
    for (prize, fine) in [(1.0, 1.0), (0.01, 1e6), (500.0, 1e-3)] {
        let episodes = vec![episode(prize, fine), episode(prize, 0.0), episode(prize, 0.0)];
        assert_near(rule_weight(&[episodes]) * fine, 0.5 * prize);
    }
}

#[test]
fn channels_that_never_vary_or_never_pay_divide_by_nothing() {
    assert_near(rule_weight(&[vec![episode(0.0, 0.0); 50]]), 0.05);
    assert_near(rule_weight(&[vec![episode(0.0, 4.0); 50]]), 0.05 / 4.0);
    assert_near(rule_weight(&[vec![episode(2.0, 0.0); 50]]), 1.0);
    assert_near(rule_weight(&[]), 0.5);
}

#[test]
fn rules_tighten_with_success_and_the_last_slips_are_bounded() {
    let one_in_four = [vec![episode(1.0, 1.0)], vec![episode(0.0, 1.0); 3]].concat();
    assert_near(rule_weight(&[one_in_four]), 0.25);
    assert_near(rule_weight(&[vec![episode(1.0, 1.0); 10], vec![episode(1.0, 1e-6); 5000]]), 2.0);
}

fn payment(channel: Option<usize>, amount: f32, potential: f32) -> Payment {
    Payment { channel, amount, potential }
}

#[test]
fn an_endless_episode_is_scaled_by_its_rollout() {
    let channels = declared(&[Channel::new("rule", Kind::Path)]);
    let rollout = Rollout {
        streams: vec![7, 7],
        rewards: vec![2.0, -1000.0],
        payments: vec![vec![payment(None, 2.0, 0.0)], vec![payment(Some(0), -1000.0, 0.0)]],
        ..Rollout::default()
    };
    let mut mixer = Mixer::default();
    mixer.measure(&channels, &rollout);
    let weights = mixer.weights(&channels, &Settings::default(), Elapsed::default());
    assert_eq!(weights.rewards(&rollout, 0.9), [2.0, -1.0]);
}

#[test]
fn no_detour_changes_what_a_potential_is_worth() {
    let channels = declared(&[Channel::new("approach", Kind::Progress)]);
    let weights = Mixer::default().weights(&channels, &Settings::default(), Elapsed::default());
    for way in [&[-4.0, 0.0][..], &[-4.0, -1.0, -9.0, -9.0, -1.0, 0.0]] {
        let step = |two: &[f32]| vec![payment(Some(0), two[1] - two[0], two[1])];
        let payments: Vec<_> = way.windows(2).map(step).collect();
        let rollout =
            Rollout { rewards: vec![0.0; payments.len()], payments, ..Rollout::default() };
        let rewards = weights.rewards(&rollout, 0.9);
        assert_near(rewards.iter().rfold(0.0, |later, &now| f64::from(now) + 0.9 * later), 4.0);
    }
}

#[test]
fn a_schedule_follows_its_own_steps_or_the_run_and_then_stays() {
    let weight = |steps, elapsed| {
        let schedule = Some(Schedule { factors: vec![1.0, 0.0, 0.5], steps });
        let channels =
            declared(&[Channel { weight: 4.0, schedule, ..Channel::new("a", Kind::Learned) }]);
        Mixer::default().weights(&channels, &Settings::default(), elapsed).of_kind(Kind::Learned)
    };
    assert_eq!(weight(100, Elapsed { steps: 25, share_of_run: 0.9 }), 2.0);
    assert_eq!(weight(100, Elapsed { steps: 900, share_of_run: 0.0 }), 2.0);
    assert_eq!(weight(0, Elapsed { steps: 25, share_of_run: 0.75 }), 1.0);
}

#[test]
fn success_outranks_return_and_a_lawful_one_outranks_another() {
    let channels = declared(&[Channel::new("rule", Kind::Path)]);
    let criterion = Mixer::default().criterion(&channels, &Settings::default());
    let rich_failure = Episode { success: false, ..episode(100.0, 0.0) };
    let ladder =
        [episode(0.0, 0.0), rich_failure, episode(9.0, 1.0), episode(1.0, 0.0), episode(2.0, 0.0)];
    let merits = ladder.map(|episode| criterion.of(&episode));
    assert!(merits.is_sorted_by(|a, b| a < b), "{merits:?}");
}

#[test]
fn a_group_reaches_the_rollout_whole_with_each_attempt_in_one_piece() {
    let (mut groups, mut rollout) = (Groups::new(3, generator(1, "test")), Rollout::default());
    let starts = [1, 2, 3, 4].map(|agent| groups.next_start(agent, &mut rollout));
    assert!(starts[0].seed == starts[2].seed && starts[0].seed != starts[3].seed);
    assert_ne!(starts[0].reseed, starts[1].reseed);
    use Outcome::*;
    let steps = [(1, Continued), (2, Continued), (4, Continued), (2, Ended), (1, Truncated)];
    for (stream, outcome) in steps {
        let transition = Transition {
            stream,
            input: &[0.0],
            mask: &[],
            sample: &[0.0],
            log_probability: 0.0,
            reward: 0.0,
            memory: &[],
            payments: &[],
            next_mask: &[],
            next_input: &[0.0],
            outcome,
            ruling: None,
            poses: &[],
            teammates: [&[]; 2],
        };
        groups.record(transition, &mut rollout);
    }
    assert!(rollout.is_empty());
    // The third attempt had no decision in it.
    groups.next_start(3, &mut rollout);
    assert_eq!(
        (&rollout.streams[..], &rollout.groups[..]),
        (&[1, 1, 2, 2][..], &[vec![0..2, 2..4]][..])
    );
    groups.flush(&mut rollout);
    assert_eq!((rollout.len(), rollout.groups.len()), (5, 1));
}
