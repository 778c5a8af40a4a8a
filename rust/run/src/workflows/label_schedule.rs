//! When `tune` records clips, asks for labels, fits a reward model and trains.
//!
//! After each fit, training may run until its share of the steps matches the share of the labels
//! that have come in. The next round is asked for before that, so labelling and training overlap.
//! Then training waits, rather than overfit to labels about a policy that is gone.

use knack_data::settings::Settings;

pub const DEFAULT_STEPS: u64 = 200_000;
/// The share of the steps that is spread over the rounds; the rest follows the last label.
const SHARE_WHILE_LABELLING: f64 = 0.8;
const CLIPS_PER_LABEL: usize = 3;
const FEWEST_CLIPS: usize = 60;
const SNAPSHOT: Round = Round { clips: 6, pairs: 0 };

/// Clips to record, and how many pairs of them to ask about then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    pub clips: usize,
    pub pairs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    StartRecording(Round),
    KeepRecording,
    /// Then ask about this many pairs, if any, and call `note_asked`.
    StopRecording {
        pairs: usize,
    },
    /// Call `note_fit` or `note_failed_fit` afterwards.
    Fit,
    FitAndStartRecording(Round),
}

pub struct LabelSchedule {
    pub settings: Settings,
    /// How many the library has. The caller keeps this up to date.
    pub labels: usize,
    recording: Option<Round>,
    /// The count of labels that completes the round that was asked for.
    awaited: Option<usize>,
    /// The count of labels at the latest fit.
    fitted_labels: Option<usize>,
    /// The steps at which to ask again, and at which training must wait.
    ask_at: u64,
    wait_at: u64,
    next_snapshot: u64,
}

impl LabelSchedule {
    pub fn new(settings: Settings, steps: u64, labels: usize) -> Self {
        let has_enough = labels >= settings.first_round_labels.min(settings.labels);
        Self {
            next_snapshot: (steps / settings.snapshot_steps + 1) * settings.snapshot_steps,
            settings,
            labels,
            recording: None,
            awaited: has_enough.then_some(labels),
            fitted_labels: None,
            ask_at: 0,
            wait_at: 0,
        }
    }

    /// `saved_clips` counts those of the present recording, and is called only during one.
    pub fn next_task(&mut self, steps: u64, saved_clips: impl FnOnce() -> usize) -> Option<Task> {
        if let Some(Round { clips, pairs }) = self.recording {
            if saved_clips() < clips {
                return Some(Task::KeepRecording);
            }
            self.recording = None;
            Some(Task::StopRecording { pairs })
        } else if self.awaited.is_none() && steps >= self.ask_at {
            self.recording = self.next_round();
            self.awaited = self.recording.is_none().then_some(self.labels);
            self.recording.map(Task::StartRecording)
        } else if steps >= self.wait_at && self.awaited.is_some() && self.missing_labels() == 0 {
            Some(Task::Fit)
        } else if steps >= self.next_snapshot {
            self.next_snapshot += self.settings.snapshot_steps;
            self.recording = Some(SNAPSHOT);
            // After the last round, this is when late labels and corrections are taken in.
            if self.wait_at == u64::MAX && self.fitted_labels != Some(self.labels) {
                return Some(Task::FitAndStartRecording(SNAPSHOT));
            }
            Some(Task::StartRecording(SNAPSHOT))
        } else {
            None
        }
    }

    fn next_round(&self) -> Option<Round> {
        let Settings { labels: wanted, first_round_labels, round_labels, .. } = self.settings;
        let size = match self.fitted_labels {
            Some(_) => round_labels,
            None => first_round_labels.saturating_sub(self.labels).max(round_labels),
        };
        let pairs = size.min(wanted.saturating_sub(self.labels));
        (pairs > 0).then_some(Round { clips: (CLIPS_PER_LABEL * pairs).max(FEWEST_CLIPS), pairs })
    }

    pub fn note_asked(&mut self, pairs: usize) {
        self.awaited = Some(self.labels + pairs);
    }

    pub fn note_fit(&mut self, steps: u64) {
        (self.awaited, self.fitted_labels) = (None, Some(self.labels));
        if self.has_all_labels() {
            (self.ask_at, self.wait_at) = (u64::MAX, u64::MAX);
            return;
        }
        let total = if self.settings.steps == 0 { DEFAULT_STEPS } else { self.settings.steps };
        let limit = (SHARE_WHILE_LABELLING * total as f64 * self.labels as f64
            / self.settings.labels as f64) as u64;
        let allowance = limit.saturating_sub(steps).max(self.settings.largest_delivery() as u64);
        (self.ask_at, self.wait_at) = (steps + allowance * 3 / 4, steps + allowance);
    }

    /// The labels were not enough for a model, so another round follows at once.
    pub fn note_failed_fit(&mut self) {
        (self.awaited, self.ask_at) = (None, 0);
    }

    pub fn ask_no_more(&mut self) {
        self.settings.labels = self.labels;
        self.awaited = Some(self.labels);
        self.recording.iter_mut().for_each(|round| round.pairs = 0);
    }

    pub fn recording(&self) -> Option<Round> {
        self.recording
    }

    pub fn has_all_labels(&self) -> bool {
        self.labels >= self.settings.labels
    }

    /// How many answers the round that was asked for still lacks.
    pub fn missing_labels(&self) -> usize {
        self.awaited.map_or(0, |awaited| awaited.saturating_sub(self.labels))
    }

    /// Whether training has gone as far as the labels allow.
    pub fn must_wait(&self, steps: u64) -> bool {
        self.recording.is_none() && steps >= self.wait_at
    }
}
