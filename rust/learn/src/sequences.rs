//! Runs a model with a memory over the steps of episodes, and cuts those into sequences to learn from.

use crate::network::gather_into;
use knack_infer::model::{Activations, Model, Sequences, Span};

/// The most steps that a gradient goes back through. A memory can hold on for longer, but only
/// what has proved useful within this many.
pub const LONGEST_SEQUENCE: usize = 128;
/// Enough for several sequences to share each product, and few enough to stay in the cache.
const ROWS_AT_A_TIME: usize = 512;

/// Rows of a table that follow each other in one episode.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    pub rows: Vec<usize>,
    /// How many of the first have no loss, and are there for the gradient to go back through.
    pub lead_in: usize,
}

impl Sequence {
    pub fn own_rows(&self) -> &[usize] {
        &self.rows[self.lead_in..]
    }
}

/// Cuts an episode's `rows`, of which the first `lead_in` have no loss. It cuts from the end, so that
/// what comes last, such as an outcome, has all that it can of what led to it.
pub fn cut(rows: &[usize], lead_in: usize) -> impl Iterator<Item = Sequence> {
    let mut end = rows.len();
    rows.rchunks(LONGEST_SEQUENCE).filter_map(move |rows| {
        end -= rows.len();
        let lead_in = lead_in.saturating_sub(end);
        (lead_in < rows.len()).then(|| Sequence { rows: rows.to_vec(), lead_in })
    })
}

/// Some sequences, or for a model with no memory some rows, to take a gradient step on.
#[derive(Default)]
pub struct Minibatch {
    /// Those whose inputs are needed, and those that have a loss.
    pub input_rows: Vec<usize>,
    pub rows: Vec<usize>,
    spans: Vec<Span>,
}

impl Minibatch {
    pub fn clear(&mut self) {
        self.input_rows.clear();
        self.rows.clear();
        self.spans.clear();
    }

    pub fn add_rows(&mut self, rows: &[usize]) {
        self.input_rows.extend_from_slice(rows);
        self.rows.extend_from_slice(rows);
    }

    pub fn add(&mut self, sequence: &Sequence) {
        self.input_rows.extend_from_slice(&sequence.rows);
        self.rows.extend_from_slice(sequence.own_rows());
        self.spans.push(Span { length: sequence.rows.len(), lead_in: sequence.lead_in });
    }

    /// `memories` has what a `model` remembered before each row of the table.
    pub fn describe(&self, model: &Model, memories: &[f32], out: &mut Sequences) {
        let size = model.memory_size();
        out.clear();
        out.spans.extend_from_slice(&self.spans);
        let mut start = 0;
        for span in &self.spans {
            out.memories.extend_from_slice(&memories[self.input_rows[start] * size..][..size]);
            start += span.length;
        }
    }
}

/// What a model made of the rows of a table.
#[derive(Default)]
pub struct Unrolled {
    pub outputs: Vec<f32>,
    /// What it remembered before each row, and after the last row of each run.
    pub memories: Vec<f32>,
    pub last_memories: Vec<f32>,
}

/// Goes through each run of rows of the table of scaled `inputs`. A run comes with the memory before
/// it, which is empty at the start of an episode. Every row is in one run.
pub fn unroll<'a>(
    (model, parameters): (&Model, &[f32]),
    inputs: &[f32],
    runs: impl Iterator<Item = (&'a [usize], &'a [f32])>,
) -> Unrolled {
    let (size, width, count) =
        (model.memory_size(), model.outputs(), inputs.len() / model.inputs());
    let mut all = Unrolled {
        outputs: vec![0.0; count * width],
        memories: vec![0.0; count * size],
        last_memories: Vec::new(),
    };
    let (mut runs, mut state) = (runs.peekable(), Activations::default());
    let (mut rows, mut sequences) = (Vec::new(), Sequences::default());
    let (mut gathered, mut outputs) = (Vec::new(), Vec::new());
    while runs.peek().is_some() {
        rows.clear();
        sequences.clear();
        while let Some((run, memory)) = runs.next_if(|_| rows.len() < ROWS_AT_A_TIME) {
            rows.extend_from_slice(run);
            sequences.spans.push(Span { length: run.len(), lead_in: 0 });
            sequences.memories.extend_from_slice(memory);
            sequences.memories.resize(sequences.spans.len() * size, 0.0);
        }
        gather_into(&mut gathered, inputs, model.inputs(), &rows);
        model.forward(parameters, (&gathered, &sequences), &mut state, &mut outputs);
        for (number, (start, span)) in sequences.placed(rows.len()).enumerate() {
            let mut memory = &sequences.memories[number * size..][..size];
            for (at, row) in rows.iter().enumerate().skip(start).take(span.length) {
                all.outputs[row * width..][..width]
                    .copy_from_slice(&outputs[at * width..][..width]);
                all.memories[row * size..][..size].copy_from_slice(memory);
                memory = &state.memories()[at * size..][..size];
            }
            all.last_memories.extend_from_slice(memory);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_with_a_loss_is_in_one_sequence_and_the_last_is_whole() {
        let rows: Vec<_> = (0..3 * LONGEST_SEQUENCE + 5).collect();
        let sequences: Vec<_> = cut(&rows, LONGEST_SEQUENCE + 10).collect();
        let shapes: Vec<_> = sequences.iter().map(|it| (it.rows.len(), it.lead_in)).collect();
        assert_eq!(shapes, [(LONGEST_SEQUENCE, 0), (LONGEST_SEQUENCE, 5)]);
        let own: Vec<_> = sequences.iter().rev().flat_map(Sequence::own_rows).copied().collect();
        assert_eq!(own, rows[LONGEST_SEQUENCE + 10..]);
    }
}
