//! Mixes channels into the one reward that a learner gets: R = O + beta * P, scaled apart.
//!
//! The outcome keeps its own units, and the path is brought to them. Each is measured only on the
//! episodes in which it paid, so its size does not vanish as success becomes certain or rules are kept.
//! The path counts for little until the outcome is being earned, or the agent would learn not to try.

use super::{Channels, Kind};
use crate::rollout::{Payment, Rollout};
use crate::run_folder::metrics::Scalars;
use crate::settings::Settings;
use knack_infer::episode::Episode;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A size follows about this many of the latest episodes that paid.
const MEMORY: u32 = 200;
/// A size never falls below this share of its peak, or the last slips would count without bound.
const FLOOR: f64 = 0.25;
/// The share of its weight that the path has while no episode earns the outcome.
const LEAST_STRICTNESS: f64 = 0.1;
/// Below this a sum is rounding, and nothing was paid.
const SMALLEST: f64 = 1e-9;

/// How far training has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Elapsed {
    pub steps: u64,
    pub share_of_run: f64,
}

/// The root mean square of the sums that were not zero.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Size {
    mean_square: f64,
    count: u32,
    peak: f64,
}

impl Size {
    fn add(&mut self, sums: impl Iterator<Item = f64>) {
        for sum in sums.filter(|sum| sum.abs() > SMALLEST) {
            self.count = (self.count + 1).min(MEMORY);
            self.mean_square += (sum * sum - self.mean_square) / f64::from(self.count);
        }
        self.peak = self.peak.max(self.mean_square.sqrt());
    }

