//! The replay buffer of the off-policy learners.
//!
//! Each agent's steps are held back until their stretch is over, and are then stored side by side:
//! a row for each step, and one for the last state. So a state is stored once, and a hindsight goal
//! is a few rows away.

mod hindsight;
mod packing;
mod sampling;
mod table;

pub use hindsight::{Hindsight, Strategy};
pub use sampling::{Relabelling, ReplaySample};

use crate::rollout::{Outcome, Rollout, Transition};
use anyhow::{Result, ensure};
use knack_infer::goal::{GoalColumns, MAX_STRETCH, Verdict};
use knack_infer::input::InputLayout;
use knack_infer::space::Spaces;
use knack_infer::tensor_file::{TensorReader, TensorWriter};
use packing::Packing;
use std::collections::BTreeMap;
use std::ops::Range;
use table::Table;

/// With no goals there is no need to wait for an episode's end.
const PLAIN_STRETCH: usize = 16;

// A row starts with these columns.
const REWARD: usize = 0;
/// 1 if nothing more could be earned; with goals, that is a failure.
const IS_ENDED: usize = 1;
/// The steps of its stretch before this row, and the states after it: 0 in a last state's row.
const BEFORE: usize = 2;
const AFTER: usize = 3;
const HEAD: usize = 4;
/// After the columns that are saved, a row has the bits of its step's serial number, or of 0 for none.
const UNSAVED: usize = 1;

#[derive(Clone, Debug)]
struct Columns {
    input: Range<usize>,
    sample: Range<usize>,
    mask: Range<usize>,
    /// Under a scripted rule: whether the real goal was reached, then `ahead` and `is_reached` of
    /// each verdict. An `ahead` past the stretch stands for no verdict.
    ruling: Range<usize>,
}

#[derive(Clone)]
pub struct Replay {
    capacity: usize,
    layout: InputLayout,
    goals: Option<GoalColumns>,
    columns: Columns,
    packing: Packing,
    table: Table,
    transitions: usize,
    /// The steps that it has been given in this process.
    given: u32,
    /// The rows of each agent's unfinished stretch, its latest state last.
    open: BTreeMap<u64, Vec<f32>>,
}

/// A finished stretch.
pub struct Stretch<'a> {
    rows: &'a [f32],
    columns: &'a Columns,
}

impl Stretch<'_> {
    /// One more than there are steps.
    pub fn inputs(&self) -> impl Iterator<Item = &[f32]> + Clone {
        self.rows
            .chunks_exact(self.columns.ruling.end + UNSAVED)
            .map(|row| &row[self.columns.input.clone()])
    }

    pub fn rewards(&self) -> impl Iterator<Item = f32> {
        self.rows.chunks_exact(self.columns.ruling.end + UNSAVED).map(|row| row[REWARD])
    }
}

impl Replay {
    /// `verdicts` is how many a scripted rule gives for each step, if there is one.
    pub fn new(
        spaces: &Spaces,
        layout: InputLayout,
        capacity: usize,
        verdicts: Option<usize>,
    ) -> Self {
        let goals = GoalColumns::of(&spaces.observation);
        // Hindsight reads the goals where they lie in an input.
        let packing = Packing::new(spaces, layout, goals.is_none());
        let input = HEAD..HEAD + packing.size();
        let sample = input.end..input.end + spaces.action.size();
        let mask = sample.end..sample.end + spaces.action.mask_size();
        let ruling = mask.end..mask.end + verdicts.map_or(0, |count| 1 + 2 * count);
        Self {
            capacity,
            layout,
            goals,
            packing,
            table: Table::new(ruling.end + UNSAVED),
            columns: Columns { input, sample, mask, ruling },
            transitions: 0,
            given: 0,
            open: BTreeMap::new(),
        }
    }

    /// The transitions that can be sampled.
    pub fn len(&self) -> usize {
        self.transitions
    }

    pub fn is_empty(&self) -> bool {
        self.transitions == 0
    }

    pub fn bytes_per_row(&self) -> usize {
        self.columns.ruling.end * size_of::<f32>()
    }

    fn width(&self) -> usize {
        self.columns.ruling.end + UNSAVED
    }

    /// Shows `watch` each stretch that this finishes.
    pub fn add(&mut self, rollout: &Rollout, watch: &mut dyn FnMut(&Stretch)) {
        rollout.transitions().for_each(|transition| self.push(transition, watch));
    }

