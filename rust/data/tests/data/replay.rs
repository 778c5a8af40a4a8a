use crate::support::{random_observation, space_of_every_kind};
use knack_data::replay::{Hindsight, Relabelling, Replay, ReplaySample, Strategy};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_infer::goal::{GoalColumns, GoalRule, MAX_STRETCH, Ruling};
use knack_infer::input::InputLayout;
use knack_infer::random::generator;
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_infer::tensor_file::{Format, TensorReader, TensorWriter};
use proptest::prelude::*;
use std::collections::BTreeSet;

const FAR: f32 = 9999.0;
const FAILURE: f32 = -19.0;
const FORMAT: Format = Format { name: "test", version: 1, max_bytes: 1 << 20 };

fn buffer(capacity: usize, verdicts: Option<usize>) -> Replay {
    let spaces = Spaces {
        observation: GoalColumns::add_to(&ObservationSpace::partial([]), 1).unwrap(),
        action: ActionSpace::new([("go", ActionKind::Continuous(1))]).unwrap(),
    };
    Replay::new(&spaces, InputLayout::default(), capacity, verdicts)
}

fn step(replay: &mut Replay, stream: u64, from: usize, outcome: Outcome, ruling: Option<&Ruling>) {
    let state = |at: usize| [at as f32, FAR, FAR - at as f32];
    let (input, next_input, mut rollout) = (&state(from), &state(from + 1), Rollout::default());
    rollout.push(Transition {
        stream,
        input,
        mask: &[],
        sample: &[0.0],
        log_probability: 0.0,
        reward: 0.0,
        memory: &[],
        payments: &[],
        next_mask: &[],
        next_input,
        outcome,
        ruling,
        poses: &[],
        teammates: [&[]; 2],
    });
    replay.add(&rollout, &mut |_| {});
}

/// Walks from `start`, one unit a step.
fn walk(replay: &mut Replay, start: usize, steps: usize, ending: Outcome) {
    for at in start..start + steps {
        step(
            replay,
            0,
            at,
            if at + 1 == start + steps { ending } else { Outcome::Continued },
            None,
        );
    }
}

fn drawn(replay: &Replay, strategy: Strategy, ends_on_success: bool) -> ReplaySample {
    let rule = GoalRule { tolerance: 0.5, ends_on_success, ..GoalRule::default() };
    let (relabelling, mut drawn) = (
        Relabelling {
            rule: &rule,
            strategy,
            goals: 4,
            borrowed_share: 0.0,
            failure_value: FAILURE,
        },
        ReplaySample::default(),
    );
    replay.sample(2000, Some(relabelling), &mut generator(1, "test"), &mut drawn);
    drawn
}

/// Each kind of sample with a hindsight goal: its state, its goal, its reward and whether it ends.
fn relabelled(
    replay: &Replay,
    strategy: Strategy,
    ends_on_success: bool,
) -> BTreeSet<(i32, i32, i32, bool)> {
    let steps = drawn(replay, strategy, ends_on_success).steps;
    let rows = steps.inputs.chunks(3).zip(steps.next_inputs.chunks(3)).enumerate();
    let describe = |(row, (input, next)): (usize, (&[f32], &[f32]))| {
        assert_eq!(
            (input[2], next),
            (input[1] - input[0], &[input[0] + 1.0, input[1], input[2] - 1.0][..])
        );
        (
            input[0] as i32,
            input[1] as i32,
            steps.rewards[row] as i32,
            steps.outcomes[row] == Outcome::Ended,
        )
    };
    rows.map(describe).filter(|sample| sample.1 != FAR as i32).collect()
}

#[test]
fn each_strategy_picks_its_goals_and_rewards_use_the_next_achieved_one() {
    let mut replay = buffer(100, None);
    walk(&mut replay, 0, 3, Outcome::Truncated);
    assert_eq!(
        relabelled(&replay, Strategy::Final, false),
        [(0, 3, -1, false), (1, 3, -1, false), (2, 3, 0, false)].into()
    );
    walk(&mut replay, 10, 1, Outcome::Truncated);
    let goals_of_the_second_step = |strategy| {
        relabelled(&replay, strategy, false)
            .iter()
            .filter(|sample| sample.0 == 1)
            .map(|sample| sample.1)
            .collect::<Vec<_>>()
    };
    assert_eq!(goals_of_the_second_step(Strategy::Future), [2, 3]);
    assert_eq!(goals_of_the_second_step(Strategy::Episode), [1, 2, 3]);
    assert_eq!(goals_of_the_second_step(Strategy::Random), [1, 2, 3, 11]);
    assert!((1550..1650).contains(&drawn(&replay, Strategy::Future, false).relabelled));
}

