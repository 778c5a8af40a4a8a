//! Running statistics, and the fixed scaling of inputs that a policy carries.

use crate::model::Model;
use crate::tensor_file::{TensorReader, TensorWriter};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub const CLIP: f32 = 10.0;
const VARIANCE_FLOOR: f64 = 1e-8;
/// For small values the floor is at most this share of their square, or it would drown them.
const FLOOR_SHARE: f64 = 1e-2;
/// Values whose spread is within this share of their size differ only by rounding.
pub const ROUNDING: f32 = 2.0 * f32::EPSILON;
/// While a network learns, the spread of an input that it ignores: every value is scaled to 0.
pub const IGNORED: f32 = f32::INFINITY;

#[derive(Clone, Debug, PartialEq)]
pub struct Normalizer {
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
    /// Inputs are held within this many standard deviations. Only imported policies differ in it.
    pub clip: f32,
}

impl Normalizer {
    pub fn apply(&self, rows: &[f32], out: &mut Vec<f32>) {
        out.clear();
        let clip = self.clip;
        for row in rows.chunks_exact(self.mean.len()) {
            let columns = row.iter().zip(&self.mean).zip(&self.std);
            out.extend(columns.map(|((x, mean), std)| ((x - mean) / std).max(-clip).min(clip)));
        }
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>) {
        file.floats("input.mean", &[self.mean.len()], &self.mean);
        file.floats("input.std", &[self.std.len()], &self.std);
    }

    pub fn read(file: &TensorReader, size: usize) -> Result<Self> {
        let (mean, std) = (file.floats("input.mean", &[size])?, file.floats("input.std", &[size])?);
        ensure!(std.iter().all(|&std| std > 0.0), "it is damaged (input.std is not positive)");
        Ok(Self { mean, std, clip: CLIP })
    }

    pub fn applied(&self, rows: &[f32]) -> Vec<f32> {
        let mut out = Vec::with_capacity(rows.len());
        self.apply(rows, &mut out);
        out
    }

    /// Zeroes a network's weights for the [`IGNORED`] inputs.
    pub fn zero_ignored(&self, model: &Model, parameters: &mut [f32]) {
        let ignored = (0..self.std.len()).filter(|&input| self.std[input] == IGNORED);
        model.ignore(parameters, ignored);
    }

    /// As a file holds it, beside weights that have been through [`Self::zero_ignored`].
    pub fn stored(mut self) -> Self {
        self.std.iter_mut().filter(|std| **std == IGNORED).for_each(|std| *std = 1.0);
        self
    }
}

/// Mean and variance of each column over all rows so far (Welford's method, in 64 bits so that
/// values far from zero keep their spread).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningMoments {
    count: u64,
    /// The mean and the sum of squared deviations of each column.
    columns: Vec<(f64, f64)>,
    /// False in an older checkpoint, whose networks learned with the whole floor and still need it.
    #[serde(default)]
    floor_shrinks: bool,
}

impl RunningMoments {
    pub fn new(size: usize) -> Self {
        Self { count: 0, columns: vec![(0.0, 0.0); size], floor_shrinks: true }
    }

    pub fn of(rows: &[f32], size: usize) -> Self {
        let mut moments = Self::new(size);
        moments.add(rows);
        moments
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn size(&self) -> usize {
        self.columns.len()
    }

    pub fn add(&mut self, rows: &[f32]) {
        rows.chunks_exact(self.size()).for_each(|row| self.add_row(row));
    }

    pub fn add_row<'a>(&mut self, row: impl IntoIterator<Item = &'a f32>) {
        self.count += 1;
        let weight = 1.0 / self.count as f64;
        for (&x, (mean, squares)) in row.into_iter().zip(&mut self.columns) {
            let deviation = f64::from(x) - *mean;
            *mean += deviation * weight;
            *squares += deviation * (f64::from(x) - *mean);
        }
    }

    /// As [`Self::add`] but for rounding, and faster for many short rows (Chan et al. 1979).
    pub fn add_at_once(&mut self, rows: &[f32]) {
        let size = self.size();
        let (earlier, added) = (self.count as f64, (rows.len() / size) as f64);
        for (column, (mean, squares)) in self.columns.iter_mut().enumerate() {
            // Measured from the first value, a constant has no spread at all.
            let first = f64::from(rows[column]);
            let offsets = rows[column..].iter().step_by(size).map(|&x| f64::from(x) - first);
            let (sum, of_squares) = offsets.fold((0.0, 0.0), |(a, b), x| (a + x, b + x * x));
            let deviation = first + sum / added - *mean;
            *mean += deviation * (added / (earlier + added));
            *squares += (of_squares - sum * sum / added).max(0.0)
                + deviation * deviation * earlier * added / (earlier + added);
        }
        self.count += added as u64;
    }

