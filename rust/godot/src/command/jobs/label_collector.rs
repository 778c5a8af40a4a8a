//! Asking for labels, for the commands that do.

use crate::judge::JudgeScript;
use anyhow::Result;
use knack_data::clip::Id;
use knack_data::labels::unordered;
use knack_data::library::{Library, PairRequest};
use knack_data::preferences::Dataset;
use knack_data::settings::{PairSelection, Settings};
use knack_infer::policy::Behavior;
use knack_taste::study::Study;
use std::time::{Duration, Instant};

const REFRESH_EVERY: Duration = Duration::from_millis(100);
/// A viewer has one pair on screen, and one ready.
const IN_HAND: usize = 2;

/// Puts pairs to a judge, or to whoever has the library open, and takes in the answers.
pub struct LabelCollector {
    pub library: Library,
    pub judge: Option<JudgeScript>,
    refreshed_at: Instant,
    has_posted: bool,
    /// In the order in which they are to be answered.
    open: Vec<(Id, Id)>,
}

impl LabelCollector {
    pub fn new(library: Library, judge: Option<JudgeScript>) -> Self {
        Self { library, judge, refreshed_at: Instant::now(), has_posted: false, open: Vec::new() }
    }

    /// Keeps `count` pairs open, and chooses anew those that nobody is looking at yet. Call it after
    /// each answer. Gives how many are open.
    pub fn keep_asking(
        &mut self,
        study: &Study,
        count: usize,
        settings: &Settings,
    ) -> Result<usize> {
        let labels = self.library.labels();
        self.open.retain(|&(a, b)| labels.iter().all(|label| label.pair() != unordered(a, b)));
        let count = match &self.judge {
            // A rule answers at once. It gets as few at a time as a person does, until labels are many.
            Some(judge)
                if judge.has_rule() && settings.pair_selection != PairSelection::Uniform =>
            {
                count.min(IN_HAND.max(labels.len() / 20))
            }
            Some(_) => count,
            None => {
                self.open.truncate(count.min(IN_HAND - 1));
                count
            }
        };
        let new =
            study.next_pairs(labels, &self.open, count.saturating_sub(self.open.len()), settings);
        self.open.extend(&new);
        match (self.open.clone(), self.judge.is_some()) {
            (open, _) if open.is_empty() => self.withdraw(),
            (_, true) => self.ask(&new)?,
            (open, false) => self.ask(&open)?,
        }
        Ok(self.open.len())
    }

    pub fn is_asking(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn ask(&mut self, pairs: &[(Id, Id)]) -> Result<()> {
        self.library.refresh();
        if let Some(judge) = &mut self.judge {
            return judge.ask(&self.library.folder, pairs);
        }
        self.has_posted = true;
        PairRequest::post(&self.library.folder, pairs.to_vec())
    }

    /// Says whether the labels may have changed.
    pub fn poll(&mut self) -> Result<bool> {
        let mut has_news = self
            .judge
            .as_mut()
            .map_or(Ok(false), |judge| judge.store_verdicts(&mut self.library))?;
        if self.refreshed_at.elapsed() >= REFRESH_EVERY {
            self.refreshed_at = Instant::now();
            has_news |= self.library.refresh();
        }
        Ok(has_news)
    }

    pub fn count_labels(&self, behavior: &Behavior) -> usize {
        Dataset::count_labels(&self.library, behavior)
    }

    pub fn withdraw(&mut self) {
        if std::mem::take(&mut self.has_posted) {
            PairRequest::withdraw(&self.library.folder);
        }
    }

    /// What to tell someone while `count` answers are missing.
    pub fn waiting_for(&self, count: usize) -> String {
        match self.judge {
            Some(_) => format!("Waiting for {count} more verdicts from the judge."),
            None => format!(
                "Waiting for {count} more labels. Compare clips in the editor's Knack panel."
            ),
        }
    }

    /// Leaves the processor to the person who is labelling.
    pub fn rest(&self) {
        if knack_play::engine::is_headless() {
            std::thread::sleep(Duration::from_millis(16));
        }
    }
}

impl Drop for LabelCollector {
    fn drop(&mut self) {
        self.withdraw();
    }
}
