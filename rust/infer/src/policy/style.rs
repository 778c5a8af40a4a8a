//! The dial between a policy that was taught a taste and the one that it started as.

use super::{Batch, Policy};
use std::borrow::Cow;
use std::sync::Arc;

fn between(from: f32, to: f32, share: f32) -> f32 {
    from + share * (to - from)
}

impl Policy {
    /// This policy with a dial, at whose 0 it plays as `start`. Both have the same inputs.
    pub fn with_dial(&self, start: &Self) -> Self {
        Self { unstyled: Some(Arc::new(Self { unstyled: None, ..start.clone() })), ..self.clone() }
    }

    /// A policy whose weights lie this `share` of the way from those of `start` to its own.
    pub fn part_way_from(&self, start: &Self, share: f32) -> Self {
        let pairs = start.parameters.iter().zip(&self.parameters);
        let parameters = pairs.map(|(&from, &to)| between(from, to, share)).collect();
        Self { parameters, ..self.clone() }
    }

    pub(super) fn log_std_at(&self, style: f32) -> Cow<'_, [f32]> {
        let Some(start) = self.unstyled.as_ref().filter(|_| style < 1.0) else {
            return self.log_std().into();
        };
        let pairs = start.log_std().iter().zip(self.log_std());
        pairs.map(|(&from, &to)| between(from, to, style)).collect()
    }

    /// Mixes the unstyled policy's outputs into the rows that ask for less than the whole style.
    pub(super) fn turn_style_down(&self, batch: &mut Batch) {
        let is_turned_down = batch.styles.iter().any(|&style| style < 1.0);
        // Its memory must keep up, since the dial may be turned at any time.
        let is_needed = |start: &&Arc<Self>| is_turned_down || start.model.has_memory;
        let Some(start) = self.unstyled.as_ref().filter(is_needed) else { return };
        let space = &self.behavior.spaces.action;
        std::mem::swap(&mut batch.outputs, &mut batch.unstyled_outputs);
        start.run(batch, (self.model.memory_size(), self.memory_size()));
        std::mem::swap(&mut batch.outputs, &mut batch.unstyled_outputs);
        let plain = &mut batch.unstyled_outputs;
        let rows = batch.outputs.chunks_exact_mut(space.size());
        let rows = rows.zip(plain.chunks_exact_mut(space.size())).zip(&batch.styles);
        for ((row, plain), &style) in rows.filter(|(_, style)| **style < 1.0) {
            if style == 0.0 {
                row.copy_from_slice(plain);
                continue;
            }
            // Before the squash, an output far past its limit would take up most of the dial.
            self.squash.apply(space, row);
            start.squash.apply(space, plain);
            row.iter_mut().zip(plain).for_each(|(own, plain)| *own = between(*plain, *own, style));
            self.squash.undo(space, row);
        }
    }
}
