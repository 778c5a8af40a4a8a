//! Joins a rollout's rows into episodes for a policy with a memory, and joins those to the last rollout's.
//!
//! With many agents a rollout has few steps of each. So the learner keeps each agent's latest steps as
//! the lead-in of its next sequence, and a gradient can reach what it saw before the rollout began.

use crate::network::gather;
use crate::sequences::{self, LONGEST_SEQUENCE, Sequence, Unrolled, unroll};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_infer::model::Model;
use std::collections::BTreeMap;
use std::sync::Arc;

/// All lead-ins together have at most this many rows for each of the rollout's, which bounds the work.
const LEAD_IN_SHARE: usize = 3;

/// Rows that a sequence may start at.
#[derive(Clone, Default)]
struct Table {
    /// Unscaled.
    pub inputs: Vec<f32>,
    /// What the actor remembered before each row as it played, and what the critic made of the same.
    pub actor_memories: Vec<f32>,
    pub critic_memories: Vec<f32>,
}

/// An episode that was under way at the end of a rollout.
struct OpenEpisode {
    latest: Table,
    next_input: Vec<f32>,
    /// The critic and the anchor do not play, so only the learner knows what they remember.
    next_critic_memory: Vec<f32>,
    next_anchor_memory: Vec<f32>,
}

/// By stream.
#[derive(Clone, Default)]
pub struct OpenEpisodes(BTreeMap<u64, Arc<OpenEpisode>>);

/// The rows that one rollout has of one episode.
struct Fragment {
    rows: Vec<usize>,
    earlier: Option<Arc<OpenEpisode>>,
}

pub struct Fragments<'a> {
    rollout: &'a Rollout,
    all: Vec<Fragment>,
    critic: Unrolled,
    anchor: Unrolled,
}

/// A rollout as sequences. Its rows keep their numbers, and those of the lead-ins follow.
#[derive(Default)]
pub struct CutRollout {
    pub sequences: Vec<Sequence>,
    pub lead_in_inputs: Vec<f32>,
    /// For all rows.
    pub actor_memories: Vec<f32>,
    pub critic_memories: Vec<f32>,
}

fn row(table: &[f32], width: usize, index: usize) -> &[f32] {
    &table[index * width..][..width]
}

impl OpenEpisodes {
    /// Takes out the episodes that `rollout` goes on with.
    pub fn join<'a>(
        &mut self,
        rollout: &'a Rollout,
        successors: &[Option<usize>],
    ) -> Fragments<'a> {
        let mut is_first = vec![true; rollout.len()];
        successors.iter().flatten().for_each(|&row| is_first[row] = false);
        let firsts = rollout.transitions().enumerate().filter(|(row, _)| is_first[*row]);
        let fragment = |(first, step): (usize, Transition)| {
            let is_fresh = step.memory.iter().all(|&it| it == 0.0);
            let earlier = self.0.remove(&step.stream);
            Fragment {
                rows: std::iter::successors(Some(first), |&row| successors[row]).collect(),
                earlier: earlier.filter(|it| !is_fresh && it.next_input == step.input),
            }
        };
        let all = firsts.map(fragment).collect();
        Fragments { rollout, all, critic: Unrolled::default(), anchor: Unrolled::default() }
    }
}

