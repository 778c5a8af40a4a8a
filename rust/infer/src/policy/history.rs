//! What a policy remembers of its training, so that a later run can go on from it after an edit.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Playing needs none of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// By the name of an observation's part.
    #[serde(default)]
    pub arrangements: BTreeMap<String, Arrangement>,
    pub returns: Option<Returns>,
}

impl History {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What a sensor's values mean: for each place in turn, one value for each channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrangement {
    /// Such as the directions of rays, or the middles of cells.
    pub places: Vec<[f32; 3]>,
    pub channels: Vec<String>,
}

impl Arrangement {
    pub fn size(&self) -> usize {
        self.places.len() * self.channels.len()
    }
}

/// Of training episodes, in which the policy explores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Returns {
    /// The mean before anything had been learned.
    pub untrained: f64,
    /// The mean of the latest episodes, their standard deviation and their number.
    pub mean: f64,
    pub deviation: f64,
    pub episodes: usize,
}