#[test]
fn a_relabelled_success_is_terminal_and_a_death_stays_so() {
    let mut replay = buffer(100, None);
    walk(&mut replay, 0, 5, Outcome::Ended);
    let samples = relabelled(&replay, Strategy::Future, true);
    assert!(samples.contains(&(1, 2, 0, true)) && samples.contains(&(1, 3, -1, false)));
    let deaths: Vec<_> = samples.into_iter().filter(|sample| sample.0 == 4).collect();
    assert_eq!(deaths, [(4, 5, FAILURE as i32, true)]);
}

#[test]
fn a_scripted_rule_gets_the_achieved_goal_first() {
    let achieved: Vec<_> = (1..=5).map(|at| vec![at as f32]).collect();
    let mut replay = buffer(100, Some(40));
    let at_least = |achieved: &[f32], desired: &[f32]| Ok(achieved[0] >= desired[0]);
    let hindsight =
        Strategy::Episode.judge(&achieved, 40, &mut generator(1, "test"), at_least).unwrap();
    (0..4).for_each(|at| step(&mut replay, 0, at, Outcome::Continued, Some(&Ruling::default())));
    step(&mut replay, 0, 4, Outcome::Truncated, Some(&Ruling { is_reached: false, hindsight }));
    let samples = relabelled(&replay, Strategy::Episode, false);
    assert!(samples.contains(&(4, 3, 0, false)) && samples.contains(&(2, 5, -1, false)));
    assert!(samples.iter().all(|&(at, goal, reward, _)| (reward == 0) == (at + 1 >= goal)));
}

#[test]
fn a_stretch_is_judged_once_it_is_over_or_full_with_goals_of_its_own() {
    let hindsight = Hindsight { strategy: Strategy::Future, goals: 2, seed: 1 };
    let judge = |steps: usize, is_last, agent| {
        let mut stretch: Vec<_> = (0..steps).map(|at| vec![at as f32]).collect();
        let verdicts =
            hindsight.judge_if_full(&mut stretch, is_last, (agent, 9), |a, b| Ok(a == b));
        (stretch.len(), verdicts.unwrap())
    };
    assert_eq!(judge(MAX_STRETCH - 1, false, 0), (MAX_STRETCH - 1, vec![]));
    let (left, verdicts) = judge(MAX_STRETCH, false, 0);
    assert_eq!((left, verdicts.len()), (0, 2 * MAX_STRETCH));
    let (left, verdicts) = judge(30, true, 0);
    assert_eq!((left, verdicts.len()), (0, 60));
    assert!(verdicts.iter().all(|verdict| verdict.is_reached == (verdict.ahead == 1)));
    assert_eq!(verdicts, judge(30, true, 0).1);
    assert_ne!(verdicts, judge(30, true, 1).1);
}

#[test]
fn a_draw_can_be_read_as_transitions() {
    let (mut replay, mut drawn) = (buffer(100, None), ReplaySample::default());
    walk(&mut replay, 0, 5, Outcome::Ended);
    replay.sample(8, None, &mut generator(1, "test"), &mut drawn);
    let inputs = drawn.steps.transitions().flat_map(|step| step.input.to_vec());
    assert_eq!((drawn.steps.len(), inputs.collect::<Vec<_>>()), (8, drawn.steps.inputs.clone()));
}

#[test]
fn it_waits_for_an_episode_and_relabels_the_long_the_short_and_the_endless() {
    let mut replay = buffer(10_000, None);
    walk(&mut replay, 0, 99, Outcome::Continued);
    assert!(replay.is_empty());
    walk(&mut replay, 99, 1, Outcome::Truncated);
    (200..300).step_by(2).for_each(|start| walk(&mut replay, start, 1, Outcome::Truncated));
    let samples = relabelled(&replay, Strategy::Final, false);
    assert!(samples.contains(&(50, 100, -1, false)) && samples.contains(&(250, 251, 0, false)));
    walk(&mut replay, 500, MAX_STRETCH + 1, Outcome::Continued);
    assert_eq!(replay.len(), 150 + MAX_STRETCH);
}

