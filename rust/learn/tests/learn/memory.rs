//! Learning with a memory, on a task in which a cue is shown once and asked for later.

use crate::off_policy::feed;
use crate::{preferences, world};
use knack_data::clip::{Clip, Ending, Id};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_data::settings::{Backend, Settings};
use knack_infer::episode::Episode;
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::random::{Rng, generator};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_learn::anchor::KL_TAG;
use knack_learn::checkpoint;
use knack_learn::imitation::clone_behavior;
use knack_learn::trainer::Trainer;
use rand::RngExt;
use std::ops::Range;

const MASK: [bool; 3] = [true, false, true];

fn behavior() -> Behavior {
    let spaces = Spaces {
        observation: ObservationSpace::new([("", 3)]).unwrap(),
        action: ActionSpace::new([("answer", ActionKind::Discrete(3))]).unwrap(),
    };
    Behavior { spaces, ..world::behavior() }
}

fn settings() -> Settings {
    Settings { memory: true, hidden_size: 32, learning_rate: 3e-3, ..Settings::default() }
}

#[derive(Clone, Default)]
struct Player {
    cue: bool,
    step: usize,
    length: usize,
    seen: Vec<f32>,
    memory: Vec<f32>,
}

impl Player {
    fn answer(&self) -> usize {
        2 * usize::from(self.cue)
    }
}

struct Quiz {
    players: Vec<Player>,
    lengths: Range<usize>,
    /// Whether the cue stays in sight, so that there is nothing to remember.
    is_open: bool,
    rng: Rng,
}

impl Quiz {
    fn new(players: usize, lengths: Range<usize>, is_open: bool, seed: u64) -> Self {
        let players = vec![Player::default(); players];
        let mut quiz = Self { players, lengths, is_open, rng: generator(seed, "quiz") };
        (0..quiz.players.len()).for_each(|index| quiz.advance(index));
        quiz
    }

    /// The cue is the first value of the first step. Later steps have noise in its place.
    fn advance(&mut self, index: usize) {
        let (player, rng) = (&mut self.players[index], &mut self.rng);
        player.step += 1;
        if player.step >= player.length {
            let length = rng.random_range(self.lengths.clone());
            *player = Player { cue: rng.random(), length, ..Player::default() };
        }
        let shown = if player.step == 0 || self.is_open { player.cue } else { rng.random() };
        player.seen =
            [shown, player.step == 0, player.step + 1 == player.length].map(f32::from).into();
    }

    fn play(&mut self, policy: &Policy, ticks: usize, explores: bool) -> Rollout {
        let (mut rollout, mut batch, size) =
            (Rollout::default(), Batch::default(), policy.memory_size());
        for _ in 0..ticks {
            batch.clear();
            for player in &mut self.players {
                player.memory.resize(size, 0.0);
                batch.push(&player.seen, &MASK);
                batch.memories.extend(&player.memory);
            }
            policy.decide(&mut batch, explores.then_some(&mut self.rng)).unwrap();
            for (index, sample) in batch.samples.chunks(3).enumerate() {
                let before = self.players[index].clone();
                self.players[index].memory = batch.memories[index * size..][..size].into();
                self.advance(index);
                let is_over = before.step + 1 == before.length;
                let reward = f32::from(is_over) * sample[before.answer()];
                rollout.push(Transition {
                    stream: index as u64,
                    input: &before.seen,
                    memory: &before.memory,
                    mask: &MASK,
                    sample,
                    log_probability: batch.log_probabilities.get(index).copied().unwrap_or(0.0),
                    reward,
                    payments: &[],
                    next_input: &self.players[index].seen,
                    next_mask: &MASK,
                    outcome: if is_over { Outcome::Ended } else { Outcome::Continued },
                    ruling: None,
                    poses: &[],
                    teammates: [&[]; 2],
                });
                let channels = [("task".into(), reward.into())].into();
                rollout
                    .episodes
                    .extend(is_over.then(|| Episode { channels, ..Episode::default() }));
            }
        }
        rollout
    }

    fn train(&mut self, trainer: &mut Trainer, rollouts: usize, ticks: usize) {
        for _ in 0..rollouts {
            let rollout = self.play(&trainer.policy(), ticks, true);
            feed(trainer, rollout);
        }
    }
}

fn success_rate(policy: &Policy, lengths: Range<usize>) -> f32 {
    let rollout = Quiz::new(40, lengths, false, u64::MAX).play(policy, 150, false);
    rollout.rewards.iter().sum::<f32>() / rollout.episodes.len() as f32
}

