//! How long episodes last, which decides what an evaluation costs.

use knack_infer::episode::Episode;

/// An episode with no limit of its own is cut at this many times the longest one of training.
const PATIENCE: u64 = 2;

/// Of episodes, in decisions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lengths {
    pub mean: f64,
    pub longest: u64,
    /// An episode with no limit of its own is cut here.
    pub cut_at: u64,
}

impl Lengths {
    pub fn of<'a>(episodes: impl ExactSizeIterator<Item = &'a Episode> + Clone) -> Option<Self> {
        let lengths = episodes.map(|episode| episode.length);
        let longest = lengths.clone().max()?.max(1);
        let mean = lengths.clone().sum::<u64>() as f64 / lengths.len() as f64;
        Some(Self { mean: mean.max(1.0), longest, cut_at: PATIENCE * longest })
    }

    pub fn all(length: u64) -> Self {
        Self { mean: length as f64, longest: length, cut_at: length }
    }
}
