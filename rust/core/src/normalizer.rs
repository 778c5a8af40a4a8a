//! Running statistics, and the fixed scaling of inputs that a policy carries.

use crate::tensor_file::{TensorReader, TensorWriter};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub const CLIP: f32 = 10.0;
const VARIANCE_FLOOR: f64 = 1e-8;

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
}

/// Mean and variance of each column over all rows so far (Welford's method, in 64 bits so that
/// values far from zero keep their spread).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningMoments {
    count: u64,
    /// The mean and the sum of squared deviations of each column.
    columns: Vec<(f64, f64)>,
}

impl RunningMoments {
    pub fn new(size: usize) -> Self {
        Self { count: 0, columns: vec![(0.0, 0.0); size] }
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
        for row in rows.chunks_exact(self.size()) {
            self.count += 1;
            let weight = 1.0 / self.count as f64;
            for (&x, (mean, squares)) in row.iter().zip(&mut self.columns) {
                let deviation = f64::from(x) - *mean;
                *mean += deviation * weight;
                *squares += deviation * (f64::from(x) - *mean);
            }
        }
    }

    /// The mean and standard deviation of one column; 0 and 1 before any row.
    pub fn column(&self, index: usize) -> (f32, f32) {
        if self.count == 0 {
            return (0.0, 1.0);
        }
        let (mean, squares) = self.columns[index];
        (mean as f32, (squares / self.count as f64 + VARIANCE_FLOOR).sqrt() as f32)
    }

    pub fn normalizer(&self) -> Normalizer {
        let (mean, std) = (0..self.size()).map(|index| self.column(index)).unzip();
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
}
