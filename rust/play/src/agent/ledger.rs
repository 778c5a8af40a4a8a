//! What an agent has been paid for its last decision, by channel, and the rules that it has broken.

use godot::prelude::*;
use knack_data::rollout::Payment;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// The channel, the amount and the potential.
    entries: Vec<(GString, f64, f64)>,
    /// In the episode, by channel.
    pub violations: BTreeMap<String, u64>,
}

impl Ledger {
    pub fn note(&mut self, channel: &GString, amount: f64, potential: f64) {
        match self.entries.iter_mut().find(|(name, ..)| name == channel) {
            Some(entry) => (entry.1, entry.2) = (entry.1 + amount, entry.2 + potential),
            None => self.entries.push((channel.clone(), amount, potential)),
        }
    }

    /// Makes one decision of its own and the next. The potentials are then the later one's.
    pub fn add_decision(&mut self, next: &Self) {
        self.entries.iter_mut().for_each(|(.., potential)| *potential = 0.0);
        next.entries
            .iter()
            .for_each(|(name, amount, potential)| self.note(name, *amount, *potential));
    }

    pub fn clear_decision(&mut self) {
        self.entries.clear();
    }

    /// Empty if no channel is `declared`, since the reward then needs no taking apart.
    pub fn payments(&self, declared: &[GString]) -> Vec<Payment> {
        let payment = |(channel, amount, potential): &(GString, f64, f64)| Payment {
            channel: declared.iter().position(|name| name == channel),
            amount: *amount as f32,
            potential: *potential as f32,
        };
        self.entries.iter().filter(|_| !declared.is_empty()).map(payment).collect()
    }
}
