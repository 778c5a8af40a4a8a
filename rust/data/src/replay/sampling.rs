//! Draws transitions from the buffer, and gives each its goal, reward and ending.

use super::{AFTER, BEFORE, IS_ENDED, REWARD, Replay, Strategy};
use crate::rollout::{Outcome, Rollout};
use knack_infer::goal::{self, GoalColumns, GoalRule};
use knack_infer::random::Rng;
use rand::RngExt;

/// The share of hindsight draws that insist on a goal which was not met before the step.
const INSISTING: f64 = 0.75;
const MOST_REDRAWS: usize = 16;

#[derive(Clone, Copy)]
enum Goal {
    Own,
    /// The achieved goal of this row, and what a scripted rule said of that.
    Hindsight(usize, Option<bool>),
    /// The desired goal of this row.
    Borrowed(usize),
}

#[derive(Clone, Copy)]
pub struct Relabelling<'a> {
    pub rule: &'a GoalRule,
    pub strategy: Strategy,
    /// Hindsight goals for each real one.
    pub goals: usize,
    /// The share of those that give way to the real goal of any other step. Hindsight goals lie where the
    /// agent has been, and these tie what it did there to where it is asked to go (Pitis et al. 2020).
    pub borrowed_share: f64,
    /// What the future is worth after a failure; at 0, dying would beat searching.
    pub failure_value: f32,
}

/// Sampled transitions, with the goal's reward added to their own.
#[derive(Default)]
pub struct ReplaySample {
    pub steps: Rollout,
    /// How many have a hindsight goal, and how many of those reach it.
    pub relabelled: usize,
    pub relabelled_successes: usize,
}

impl ReplaySample {
    pub fn clear(&mut self) {
        self.steps.clear();
        (self.relabelled, self.relabelled_successes) = (0, 0);
    }
}

impl Replay {
    /// Adds `count` transitions to `drawn`. The buffer must not be empty.
    pub fn sample(
        &self,
        count: usize,
        relabelling: Option<Relabelling>,
        rng: &mut Rng,
        drawn: &mut ReplaySample,
    ) {
        let columns = &self.columns;
        for _ in 0..count {
            let goals = relabelling.zip(self.goals);
            let (index, goal) = match goals {
                Some((relabelling, goals)) if rng.random_range(0..=relabelling.goals) > 0 => {
                    let (index, hindsight) = self.step_with_hindsight(relabelling, goals, rng);
                    // A script has ruled on hindsight goals alone.
                    let borrows = !relabelling.rule.is_scripted
                        && rng.random_bool(relabelling.borrowed_share);
                    (index, if borrows { Goal::Borrowed(self.any_step(rng)) } else { hindsight })
                }
                _ => (self.any_step(rng), Goal::Own),
            };
            let (row, next) = (self.table.row(index), self.table.row(index + 1));
            let steps = &mut drawn.steps;
            self.packing.unpack(&row[columns.input.clone()], &mut steps.inputs);
            self.packing.unpack(&next[columns.input.clone()], &mut steps.next_inputs);
            steps.samples.extend_from_slice(&row[columns.sample.clone()]);
            steps.masks.extend(row[columns.mask.clone()].iter().map(|&x| x != 0.0));
            steps.next_masks.extend(next[columns.mask.clone()].iter().map(|&x| x != 0.0));
            steps.rewards.push(row[REWARD]);
            steps.serials.push(row[columns.ruling.end].to_bits().checked_sub(1));
            let goes_on = row[IS_ENDED] == 0.0;
            steps.outcomes.push(if goes_on { Outcome::Continued } else { Outcome::Ended });
            if let Some((relabelling, goals)) = goals {
                self.give_goal(index, goal, relabelling, goals, drawn);
            }
        }
    }

    /// At least every other row is a step, so this takes two draws at most on average.
    fn any_step(&self, rng: &mut Rng) -> usize {
        loop {
            let index = rng.random_range(0..self.table.len());
            if self.table.row(index)[AFTER] > 0.0 {
                return index;
            }
        }
    }