    fn push(&mut self, transition: Transition, watch: &mut dyn FnMut(&Stretch)) {
        let (width, columns) = (self.width(), self.columns.clone());
        let [input, next_input] =
            [transition.input, transition.next_input].map(|it| self.packing.pack(it));
        let transition = Transition { input: &input, next_input: &next_input, ..transition };
        let write_state = |row: &mut [f32], input: &[f32], mask: &[bool]| {
            row[columns.input.clone()].copy_from_slice(input);
            let mask = row[columns.mask.clone()].iter_mut().zip(mask);
            mask.for_each(|(stored, &allowed)| *stored = allowed.into());
        };
        let mut rows = self.open.remove(&transition.stream).unwrap_or_default();
        if let Some(latest) = rows.len().checked_sub(width) {
            let follows = rows[latest..][columns.input.clone()] == *transition.input;
            if follows {
                // The mask that the choice was made under wins over the one that was foretold.
                write_state(&mut rows[latest..], transition.input, transition.mask);
            }
            let longest = if self.goals.is_some() { MAX_STRETCH } else { PLAIN_STRETCH };
            if !follows || latest / width >= longest {
                self.close(std::mem::take(&mut rows), &[], watch);
            }
        }

        let start = rows.len().saturating_sub(width);
        rows.resize(start + 2 * width, 0.0);
        let (row, next) = rows[start..].split_at_mut(width);
        write_state(row, transition.input, transition.mask);
        write_state(next, transition.next_input, transition.next_mask);
        row[columns.sample.clone()].copy_from_slice(transition.sample);
        self.given = self.given.wrapping_add(1);
        row[columns.ruling.end] = f32::from_bits(self.given);
        (row[REWARD], row[IS_ENDED]) =
            (transition.reward, (transition.outcome == Outcome::Ended).into());
        if let Some((ruling, stored)) = transition.ruling.zip(row[columns.ruling].first_mut()) {
            *stored = ruling.is_reached.into();
        }
        let verdicts = transition.ruling.map_or(&[][..], |ruling| &ruling.hindsight);
        if transition.outcome == Outcome::Continued && verdicts.is_empty() {
            self.open.insert(transition.stream, rows);
        } else {
            self.close(rows, verdicts, watch);
        }
    }

    /// Stores the unfinished stretches as they are, for when their next steps will never come.
    pub fn close_all(&mut self) {
        for rows in std::mem::take(&mut self.open).into_values() {
            self.close(rows, &[], &mut |_| {});
        }
    }

    fn close(&mut self, mut rows: Vec<f32>, verdicts: &[Verdict], watch: &mut dyn FnMut(&Stretch)) {
        let (width, ruling) = (self.width(), self.columns.ruling.clone());
        let steps = rows.len() / width - 1;
        // Matched from the end, since a dropped chunk may have taken the stretch's start.
        let mut verdicts = verdicts.iter().rev();
        for (step, row) in rows.chunks_exact_mut(width).enumerate().rev() {
            (row[BEFORE], row[AFTER]) = (step as f32, (steps - step) as f32);
            for stored in row[ruling.clone()].rchunks_exact_mut(2).filter(|_| step < steps) {
                let verdict = verdicts
                    .next()
                    .map(|verdict| [verdict.ahead as f32, verdict.is_reached.into()]);
                stored.copy_from_slice(&verdict.unwrap_or([(steps + 1) as f32, 0.0]));
            }
        }
        watch(&Stretch { rows: &rows, columns: &self.columns });
        self.store(&rows);
    }

    fn store(&mut self, rows: &[f32]) {
        for row in rows.chunks_exact(self.width()) {
            self.table.push(row);
            self.transitions += usize::from(row[AFTER] > 0.0);
            while self.transitions > self.capacity {
                self.transitions -= usize::from(self.table.row(0)[AFTER] > 0.0);
                self.table.drop_first();
            }
        }
    }

    /// Stores as many of the latest rows as fit in `max_bytes`, and gives their number. Unfinished
    /// stretches are stored as cut: a resumed scene starts afresh.
    pub fn write(&self, file: &mut TensorWriter, name: &str, max_bytes: usize) -> usize {
        let mut whole = self.clone();
        whole.close_all();
        let count = whole.table.len().min(max_bytes / self.bytes_per_row());
        let mut bytes = Vec::with_capacity(count * self.bytes_per_row());
        for row in whole.table.len() - count..whole.table.len() {
            let saved = &whole.table.row(row)[..self.columns.ruling.end];
            bytes.extend_from_slice(bytemuck::cast_slice(saved));
        }
        file.bytes(name, bytes);
        count
    }

    /// Adds the `count` rows that [`Self::write`] stored.
    pub fn read(&mut self, file: &TensorReader, name: &str, count: usize) -> Result<()> {
        let bytes = file.bytes(name)?;
        ensure!(
            Some(bytes.len()) == count.checked_mul(self.bytes_per_row()),
            "its replay buffer has another layout; hindsight_goals and a scripted success rule cannot change on resume"
        );
        for (index, bytes) in bytes.chunks_exact(self.bytes_per_row()).enumerate() {
            let mut row: Vec<f32> = bytemuck::pod_collect_to_vec(bytes);
            row.resize(self.width(), 0.0);
            let is_sound = row.iter().all(|x| x.is_finite())
                && row[AFTER].fract() == 0.0
                && (0.0..=MAX_STRETCH.min(count - index - 1) as f32).contains(&row[AFTER])
                && (0.0..=MAX_STRETCH as f32).contains(&row[BEFORE]);
            ensure!(is_sound, "it is damaged (row {index} of its replay buffer)");
            self.store(&row);
        }
        Ok(())
    }
}
