//! What an episode is worth when policies are ranked.

use knack_infer::episode::Episode;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Merit {
    /// The channels' weights.
    pub(super) declared: BTreeMap<String, f64>,
    pub(super) undeclared: f64,
    pub(super) counts_rules: bool,
}

impl Merit {
    /// Its success, which counts half if it broke a rule, and its weighted return.
    pub fn of(&self, episode: &Episode) -> (f64, f64) {
        let is_unlawful = self.counts_rules && episode.total_violations() > 0;
        let weight = |name| self.declared.get(name).copied().unwrap_or(self.undeclared);
        let earned = episode.channels.iter().map(|(name, sum)| weight(name) * sum).sum();
        (f64::from(episode.success) * if is_unlawful { 0.5 } else { 1.0 }, earned)
    }
}