    fn input(&self, index: usize) -> &[f32] {
        &self.table.row(index)[self.columns.input.clone()]
    }

    /// Where an object is seldom touched, nearly every hindsight goal is one that was met before the
    /// step, and teaches nothing. So some draws are repeated until they find one that was not.
    fn step_with_hindsight(
        &self,
        relabelling: Relabelling,
        goals: GoalColumns,
        rng: &mut Rng,
    ) -> (usize, Goal) {
        let achieved = |index: usize| &self.input(index)[goals.achieved()];
        let mut redraws = if rng.random_bool(INSISTING) { MOST_REDRAWS } else { 0 };
        loop {
            let index = self.any_step(rng);
            let goal = self.hindsight(index, relabelling.strategy, rng).unwrap_or(Goal::Own);
            let was_met = matches!(goal, Goal::Hindsight(source, _)
                if relabelling.rule.is_within_tolerance(achieved(index), achieved(source)));
            if redraws == 0 || !was_met {
                return (index, goal);
            }
            redraws -= 1;
        }
    }

    /// Completes the last transition in `drawn`, which is the one at `index`.
    fn give_goal(
        &self,
        index: usize,
        given: Goal,
        relabelling: Relabelling,
        goals: GoalColumns,
        drawn: &mut ReplaySample,
    ) {
        let (rule, row, input) =
            (relabelling.rule, self.table.row(index), |index| self.input(index));
        let (desired, ruled) = match given {
            Goal::Hindsight(source, ruled) => (&input(source)[goals.achieved()], ruled),
            Goal::Borrowed(source) => (&input(source)[goals.desired()], None),
            Goal::Own => (
                &input(index)[goals.desired()],
                row[self.columns.ruling.clone()].first().map(|&x| x != 0.0),
            ),
        };
        let is_reached = ruled.unwrap_or_else(|| {
            rule.is_within_tolerance(&input(index + 1)[goals.achieved()], desired)
        });
        let is_hindsight = matches!(given, Goal::Hindsight(..));
        drawn.relabelled += usize::from(is_hindsight);
        drawn.relabelled_successes += usize::from(is_hindsight && is_reached);

        let steps = &mut drawn.steps;
        let last = steps.len() - 1;
        // The next state keeps the goal too: a value is about one goal, even if the game changes it.
        for inputs in [&mut steps.inputs, &mut steps.next_inputs] {
            goals.aim(rule, self.layout, &mut inputs[last * self.columns.input.len()..], desired);
        }
        steps.rewards[last] += goal::reward(is_reached);
        if steps.outcomes[last] == Outcome::Ended {
            steps.rewards[last] += relabelling.failure_value;
        } else if is_reached && rule.ends_on_success {
            steps.outcomes[last] = Outcome::Ended;
        }
    }

    fn hindsight(&self, index: usize, strategy: Strategy, rng: &mut Rng) -> Option<Goal> {
        let row = self.table.row(index);
        // The start of the oldest stretch may have been dropped.
        let (before, after) = ((row[BEFORE] as usize).min(index), row[AFTER] as usize);
        let source = |ahead: i32| index.saturating_add_signed(ahead as isize);
        let Some((_, verdicts)) = row[self.columns.ruling.clone()].split_first() else {
            let ahead = strategy.pick(before, after, rng);
            return Some(Goal::Hindsight(
                ahead.map_or_else(|| self.any_step(rng) + 1, source),
                None,
            ));
        };
        let verdict =
            verdicts.chunks_exact(2).nth(rng.random_range(0..(verdicts.len() / 2).max(1)))?;
        let ahead = verdict[0] as i32;
        (-(before as i32)..=after as i32)
            .contains(&ahead)
            .then(|| Goal::Hindsight(source(ahead), Some(verdict[1] != 0.0)))
    }
}