#[test]
fn a_cue_is_learned_although_it_always_lies_in_an_earlier_rollout() {
    for seed in 1..=2 {
        let [with, without] = [true, false].map(|memory| {
            let mut trainer = Trainer::new(behavior(), Settings { memory, ..settings() }, seed);
            Quiz::new(200, 8..14, false, seed).train(&mut trainer, 40, 5);
            success_rate(&trainer.policy(), 8..14)
        });
        assert!(with > 0.95 && without < 0.6, "seed {seed}: {with} against {without}");
    }
}

/// Its scaling is fixed and it takes no step, so it is still the policy that collected each rollout.
#[test]
fn under_the_weights_that_played_every_ratio_is_one_and_the_anchor_agrees() {
    let mut start = Trainer::new(behavior(), settings(), 1);
    Quiz::new(50, 3..6, false, 1).train(&mut start, 10, 10);
    let still = Settings { learning_rate: 0.0, critic_warmup_steps: 0, epochs: 1, ..settings() };
    for (players, ticks, lengths) in [(40, 7, 2..30), (2, 300, 100..700)] {
        let mut trainer = Trainer::new(behavior(), still.clone(), 1);
        trainer.learner.start_from(start.policy());
        let mut quiz = Quiz::new(players, lengths, false, 2);
        for _ in 0..4 {
            let mut rollout = quiz.play(&trainer.policy(), ticks, true);
            let figures = feed(
                &mut trainer.clone(),
                Rollout { memories: vec![0.5; rollout.memories.len()], ..rollout.clone() },
            );
            assert!(figures["train/approx_kl"] > 1e-6, "a wrong first state would go unseen");
            rollout.episodes.clear();
            let figures = feed(&mut trainer, rollout);
            assert!(
                figures["train/approx_kl"] < 1e-9 && figures[KL_TAG].abs() < 1e-6,
                "{figures:?}"
            );
        }
    }
}

#[test]
fn the_definitions_learn_the_same_and_a_checkpoint_holds_it() {
    let settings = Settings { hidden_size: 8, epochs: 2, minibatch_size: 16, ..settings() };
    let [fused, stock] = [Backend::Fused, Backend::Ndarray].map(|backend| {
        let mut trainer = Trainer::new(behavior(), Settings { backend, ..settings.clone() }, 1);
        Quiz::new(8, 2..9, false, 1).train(&mut trainer, 3, 5);
        trainer
    });
    let first = Trainer::new(behavior(), settings.clone(), 1);
    let [first, ours, theirs] = [&first, &fused, &stock].map(|it| it.policy().parameters.clone());
    let gap = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f32>();
    assert!(gap(&ours, &theirs) < 0.01 * gap(&ours, &first));

    let mut resumed = Trainer::new(behavior(), settings, 2);
    checkpoint::restore(&mut resumed, &checkpoint::write(&fused).unwrap()).unwrap();
    assert_eq!(resumed.policy(), fused.policy());
}

#[test]
fn a_stalled_run_is_told_of_memory_only_if_that_would_help() {
    for (seed, is_open) in [(1, false), (2, false), (1, true), (2, true)] {
        let mut trainer =
            Trainer::new(behavior(), Settings { epochs: 2, ..Settings::default() }, seed);
        Quiz::new(16, 8..14, is_open, seed).train(&mut trainer, 60, 128);
        let advice = trainer.status().advice.concat();
        assert_eq!(advice.contains("memory"), !is_open, "seed {seed}: {advice}");
    }
}

#[test]
fn a_clone_remembers_across_the_clips_of_an_episode() {
    const LENGTH: usize = 8;
    let (mut quiz, mut clips) = (Quiz::new(1, LENGTH..LENGTH + 1, false, 1), Vec::new());
    for episode in 0..200u32 {
        let mut whole = Clip { masks: MASK.repeat(LENGTH), ..preferences::random_clip(1) };
        (whole.info.behavior, whole.info.steps) = (behavior(), LENGTH);
        (whole.info.episode, whole.info.ending) = (Id::of(&episode.to_le_bytes()), Ending::Ended);
        (whole.observations, whole.actions, whole.rewards) = (Vec::new(), vec![0.0; 3], Vec::new());
        for step in 1..=LENGTH {
            let answer = if step == LENGTH { quiz.players[0].answer() } else { 0 };
            whole.observations.extend(&quiz.players[0].seen);
            whole.actions.extend([0, 1, 2].map(|choice| f32::from(choice == answer)));
            quiz.advance(0);
        }
        whole.observations.extend([0.0; 3]);
        clips.extend([whole.excerpt(4..LENGTH), whole.excerpt(0..4)]);
    }
    let [with, without] = [true, false].map(|memory| {
        let settings = Settings { memory, clone_updates: 300, ..settings() };
        success_rate(
            &clone_behavior(behavior(), &clips, &settings, 1).unwrap().0,
            LENGTH..LENGTH + 1,
        )
    });
    assert!(with > 0.95 && without < 0.6, "{with} against {without}");
}
