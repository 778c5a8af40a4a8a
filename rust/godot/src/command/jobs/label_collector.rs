//! Asking for labels, for the commands that do.

use crate::judge::JudgeScript;
use anyhow::Result;
use knack_data::clip::{Clip, Id};
use knack_data::library::{Library, PairRequest};
use knack_data::preferences::Dataset;
use knack_data::settings::Settings;
use knack_infer::policy::Behavior;
use knack_run::workflows::fitted_model::FittedModel;
use knack_run::workflows::label_rounds::next_pairs;
use std::time::{Duration, Instant};

const REFRESH_EVERY: Duration = Duration::from_millis(250);

/// Puts pairs to a judge, or to whoever has the library open, and takes in the answers.
pub struct LabelCollector {
    pub library: Library,
    pub judge: Option<JudgeScript>,
    refreshed_at: Instant,
    has_posted: bool,
}

impl LabelCollector {
    pub fn new(library: Library, judge: Option<JudgeScript>) -> Self {
        Self { library, judge, refreshed_at: Instant::now(), has_posted: false }
    }

    pub fn read_clips(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<(Id, Clip)>> {
        ids.into_iter().map(|id| Ok((id, self.library.folder.read_clip(id)?))).collect()
    }

    /// Asks about up to `count` new pairs of `clips`, and gives how many.
    pub fn ask_about(
        &mut self,
        clips: &[(Id, Clip)],
        count: usize,
        fitted: Option<&FittedModel>,
        settings: &Settings,
        seed: u64,
    ) -> Result<usize> {
        let pairs = next_pairs(clips, self.library.labels(), count, fitted, settings, seed);
        self.ask(&pairs).map(|()| pairs.len())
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
