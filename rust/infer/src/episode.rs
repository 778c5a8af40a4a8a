//! Finished episodes, and scores over several.

use crate::statistics::{Proportion, interval_of_mean};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const DEFAULT_CHANNEL: &str = "task";
pub const MAX_CHANNELS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// The raw sum of rewards in each channel.
    pub channels: BTreeMap<String, f64>,
    /// Decisions.
    pub length: u64,
    pub success: bool,
    pub truncated: bool,
    /// How often each rule was broken, by its channel.
    #[serde(default)]
    pub violations: BTreeMap<String, u64>,
}

impl Episode {
    pub fn total_violations(&self) -> u64 {
        self.violations.values().sum()
    }

    pub fn total_reward(&self) -> f64 {
        self.channels.values().fold(0.0, |sum, amount| sum + amount)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub episodes: usize,
    pub mean_return: f64,
    pub std_return: f64,
    pub mean_length: f64,
    pub success_rate: f64,
    /// The mean return in each reward channel.
    pub channels: BTreeMap<String, f64>,
    /// The share of episodes that succeeded and broke no rule.
    #[serde(default)]
    pub lawful_success_rate: f64,
    #[serde(default)]
    pub mean_violations: f64,
    /// The mean violations of each rule.
    #[serde(default)]
    pub violations: BTreeMap<String, f64>,
    /// The 95% intervals of the mean return, from two episodes on, and of the success rate.
    #[serde(default)]
    pub return_interval: Option<[f64; 2]>,
    #[serde(default)]
    pub success_interval: [f64; 2],
}

impl Score {
    pub fn of<'a>(episodes: impl IntoIterator<Item = &'a Episode>) -> Option<Self> {
        let episodes: Vec<_> = episodes.into_iter().collect();
        let count = episodes.len() as f64;
        let mean = |value: &dyn Fn(&Episode) -> f64| {
            episodes.iter().map(|episode| value(episode)).sum::<f64>() / count
        };
        let mut channels = BTreeMap::<String, f64>::new();
        for (name, amount) in episodes.iter().flat_map(|episode| &episode.channels) {
            *channels.entry(name.clone()).or_default() += amount;
        }
        channels.values_mut().for_each(|sum| *sum /= count);
        let mut violations = BTreeMap::<String, f64>::new();
        for (name, &times) in episodes.iter().flat_map(|episode| &episode.violations) {
            *violations.entry(name.clone()).or_default() += times as f64 / count;
        }
        let mean_return = mean(&Episode::total_reward);
        let std_return = mean(&|episode| (episode.total_reward() - mean_return).powi(2)).sqrt();
        let success = Proportion::of(episodes.iter().map(|episode| f64::from(episode.success)))?;
        Some(Self {
            episodes: episodes.len(),
            mean_return,
            std_return,
            mean_length: mean(&|episode| episode.length as f64),
            success_rate: success.share,
            channels,
            lawful_success_rate: mean(&|it| f64::from(it.success && it.total_violations() == 0)),
            mean_violations: mean(&|episode| episode.total_violations() as f64),
            violations,
            return_interval: interval_of_mean(mean_return, std_return, episodes.len()),
            success_interval: [success.low, success.high],
        })
    }
}
