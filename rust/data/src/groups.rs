//! Gathers several attempts from the same start into groups, for group-relative advantages.
//!
//! Attempts are assigned to whichever agents reset next, so that a group is complete before the
//! policy has moved far. A rollout gets whole groups only, so the learner has nothing to remember.

use crate::rollout::{Outcome, Rollout, Transition};
use knack_infer::random::Rng;
use rand::RngExt;
use std::collections::{BTreeMap, HashMap};

/// First observations that differ by less than this share of their size are the same start.
const SAME_START: f32 = 1e-3;
/// A group is given up once this many steps have passed without an end to it.
const MAX_STEPS_OPEN: u64 = 1 << 20;

/// It is time to say so after this many steps with no group, or this many groups with unlike starts.
const PATIENCE: u64 = 100_000;
const FEWEST_GROUPS: u64 = 20;

/// Seeds for the scene's generator around one reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartSeeds {
    /// Before it, the same for a whole group.
    pub seed: u64,
    /// After it, so that only the start repeats.
    pub reseed: u64,
}

struct Group {
    seed: u64,
    opened_at: u64,
    attempts: Vec<Rollout>,
    finished: usize,
}

pub struct Groups {
    size: usize,
    rng: Rng,
    steps: u64,
    assigned: u64,
    open: BTreeMap<u64, Group>,
    /// By agent: its group, and its place in it.
    playing: HashMap<u64, (u64, usize)>,
    /// Groups so far, and those whose attempts did start alike.
    starts: (u64, u64),
}

impl Groups {
    pub fn new(size: usize, rng: Rng) -> Self {
        let (open, playing) = Default::default();
        Self { size, rng, steps: 0, assigned: 0, open, playing, starts: (0, 0) }
    }

    /// Makes `agent`'s next episode an attempt of the newest group.
    pub fn next_start(&mut self, agent: u64, rollout: &mut Rollout) -> StartSeeds {
        // An episode with no decision in it leaves no transition to end it.
        self.finish_attempt(agent, rollout);
        let number = self.assigned / self.size as u64;
        self.assigned += 1;
        let group = self.open.entry(number).or_insert_with(|| Group {
            seed: self.rng.random(),
            opened_at: self.steps,
            attempts: Vec::new(),
            finished: 0,
        });
        self.playing.insert(agent, (number, group.attempts.len()));
        group.attempts.push(Rollout::default());
        StartSeeds { seed: group.seed, reseed: self.rng.random() }
    }

    /// Holds a transition back until its group is complete. One of no attempt goes straight on.
    pub fn record(&mut self, transition: Transition, rollout: &mut Rollout) {
        self.steps += 1;
        let place = self.playing.get(&transition.stream);
        match place.and_then(|(number, at)| Some(&mut self.open.get_mut(number)?.attempts[*at])) {
            Some(attempt) => attempt.push(transition),
            None => rollout.push(transition),
        }
        if transition.outcome != Outcome::Continued {
            self.finish_attempt(transition.stream, rollout);
        }
        if let Some((&oldest, group)) = self.open.first_key_value()
            && self.steps - group.opened_at > MAX_STEPS_OPEN
        {
            self.close(oldest, rollout);
        }
    }

    /// Hands over every group as it is.
    pub fn flush(&mut self, rollout: &mut Rollout) {
        while let Some((&oldest, _)) = self.open.first_key_value() {
            self.close(oldest, rollout);
        }
    }

    /// What keeps the scene from giving groups to learn from.
    pub fn problem(&self) -> Option<&'static str> {
        let (groups, alike) = self.starts;
        if groups == 0 && self.steps > PATIENCE {
            Some(
                "GRPO compares whole episodes, and no group of them has ended yet; set max_episode_steps, or use advantages=gae",
            )
        } else if groups >= FEWEST_GROUPS && 2 * alike < groups {
            Some(
                "the attempts of a GRPO group start differently, so it will learn slowly; let _reset() undo everything, and draw from Godot's global generator (randf and the like)",
            )
        } else {
            None
        }
    }

    fn finish_attempt(&mut self, agent: u64, rollout: &mut Rollout) {
        let Some((number, _)) = self.playing.remove(&agent) else { return };
        let Some(group) = self.open.get_mut(&number) else { return };
        group.finished += 1;
        if group.finished == self.size {
            self.close(number, rollout);
        }
    }

    fn close(&mut self, number: u64, rollout: &mut Rollout) {
        let Some(Group { mut attempts, .. }) = self.open.remove(&number) else { return };
        attempts.retain(|attempt| !attempt.is_empty());
        let firsts: Vec<_> =
            attempts.iter().map(|it| &it.inputs[..it.inputs.len() / it.len()]).collect();
        if let [first, others @ ..] = &firsts[..]
            && !others.is_empty()
        {
            self.starts.0 += 1;
            self.starts.1 += u64::from(others.iter().all(|other| is_same_start(first, other)));
        }
        let mut whole = Vec::new();
        for attempt in attempts {
            if attempt.outcomes.last() != Some(&Outcome::Continued) {
                whole.push(rollout.len()..rollout.len() + attempt.len());
            }
            attempt.transitions().for_each(|transition| rollout.push(transition));
        }
        if whole.len() > 1 {
            rollout.groups.push(whole);
        }
    }
}

pub fn is_same_start(a: &[f32], b: &[f32]) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= SAME_START * a.abs().max(1.0))
}
