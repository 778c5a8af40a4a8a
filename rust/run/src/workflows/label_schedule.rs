//! When `tune` records clips, asks for labels, fits a reward model and trains.
//!
//! After each round of labels, training takes a further part of its steps, and then new clips show
//! what it has learned. Those test the reward model where the policy has gone. A person never waits
//! for this, since the clips so far still have pairs to ask about.

use crate::run::TEACHING_STEPS;
use knack_data::settings::Settings;

/// The share of the steps that is spread over the rounds; the rest follows the last label. A policy
/// that starts from nothing must first learn enough to be worth judging.
const SHARE_WHILE_LABELLING: f64 = 0.35;
const SHARE_FROM_SCRATCH: f64 = 0.8;
/// New clips are recorded once the labels have grown by this factor.
const GROWTH_BETWEEN_RECORDINGS: f64 = 1.2;
/// After the last label, the policy is tried on the task this many times.
const CHECKS: u64 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Clips to ask about.
    Record,
    /// For labels.
    Wait,
    /// Call `note_fit` afterwards.
    Fit,
    Train,
    /// Try the latest policy on the task.
    Check,
    /// A few clips of the latest policy, to look at.
    Snapshot,
    /// Choose the result. A run with no step limit trains on afterwards.
    Decide,
    Finish,
}

pub struct LabelSchedule {
    pub settings: Settings,
    /// How many the library has.
    labels: usize,
    share_while_labelling: f64,
    /// The labels at the last recording.
    recorded_at: Option<usize>,
    /// The labels that complete the round under way.
    round_end: Option<usize>,
    /// Whether the library has changed since the last fit.
    is_model_stale: bool,
    train_until: u64,
    /// Present from the last label on, if there is a taste to train on: the steps of each check to come.
    checks: Option<Vec<u64>>,
    has_decided: bool,
    next_snapshot: u64,
}

impl LabelSchedule {
    pub fn new(settings: Settings, steps: u64, labels: usize, is_from_scratch: bool) -> Self {
        Self {
            next_snapshot: (steps / settings.snapshot_steps + 1) * settings.snapshot_steps,
            settings,
            labels,
            share_while_labelling: if is_from_scratch {
                SHARE_FROM_SCRATCH
            } else {
                SHARE_WHILE_LABELLING
            },
            recorded_at: None,
            round_end: None,
            is_model_stale: true,
            train_until: 0,
            checks: None,
            has_decided: false,
        }
    }

    pub fn next_task(&mut self, steps: u64) -> Task {
        if self.recorded_at.is_none() {
            return self.open_round();
        }
        let is_round_over = self.round_end.is_some_and(|end| self.labels >= end);
        if self.is_model_stale && (self.has_all_labels() || is_round_over) {
            Task::Fit
        } else if steps >= self.next_snapshot {
            self.next_snapshot += self.settings.snapshot_steps;
            Task::Snapshot
        } else if self.checks.as_mut().and_then(|it| it.pop_if(|due| steps >= *due)).is_some() {
            Task::Check
        } else if steps < self.train_until {
            Task::Train
        } else if !self.has_all_labels() {
            if self.round_end.is_some() { Task::Wait } else { self.open_round() }
        } else if !std::mem::replace(&mut self.has_decided, true) {
            Task::Decide
        } else if self.settings.steps == 0 && self.checks.is_some() {
            self.plan_checks(steps);
            Task::Train
        } else {
            Task::Finish
        }
    }

    fn open_round(&mut self) -> Task {
        self.round_end = Some(self.end_of_round());
        let is_fresh = |before: usize| {
            self.labels > before && (self.labels as f64) < GROWTH_BETWEEN_RECORDINGS * before as f64
        };
        if self.recorded_at.is_some_and(is_fresh) {
            return Task::Wait;
        }
        self.recorded_at = Some(self.labels);
        Task::Record
    }

    /// Of the round that the next label belongs to.
    fn end_of_round(&self) -> usize {
        let Settings { labels: wanted, first_round_labels: first, round_labels, .. } =
            self.settings;
        let rounds = self.labels.checked_sub(first).map_or(0, |more| more / round_labels + 1);
        wanted.min(first + rounds * round_labels)
    }

    /// Call whenever labels or struck guesses have changed.
    pub fn note_labels(&mut self, labels: usize) {
        (self.labels, self.is_model_stale) = (labels, true);
    }

    pub fn note_fit(&mut self, steps: u64, may_train: bool) {
        (self.round_end, self.is_model_stale, self.checks, self.has_decided) =
            (None, false, None, false);
        if !may_train {
            self.train_until = 0;
        } else if self.has_all_labels() {
            self.plan_checks(steps);
        } else {
            let total = if self.settings.steps == 0 { TEACHING_STEPS } else { self.settings.steps };
            let share =
                self.share_while_labelling * self.labels as f64 / self.settings.labels as f64;
            self.train_until = ((share * total as f64) as u64)
                .max(steps + self.settings.largest_delivery() as u64)
                .min(total);
        }
    }

    fn plan_checks(&mut self, steps: u64) {
        self.train_until =
            if self.settings.steps == 0 { steps + TEACHING_STEPS } else { self.settings.steps };
        let left = self.train_until.saturating_sub(steps);
        // Each should have a few updates to show.
        let count = (left / (4 * self.settings.largest_delivery() as u64)).clamp(1, CHECKS);
        self.checks = Some((1..=count).rev().map(|index| steps + left * index / count).collect());
        self.has_decided = false;
    }

    pub fn ask_no_more(&mut self) {
        (self.settings.labels, self.is_model_stale) = (self.labels, true);
    }

    pub fn labels(&self) -> usize {
        self.labels
    }

    pub fn has_all_labels(&self) -> bool {
        self.labels >= self.settings.labels
    }

    /// How many labels the round under way still lacks.
    pub fn missing_labels(&self) -> usize {
        self.round_end.unwrap_or(0).min(self.settings.labels).saturating_sub(self.labels)
    }

    /// How many pairs to have open now. A judge gets none between two rounds, so that its runs repeat.
    pub fn pairs_wanted(&self, is_for_judge: bool) -> usize {
        let of_next_round = if is_for_judge { 0 } else { self.settings.round_labels };
        self.missing_labels()
            .max(of_next_round)
            .min(self.settings.labels.saturating_sub(self.labels))
    }
}