impl Fragments<'_> {
    fn unroll(
        &self,
        network: (&Model, &[f32]),
        scaled: &[f32],
        memory: fn(&OpenEpisode) -> &[f32],
    ) -> Unrolled {
        let runs =
            self.all.iter().map(|it| (&it.rows[..], it.earlier.as_deref().map_or(&[][..], memory)));
        unroll(network, scaled, runs)
    }

    /// The critic's output for each of the rollout's `scaled` inputs.
    pub fn run_critic(&mut self, critic: (&Model, &[f32]), scaled: &[f32]) -> Vec<f32> {
        self.critic = self.unroll(critic, scaled, |earlier| &earlier.next_critic_memory);
        self.critic.outputs.clone()
    }

    /// After [`Self::run_critic`]: its output for the `scaled` states that follow the `last` rows of
    /// the fragments, which are in rising order.
    pub fn run_critic_on(
        &self,
        critic: (&Model, &[f32]),
        last: &[usize],
        scaled: &[f32],
    ) -> Vec<f32> {
        let memories = self.critic.last_memories.chunks_exact(critic.0.memory_size());
        let place = |it: &Fragment| [last.partition_point(|row| Some(row) < it.rows.last())];
        let places: Vec<_> = self.all.iter().map(place).collect();
        unroll(critic, scaled, places.iter().map(|it| &it[..]).zip(memories)).outputs
    }

    pub fn run_anchor(&mut self, anchor: (&Model, &[f32]), scaled: &[f32]) -> Vec<f32> {
        self.anchor = self.unroll(anchor, scaled, |earlier| &earlier.next_anchor_memory);
        std::mem::take(&mut self.anchor.outputs)
    }

    /// Leaves the episodes that go on in `open`.
    pub fn cut(self, model: &Model, open: &mut OpenEpisodes) -> CutRollout {
        let Self { rollout, all, critic, anchor } = self;
        let (width, size, count) = (model.inputs(), model.memory_size(), rollout.len());
        let mut cut = CutRollout {
            actor_memories: rollout.memories.clone(),
            critic_memories: critic.memories,
            ..CutRollout::default()
        };
        cut.critic_memories.resize(count * size, 0.0);
        let joined = all.iter().filter(|it| it.earlier.is_some()).count();
        let longest_lead_in = LEAD_IN_SHARE * count / joined.max(1);
        for (number, Fragment { rows: own, earlier }) in all.iter().enumerate() {
            let first = count + cut.lead_in_inputs.len() / width;
            let missing = own.len().next_multiple_of(LONGEST_SEQUENCE) - own.len();
            let lead_in = earlier.as_ref().map_or(0, |earlier| {
                cut.add_lead_in(&earlier.latest, (width, size), missing.min(longest_lead_in))
            });
            let rows: Vec<_> = (first..first + lead_in).chain(own.iter().copied()).collect();
            cut.sequences.extend(sequences::cut(&rows, lead_in));

            let last = rows[rows.len() - 1];
            if rollout.outcomes[last] == Outcome::Continued {
                let latest = &rows[rows.len().saturating_sub(LONGEST_SEQUENCE - 1)..];
                let input = |&index: &usize| match index.checked_sub(count) {
                    Some(index) => row(&cut.lead_in_inputs, width, index),
                    None => row(&rollout.inputs, width, index),
                };
                let next = |it: &[f32]| it.chunks(size).nth(number).unwrap_or_default().to_vec();
                let episode = OpenEpisode {
                    latest: Table {
                        inputs: Vec::from_iter(latest.iter().map(input)).concat(),
                        actor_memories: gather(&cut.actor_memories, size, latest),
                        critic_memories: gather(&cut.critic_memories, size, latest),
                    },
                    next_input: row(&rollout.next_inputs, width, last).to_vec(),
                    next_critic_memory: next(&critic.last_memories),
                    next_anchor_memory: next(&anchor.last_memories),
                };
                open.0.insert(rollout.streams[last], Arc::new(episode));
            }
        }
        cut
    }
}

impl CutRollout {
    /// Appends at most `most` of the last rows of `latest`, and gives their number.
    fn add_lead_in(&mut self, latest: &Table, (width, size): (usize, usize), most: usize) -> usize {
        let count = most.min(latest.inputs.len() / width);
        for (all, rows, width) in [
            (&mut self.lead_in_inputs, &latest.inputs, width),
            (&mut self.actor_memories, &latest.actor_memories, size),
            (&mut self.critic_memories, &latest.critic_memories, size),
        ] {
            all.extend_from_slice(&rows[rows.len() - count * width..]);
        }
        count
    }
}