    /// The mean and standard deviation of one column; 0 and 1 before any row. The deviation is at
    /// least 1e-4.
    pub fn column(&self, index: usize) -> (f32, f32) {
        self.floored(index, VARIANCE_FLOOR)
    }

    pub fn normalizer(&self) -> Normalizer {
        self.normalizer_by(|index| self.column(index))
    }

    /// For values in any unit, such as rewards. `sizes` shows how large they are in that unit.
    pub fn normalizer_in_units_of(&self, sizes: &Self) -> Normalizer {
        self.normalizer_by(|index| {
            let square = sizes.columns[index].0.powi(2) + sizes.variance(index);
            self.floored(index, sizes.floor_for(square))
        })
    }

    /// For a network's inputs, in any unit. Those that have not varied are [`IGNORED`].
    pub fn input_normalizer(&self) -> Normalizer {
        self.normalizer_by(|index| {
            let (mean, std) = self.floored(index, self.floor_for(self.variance(index)));
            let is_constant = self.count > 0 && self.spread(index) <= ROUNDING * mean.abs();
            (mean, if is_constant { IGNORED } else { std })
        })
    }

    /// The standard deviation of one column, with no floor.
    pub fn spread(&self, index: usize) -> f32 {
        self.variance(index).sqrt() as f32
    }

    /// Whether these moments come from a checkpoint that was written before inputs were ignored.
    pub fn has_fixed_floor(&self) -> bool {
        !self.floor_shrinks
    }

    fn variance(&self, index: usize) -> f64 {
        self.columns[index].1 / self.count.max(1) as f64
    }

    fn floor_for(&self, square: f64) -> f64 {
        match self.floor_shrinks && square > 0.0 {
            true => VARIANCE_FLOOR.min(FLOOR_SHARE * square),
            false => VARIANCE_FLOOR,
        }
    }

    fn floored(&self, index: usize, floor: f64) -> (f32, f32) {
        if self.count == 0 {
            return (0.0, 1.0);
        }
        let std = (self.variance(index) + floor).sqrt() as f32;
        (self.columns[index].0 as f32, std.max(f32::MIN_POSITIVE))
    }

    fn normalizer_by(&self, column: impl Fn(usize) -> (f32, f32)) -> Normalizer {
        let (mean, std) = (0..self.size()).map(column).unzip();
        Normalizer { mean, std, clip: CLIP }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_spread_far_from_zero_is_kept_across_batches() {
        let mut moments = RunningMoments::of(&[5000.25, 7.0], 2);
        moments.add(&[4999.75, 7.0]);
        let scaled = moments.normalizer().applied(&[5000.5, 7.0, 0.0, 8.0]);
        assert!((scaled[0] - 2.0).abs() < 1e-5);
        assert_eq!(scaled[1..], [0.0, -CLIP, CLIP]);
    }

    #[test]
    fn a_tiny_input_keeps_its_spread_and_rounding_is_no_spread() {
        let rows = [1e-9, 0.0, 100.0, 1e6, -1e-9, 0.0, 100f32.next_up(), 1e6 + 1.0];
        let normalizer = RunningMoments::of(&rows, 4).input_normalizer();
        let scaled = normalizer.applied(&[2e-9, 5.0, 99.0, 1e6]);
        assert!((scaled[0] - 2.0).abs() < 0.02, "{scaled:?}");
        assert_eq!(scaled[1..], [0.0, 0.0, -1.0]);
        assert_eq!(normalizer.stored().std[1..3], [1.0, 1.0]);
    }

    #[test]
    fn the_moments_of_an_older_checkpoint_scale_a_tiny_input_as_they_did() {
        let stored = r#"{"count": 2, "columns": [[0.0, 2e-18], [7.0, 0.0]]}"#;
        let moments: RunningMoments = serde_json::from_str(stored).unwrap();
        assert_eq!(moments.input_normalizer().std, [1e-4, IGNORED]);
    }
}
