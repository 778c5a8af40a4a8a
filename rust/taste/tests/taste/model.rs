use crate::world::{STEPS, behavior, clip};
use knack_data::motion::{BODY, POSE_SIZE};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_infer::distribution::Squash;
use knack_infer::random::generator;
use knack_taste::formula::Formula;
use knack_taste::model::Taste;
use knack_taste::scorer::Scorer;
use knack_taste::signal::{Aspect, RangedSignal, Signal};
use knack_taste::stretch::Stretch;
use knack_taste::term::{Shape, Term};

fn taste() -> Taste {
    let signals =
        [Signal::Action("pace".into(), 0), Signal::Motion(BODY.into(), Aspect::Acceleration)];
    let signals = signals.map(|signal| RangedSignal { signal, low: -100.0, high: 100.0 });
    let terms = [(0, Shape::Change(9), 1.0), (1, Shape::Level, 0.01)];
    let formula = Formula::new(
        &signals,
        terms.map(|(signal, shape, weight)| (Term { signal, shape }, weight)),
    );
    Taste {
        spaces: behavior(false).spaces,
        formula,
        parts: vec![BODY.into()],
        ensemble: None,
        trust: 1.0,
    }
}

#[test]
fn steps_of_mixed_agents_in_short_rollouts_earn_what_they_would_in_a_clip() {
    let (taste, rng) = (taste(), &mut generator(1, "clips"));
    let mut clips = [0, 1].map(|situation| clip(&behavior(false), situation, rng));
    for clip in &mut clips {
        let xs = clip.motion.poses.iter_mut().step_by(POSE_SIZE).zip(&clip.actions);
        xs.for_each(|(x, pace)| *x = *pace);
    }
    let (mut scorer, mut rewards) = (Scorer::new(behavior(false)), Vec::new());
    for first in (0..STEPS).step_by(5) {
        let mut rollout = Rollout::default();
        for (step, stream) in (first..first + 5).flat_map(|step| [(step, 0), (step, 1)]) {
            let clip = &clips[stream];
            let input = |step| [clip.observation(step), clip.previous_action(step)].concat();
            rollout.push(Transition {
                stream: stream as u64,
                input: &input(step),
                mask: &[],
                sample: clip.action(step),
                log_probability: 0.0,
                reward: 0.0,
                memory: &[],
                payments: &[],
                next_input: &input(step + 1),
                next_mask: &[],
                outcome: Outcome::Continued,
                ruling: None,
                poses: &[clip.motion.row(step), clip.motion.row(step + 1)].concat(),
                teammates: [&[]; 2],
            });
        }
        rewards.extend(scorer.rewards(&taste, &rollout, Squash::Clamp));
    }
    for (stream, clip) in clips.iter_mut().enumerate() {
        clip.actions[1..].iter_mut().for_each(|pace| *pace = pace.clamp(-1.0, 1.0));
        let of_rollouts: Vec<_> = rewards.iter().copied().skip(stream).step_by(2).collect();
        assert_eq!(of_rollouts, taste.formula.rewards(&Stretch::of(clip)));
    }
}

#[test]
fn its_file_keeps_it_whole_and_a_term_with_no_signal_is_refused() {
    let mut taste = taste();
    assert_eq!(Taste::from_bytes(&taste.to_bytes().unwrap()).unwrap(), taste);
    assert!(taste.needs_motion() && taste.check_fits(&behavior(true).spaces, "it").is_ok());
    taste.formula.signals.pop();
    let error = Taste::from_bytes(&taste.to_bytes().unwrap()).unwrap_err().to_string();
    assert!(error.contains("damaged"), "{error}");
}
