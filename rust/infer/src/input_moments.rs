//! The statistics from which a model's inputs are scaled.
//!
//! A plain input has its own. A list's values share those of their column over all items, so that an
//! item is scaled alike in every slot, and a grid's share those of their channel.

use crate::model::{InputRole, Model};
use crate::normalizer::{CLIP, IGNORED, Normalizer, RunningMoments};
use crate::part::{ListShape, PartKind};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputMoments {
    #[serde(flatten)]
    plain: RunningMoments,
    /// For each encoder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shared: Vec<RunningMoments>,
}

impl InputMoments {
    pub fn new(model: &Model) -> Self {
        let shared = model.encoders.iter().map(|it| RunningMoments::new(it.kind.channels()));
        let plain = RunningMoments::new(model.plain_columns().map(|it| it.len()).sum());
        Self { plain, shared: shared.collect() }
    }

    pub fn fits(&self, model: &Model) -> bool {
        let sizes =
            |it: &Self| (it.plain.size(), Vec::from_iter(it.shared.iter().map(|it| it.size())));
        sizes(self) == sizes(&Self::new(model))
    }

    /// The number of rows so far.
    pub fn count(&self) -> u64 {
        self.plain.count()
    }

    /// See [`RunningMoments::has_fixed_floor`].
    pub fn has_fixed_floor(&self) -> bool {
        self.plain.has_fixed_floor()
    }

    pub fn add(&mut self, model: &Model, rows: &[f32]) {
        if model.encoders.is_empty() {
            return self.plain.add(rows);
        }
        for row in rows.chunks_exact(model.inputs()) {
            self.plain.add_row(model.plain_columns().flat_map(|columns| &row[columns]));
            // Older observations have been counted as the newest.
            for (encoder, moments) in model.encoders.iter().zip(&mut self.shared) {
                let values = &row[encoder.columns.clone()];
                match encoder.kind {
                    PartKind::List(shape) => shape.items(values).for_each(|it| moments.add_row(it)),
                    PartKind::Grid(_) | PartKind::Image(_) => moments.add_at_once(values),
                }
            }
        }
    }

    /// Inputs that have not varied are [`IGNORED`], and so is a list that has always been empty.
    pub fn normalizer(&self, model: &Model) -> Normalizer {
        let plain = self.plain.input_normalizer();
        if model.encoders.is_empty() {
            return plain;
        }
        let shared = model.encoders.iter().zip(&self.shared);
        let shared: Vec<_> = shared.map(|(it, moments)| by_channel(it.kind, moments)).collect();
        let of = |normalizer: &Normalizer, at: usize| (normalizer.mean[at], normalizer.std[at]);
        let scaling = |input| match model.role(input) {
            InputRole::Plain(number) => of(&plain, number),
            InputRole::Channel { encoder, channel } => of(&shared[encoder], channel),
            InputRole::Mark { encoder }
                if self.count() > 0 && self.shared[encoder].count() == 0 =>
            {
                (0.0, IGNORED)
            }
            InputRole::Mark { .. } => (0.0, 1.0),
        };
        let (mean, std) = (0..model.inputs()).map(scaling).unzip();
        Normalizer { mean, std, clip: CLIP }
    }
}

/// An offset keeps its direction, and is measured in the root mean square of its length.
fn by_channel(kind: PartKind, moments: &RunningMoments) -> Normalizer {
    let mut normalizer = moments.input_normalizer();
    let PartKind::List(ListShape { axes, .. }) = kind else { return normalizer };
    let squares =
        (0..axes).map(|axis| normalizer.mean[axis].powi(2) + moments.spread(axis).powi(2));
    let length = squares.sum::<f32>().sqrt();
    normalizer.mean[..axes].fill(0.0);
    normalizer.std[..axes].fill(if length.is_normal() { length } else { 1.0 });
    normalizer
}