#[test]
fn a_stream_that_jumps_starts_a_new_stretch() {
    let mut replay = buffer(100, None);
    walk(&mut replay, 0, 2, Outcome::Continued);
    walk(&mut replay, 50, 1, Outcome::Truncated);
    let goals: Vec<_> =
        relabelled(&replay, Strategy::Final, false).iter().map(|sample| sample.1).collect();
    assert_eq!(goals, [2, 2, 51]);
}

proptest! {
    #![proptest_config(crate::seeded(24))]
    #[test]
    fn a_goal_never_comes_from_another_episode(turns in proptest::collection::vec(0..2usize, 30..90), saved_at in 0..30usize) {
        // Episodes of 7 for two agents, each a hundred from the next, in room for 10 transitions.
        let (mut replay, mut done) = (buffer(10, None), [0, 0]);
        for (index, &agent) in turns.iter().enumerate() {
            let (episode, at) = (done[agent] / 7, done[agent] % 7);
            let outcome = if at == 6 { Outcome::Truncated } else { Outcome::Continued };
            step(&mut replay, agent as u64, 100 * (2 * episode + agent) + at, outcome, None);
            done[agent] += 1;
            if index == saved_at {
                let mut file = TensorWriter::default();
                let rows = replay.write(&mut file, "replay", usize::MAX);
                let bytes = file.finish(FORMAT, &()).unwrap();
                let (file, _): (_, serde::de::IgnoredAny) = TensorReader::open(FORMAT, &bytes).unwrap();
                replay = buffer(10, None);
                replay.read(&file, "replay", rows).unwrap();
                prop_assert_eq!(replay.len(), 10.min(index + 1));
            }
        }
        prop_assert_eq!(replay.len(), 10);
        for strategy in [Strategy::Future, Strategy::Final, Strategy::Episode] {
            let samples = relabelled(&replay, strategy, true);
            prop_assert_eq!(samples.iter().map(|sample| sample.0).collect::<BTreeSet<_>>().len(), 10);
            prop_assert!(samples.iter().all(|sample| sample.0 / 100 == sample.1 / 100));
        }
    }
}

#[test]
fn images_take_less_room_and_come_back_as_they_were() {
    let action = ActionSpace::new([("go", ActionKind::Continuous(1))]).unwrap();
    let (spaces, rng) =
        (Spaces { observation: space_of_every_kind(2), action }, &mut generator(1, "images"));
    let layout = InputLayout { observation_stack: 2, previous_action: true };
    let mut replay = Replay::new(&spaces, layout, 10, None);
    let [inputs, next_inputs] = [(); 2].map(|()| {
        let [newer, older] = [(); 2].map(|()| random_observation(&spaces.observation, rng));
        [newer, older, vec![0.25]].concat()
    });
    let (samples, rewards, outcomes) = (vec![0.0], vec![0.0], vec![Outcome::Truncated]);
    let rollout = Rollout { inputs, next_inputs, samples, rewards, outcomes, ..Rollout::default() };
    replay.add(&rollout, &mut |_| {});
    let mut drawn = ReplaySample::default();
    replay.sample(1, None, rng, &mut drawn);
    assert_eq!(
        (drawn.steps.inputs, drawn.steps.next_inputs),
        (rollout.inputs, rollout.next_inputs)
    );
    assert!(replay.bytes_per_row() < 4 * layout.size(&spaces) * 6 / 10);
}

#[test]
fn a_share_of_hindsight_goals_gives_way_to_real_ones_unless_a_script_rules() {
    let mut replay = buffer(100, None);
    walk(&mut replay, 0, 3, Outcome::Truncated);
    let real_share = |borrowed_share, is_scripted| {
        let rule = GoalRule { tolerance: 0.5, is_scripted, ..GoalRule::default() };
        let relabelling = Relabelling {
            rule: &rule,
            strategy: Strategy::Future,
            goals: 4,
            borrowed_share,
            failure_value: FAILURE,
        };
        let mut drawn = ReplaySample::default();
        replay.sample(2000, Some(relabelling), &mut generator(1, "test"), &mut drawn);
        let rows = drawn.steps.inputs.chunks(3).zip(&drawn.steps.rewards);
        let real = rows.filter(|&(input, &reward)| input[1] == FAR && reward == -1.0).count();
        assert_eq!(drawn.relabelled, 2000 - real);
        (real as f64 / 200.0).round() / 10.0
    };
    assert_eq!(
        [real_share(0.0, false), real_share(0.5, false), real_share(0.5, true)],
        [0.2, 0.6, 0.2]
    );
}
