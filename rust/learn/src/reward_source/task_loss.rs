//! How much of its task a policy has lost to a learned reward.

use knack_infer::episode::{Episode, Score};
use std::collections::VecDeque;

pub const FEWEST_EPISODES: usize = 20;

#[derive(Clone, Copy)]
pub enum Measure {
    Success,
    /// For a task that never succeeded. A fall counts only beyond its noise, so it is believed
    /// further, and forgotten slowly.
    Return,
}

impl Measure {
    pub fn of(baseline: &Score) -> Self {
        if baseline.success_rate > 0.0 { Self::Success } else { Self::Return }
    }

    /// Of its weight, that the learned reward keeps. A success rate dips by chance, and that must
    /// not wipe the style out.
    pub fn least_share(self) -> f64 {
        match self {
            Self::Success => 0.15,
            Self::Return => 0.01,
        }
    }

    /// The share of a loss that still counts one update later.
    pub fn loss_kept(self) -> f64 {
        match self {
            Self::Success => 0.0,
            Self::Return => 0.99,
        }
    }

    /// The fall in success rate, or in return as a share of its size; and that in words.
    pub fn loss(self, before: &Score, recent: &VecDeque<Episode>) -> Option<(f64, String)> {
        Some(match self {
            Self::Success => {
                let (before, now) = (before.success_rate, Score::of(recent)?.success_rate);
                let words =
                    format!("success fell from {:.0}% to {:.0}%", 100.0 * before, 100.0 * now);
                ((before - now).max(0.0), words)
            }
            Self::Return => {
                // Long episodes fill the window too slowly to show a fall in time.
                let now = Score::of(recent.iter().rev().take(FEWEST_EPISODES))?;
                let counts = 1.0 / before.episodes as f64 + 1.0 / now.episodes as f64;
                let noise = 3.0 * before.std_return * counts.sqrt();
                let fall = (before.mean_return - now.mean_return - noise).max(0.0);
                let size = before.mean_return.abs().max(before.std_return).max(1e-9);
                let (before, now) = (before.mean_return, now.mean_return);
                (fall / size, format!("the return fell from {before:.2} to {now:.2}"))
            }
        })
    }
}
