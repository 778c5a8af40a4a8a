//! What the check found, for programs and for people.

use super::{Candidate, TaskCheck};
use knack_taste::model::Taste;
use knack_taste::promise::{Measure, Verdict};
use serde::Serialize;

/// With this share of the taste, nothing worth telling was held back.
const NEARLY_ALL: f32 = 0.8;

/// One policy that was tried.
#[derive(Serialize)]
pub struct Trade {
    pub steps: u64,
    /// 0 for the baseline, and 1 for the most styled of all.
    pub style: f32,
    pub task_kept: f64,
    pub episodes: usize,
    /// `None` if it was only ranked.
    pub keeps_promise: Option<bool>,
    pub is_result: bool,
}

#[derive(Serialize)]
pub struct TaskReport {
    pub measure: Measure,
    pub tolerance: f64,
    pub before: f64,
    /// Of the result, as are the next two. `None` while the result is the baseline.
    pub after: Option<f64>,
    pub kept: Option<f64>,
    /// Over several stops of the dial between 0 and 1.
    pub kept_along_dial: Option<f64>,
    /// Whether more of the taste would cost more of the task than the promise allows.
    pub has_conflict: bool,
    pub trades: Vec<Trade>,
    pub in_words: String,
}

impl TaskCheck {
    /// If training had to turn the learned reward down, `held_back_from` is that reward in the best clips.
    pub fn report(&self, taste: Option<&Taste>, held_back_from: Option<f32>) -> Option<TaskReport> {
        let promise = self.promise?;
        let plain = self.plain_style(taste);
        let most =
            self.candidates.iter().map(|it| it.style - plain).fold(f32::MIN_POSITIVE, f32::max);
        let trade = |(at, it): (usize, &Candidate)| Trade {
            steps: it.policy.steps,
            style: ((it.style - plain) / most).max(0.0),
            task_kept: promise.share_kept(&it.episodes),
            episodes: it.episodes.len(),
            keeps_promise: (it.verdict != Verdict::Open).then_some(it.verdict == Verdict::Kept),
            is_result: self.chosen == Some(at),
        };
        let trades: Vec<_> = self.candidates.iter().enumerate().map(trade).collect();
        let result = trades.iter().find(|trade| trade.is_result);
        let costs_more = |it: &&Trade| {
            it.style > result.map_or(0.0, |result| result.style + 0.05)
                && it.task_kept < 1.0 - promise.tolerance
        };
        let tempting = trades.iter().filter(costs_more).max_by(|a, b| a.style.total_cmp(&b.style));
        let after =
            self.chosen.map(|at| promise.measure.estimate(&self.candidates[at].episodes).mean);

        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let (before, floor) = (promise.baseline.mean, percent(1.0 - promise.tolerance));
        let mut words = vec![match result.zip(after) {
            _ if !promise.has_task() => {
                "The old policy does no better than idling, so there was no task to keep.".into()
            }
            Some((result, after)) => {
                let change = match promise.measure {
                    Measure::Success => {
                        format!("Its success went from {} to {}", percent(before), percent(after))
                    }
                    Measure::Return => format!(
                        "Its return went from {before:.2} to {after:.2}, where idling earns {:.2}",
                        promise.nothing
                    ),
                };
                format!(
                    "It keeps {} of its task, and the promise was {floor}. {change}, on {} fresh episodes.",
                    percent(result.task_kept),
                    result.episodes
                )
            }
            None if self.candidates.iter().all(|it| it.style <= self.least_style(taste)) => {
                "Training gave it no more of the taste, so the result is the old policy.".into()
            }
            None => format!(
                "No new policy could be shown to keep {floor} of the task, so the result is the old policy."
            ),
        }];
        let gained = self.chosen.map_or(0.0, |at| self.candidates[at].style - plain);
        let is_held_back = held_back_from.is_some_and(|best| gained < NEARLY_ALL * (best - plain));
        let has_conflict = promise.has_task() && (is_held_back || tempting.is_some());
        if has_conflict {
            words.push("The taste and the task conflict, so the taste was held back.".into());
        }
        words.extend(tempting.map(|it| {
            format!("A policy with more of the taste kept {} of the task.", percent(it.task_kept))
        }));
        if has_conflict || (result.is_none() && promise.has_task()) {
            words.push("To trade more of the task for the taste, raise task_tolerance.".into());
        }
        if let Some(kept) = self.dial_kept.filter(|&kept| kept < 1.0 - promise.tolerance) {
            words.push(format!(
                "At styles between 0 and 1 it kept only {}, so test those that you use.",
                percent(kept)
            ));
        }
        Some(TaskReport {
            measure: promise.measure,
            tolerance: promise.tolerance,
            before,
            after,
            kept: result.map(|result| result.task_kept),
            kept_along_dial: self.dial_kept,
            has_conflict,
            in_words: words.join(" "),
            trades,
        })
    }
}