    /// 1 until something has been paid.
    fn get(&self) -> f64 {
        if self.count == 0 { 1.0 } else { self.mean_square.sqrt().max(FLOOR * self.peak) }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mixer {
    outcome: Size,
    path: Size,
    /// Up to [`MEMORY`].
    episodes: u32,
    /// The share of them that earned the outcome.
    earning: f64,
    has_succeeded: bool,
    last_outcome: f64,
}

impl Mixer {
    pub fn measure_episodes(&mut self, channels: &Channels, episodes: &[Episode]) {
        if self.episodes == 0 {
            *self = Self::default();
        }
        for episode in episodes {
            let outcome = channels.sum_of(Kind::Outcome, episode);
            let last = std::mem::replace(&mut self.last_outcome, outcome);
            self.has_succeeded |= episode.success;
            // A task that knows no success has its outcome wherever that pays or varies.
            let has_earned = match self.has_succeeded {
                true => episode.success,
                false => outcome > SMALLEST || (outcome - last).abs() > SMALLEST,
            };
            self.episodes = (self.episodes + 1).min(MEMORY);
            self.earning += (f64::from(has_earned) - self.earning) / f64::from(self.episodes);
        }
        for (size, kind) in [(&mut self.outcome, Kind::Outcome), (&mut self.path, Kind::Path)] {
            size.add(episodes.iter().map(|episode| channels.sum_of(kind, episode)));
        }
    }

    /// Until an episode has ended, and it may never, each agent's part of the rollout stands for one.
    pub fn measure(&mut self, channels: &Channels, rollout: &Rollout) {
        self.measure_episodes(channels, &rollout.episodes);
        if self.episodes > 0 {
            return;
        }
        for (size, kind) in [(&mut self.outcome, Kind::Outcome), (&mut self.path, Kind::Path)] {
            let mut sums = BTreeMap::<u64, f64>::new();
            for (&stream, payments) in rollout.streams.iter().zip(&rollout.payments) {
                for payment in payments {
                    if payment.channel.map_or(Kind::Outcome, |at| channels.0[at].kind) == kind {
                        *sums.entry(stream).or_default() += f64::from(payment.amount);
                    }
                }
            }
            size.add(sums.into_values());
        }
    }

    /// As it will be once every episode earns the outcome.
    pub fn eventual(&self) -> Self {
        Self { earning: 1.0, ..self.clone() }
    }

    pub fn weights(&self, channels: &Channels, settings: &Settings, elapsed: Elapsed) -> Weights {
        let strictness =
            if self.episodes == 0 { 1.0 } else { self.earning.sqrt().max(LEAST_STRICTNESS) };
        let scale = if settings.scale_path {
            strictness * self.outcome.get() / self.path.get()
        } else {
            1.0
        };
        let of_kind = |kind| match kind {
            Kind::Outcome => settings.outcome_weight,
            Kind::Path => settings.path_weight * scale,
            Kind::Progress => settings.progress_weight,
            Kind::Learned | Kind::Curiosity => 1.0,
        };
        let weigh = |it: &super::Channel| {
            (it.name.clone(), it.kind, of_kind(it.kind) * it.weight_at(elapsed))
        };
        Weights {
            declared: channels.iter().map(weigh).collect(),
            undeclared: settings.outcome_weight,
        }
    }

    /// With the weights as they will be when every schedule has run out.
    pub fn criterion(&self, channels: &Channels, settings: &Settings) -> Criterion {
        let at_the_end = Elapsed { steps: u64::MAX, share_of_run: 1.0 };
        let weights = self.eventual().weights(channels, settings, at_the_end);
        Criterion { weights, counts_rules: settings.path_weight > 0.0 }
    }
}

/// What an episode is worth when policies are ranked.
#[derive(Clone)]
pub struct Criterion {
    weights: Weights,
    counts_rules: bool,
}

impl Criterion {
    /// Its success, which counts half if it broke a rule, and its weighted return.
    pub fn of(&self, episode: &Episode) -> (f64, f64) {
        let is_unlawful = self.counts_rules && episode.total_violations() > 0;
        let success = f64::from(episode.success) * if is_unlawful { 0.5 } else { 1.0 };
        (success, self.weights.total(&episode.channels))
    }
}

/// What each channel's raw reward is multiplied by, at one point in training.
#[derive(Clone)]
pub struct Weights {
    /// Each channel's name, kind and weight.
    declared: Vec<(String, Kind, f64)>,
    undeclared: f64,
}

impl Weights {
    pub fn of(&self, name: &str) -> f64 {
        self.of_declared(name).unwrap_or(self.undeclared)
    }

    /// `None` unless a node of the scene declares the channel.
    pub fn of_declared(&self, name: &str) -> Option<f64> {
        self.declared.iter().find(|(known, ..)| known == name).map(|&(.., weight)| weight)
    }

    /// For the rewards that Knack makes itself, the learned one and curiosity.
    pub fn of_kind(&self, kind: Kind) -> f64 {
        self.declared.iter().filter(|(_, its, _)| *its == kind).map(|(.., weight)| weight).product()
    }

    /// The weighted return, from the raw sum in each channel.
    pub fn total(&self, sums: &BTreeMap<String, f64>) -> f64 {
        sums.iter().map(|(name, sum)| self.of(name) * sum).sum()
    }

    /// Whether [`Self::rewards`] would give a rollout's own.
    pub fn are_plain(&self) -> bool {
        self.declared.is_empty() && self.undeclared == 1.0
    }

    /// A potential is paid as `gamma * next - now` (Ng et al. 1999), so no loop earns anything.
    pub fn rewards(&self, rollout: &Rollout, gamma: f64) -> Vec<f32> {
        let weigh = |payment: &Payment| {
            let discount = (gamma - 1.0) * f64::from(payment.potential);
            let weight = payment.channel.map_or(self.undeclared, |at| self.declared[at].2);
            weight * (f64::from(payment.amount) + discount)
        };
        let mix = |(row, &raw): (usize, &f32)| match rollout.payments.get(row) {
            Some(payments) if !payments.is_empty() => payments.iter().map(weigh).sum::<f64>(),
            _ => self.undeclared * f64::from(raw),
        };
        rollout.rewards.iter().enumerate().map(|row| mix(row) as f32).collect()
    }

    pub fn log(&self, scalars: &mut Scalars) {
        for (name, _, weight) in &self.declared {
            scalars.insert(format!("reward_weight/{name}"), *weight);
        }
    }
}
