use knack_infer::episode::Episode;
use knack_infer::random::{Rng, generator, normal};
use knack_taste::promise::{Measure, Promise, Verdict};
use rand::RngExt;

fn succeeding(rate: f64, count: usize, rng: &mut Rng) -> Vec<Episode> {
    (0..count).map(|_| Episode { success: rng.random_bool(rate), ..Episode::default() }).collect()
}

fn earning(mean: f64, count: usize, rng: &mut Rng) -> Vec<Episode> {
    let episode =
        |earned| Episode { channels: [("task".into(), earned)].into(), ..Episode::default() };
    (0..count).map(|_| episode(mean + f64::from(normal(rng)))).collect()
}

/// Of 200 policies that play as `play` does, and each get episodes until there is a verdict.
fn share_passed(
    play: fn(f64, usize, &mut Rng) -> Vec<Episode>,
    [idle, before, after]: [f64; 3],
) -> f64 {
    let rng = &mut generator(1, "episodes");
    let passes = |_: &usize| {
        let (promise, mut episodes) =
            (Promise::new(&play(before, 128, rng), &play(idle, 16, rng), 0.05), Vec::new());
        while episodes.is_empty() || promise.verdict(&episodes, 256) == Verdict::Open {
            episodes.extend(play(after, 32, rng));
        }
        promise.verdict(&episodes, 256) == Verdict::Kept
    };
    (0..200).filter(passes).count() as f64 / 200.0
}

#[test]
fn a_policy_just_below_the_floor_seldom_passes_and_one_that_lost_nothing_does() {
    assert!(share_passed(succeeding, [0.0, 1.0, 0.94]) < 0.06);
    assert!(share_passed(succeeding, [0.0, 1.0, 1.0]) == 1.0);
    // The lead over idling is 10, however large the returns are.
    assert!(share_passed(earning, [-110.0, -100.0, -100.6]) < 0.03);
    assert!(share_passed(earning, [-110.0, -100.0, -100.0]) > 0.9);
}

#[test]
fn rare_success_is_left_to_the_return_and_idling_is_no_task() {
    let rng = &mut generator(2, "episodes");
    assert_eq!(Measure::for_episodes(&succeeding(0.05, 100, rng)), Measure::Return);
    let promise = Promise::new(&earning(-3.0, 64, rng), &earning(0.0, 16, rng), 0.05);
    assert!(!promise.has_task() && promise.verdict(&earning(-9.0, 16, rng), 128) == Verdict::Kept);
}
