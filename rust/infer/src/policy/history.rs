//! What a policy remembers of its training, so that a later run can go on from it after an edit.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const ACTION_PREFIX: &str = "action:";

/// No decision depends on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// By the name of an observation's part, or by an action's `Arrangement::action_key`.
    #[serde(default)]
    pub arrangements: BTreeMap<String, Arrangement>,
    pub returns: Option<Returns>,
}

impl History {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A space has only the size of an action, and would let a policy drive the wrong joints.
    pub fn check_order_of_actions(&self, here: &BTreeMap<String, Arrangement>) -> Result<()> {
        for (key, here) in here.iter().filter(|(key, _)| key.starts_with(ACTION_PREFIX)) {
            let there = self.arrangements.get(key).map_or(&[][..], |it| &it.channels);
            let has_moved = |(now, then): &(&String, &String)| now != then && there.contains(now);
            if let Some((now, then)) = here.channels.iter().zip(there).find(has_moved) {
                bail!("the order has changed since training, and {now} is in the place of {then}");
            }
        }
        Ok(())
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
    pub fn action_key(action: &str) -> String {
        format!("{ACTION_PREFIX}{action}")
    }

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
