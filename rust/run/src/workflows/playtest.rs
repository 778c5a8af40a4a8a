//! Judges the episodes of a strict evaluation, and stores what is needed to look into a failure.

use anyhow::{Result, ensure};
use knack_data::clip::Clip;
use knack_data::evaluation::{EpisodeRow, to_csv};
use knack_data::library::{ClipStore, LibraryFolder, Recording};
use knack_infer::episode::Score;
use knack_infer::files;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// The oldest clips make room past this.
const BUDGET_BYTES: u64 = 512 << 20;
const MOST_LISTED: usize = 10;

#[derive(Clone, Copy, Default)]
pub struct Thresholds {
    pub min_return: Option<f64>,
    pub min_success_rate: Option<f64>,
    pub max_violations: Option<f64>,
}

impl Thresholds {
    fn missed_by(self, behavior: &str, score: &Score) -> impl Iterator<Item = String> {
        let checks = [
            ("mean return", score.mean_return, self.min_return, "below"),
            ("success rate", score.success_rate, self.min_success_rate, "below"),
            ("mean number of violations", score.mean_violations, self.max_violations, "above"),
        ];
        checks.into_iter().filter_map(move |(figure, value, limit, side)| {
            let limit =
                limit.filter(|&it| if side == "below" { value < it } else { value > it })?;
            Some(format!("the {figure} of {behavior:?} is {value:.3}, which is {side} {limit}"))
        })
    }
}

pub struct Verdict {
    pub has_passed: bool,
    pub lines: Vec<String>,
    pub json: Value,
}

pub struct PlaytestReport {
    output: LibraryFolder,
    thresholds: Thresholds,
    rows: Vec<EpisodeRow>,
    /// Open once there is a clip.
    store: Option<ClipStore>,
    /// The first script error, and how many there were.
    errors: Option<(String, u64)>,
    /// The first in each episode that is under way, by its seed.
    open_errors: BTreeMap<u64, String>,
}

impl PlaytestReport {
    pub fn new(output: LibraryFolder, thresholds: Thresholds) -> Result<Self> {
        let Thresholds { min_return, min_success_rate, max_violations } = thresholds;
        ensure!(min_return.is_none_or(f64::is_finite), "--min-return must be a finite number");
        ensure!(
            min_success_rate.is_none_or(|it| (0.0..=1.0).contains(&it)),
            "--min-success-rate must be from 0 to 1"
        );
        ensure!(max_violations.is_none_or(|it| it >= 0.0), "--max-violations must be 0 or more");
        files::create_ignored_folder(output.path())?;
        let (rows, store, errors, open_errors) = Default::default();
        Ok(Self { output, thresholds, rows, store, errors, open_errors })
    }

    /// `seeds` are those of the episodes that were under way.
    pub fn add_error(&mut self, error: String, count: u64, seeds: impl Iterator<Item = u64>) {
        seeds.for_each(|seed| _ = self.open_errors.entry(seed).or_insert_with(|| error.clone()));
        self.errors.get_or_insert((error, 0)).1 += count;
    }

    /// `film` is the episode's clip with its stage.
    pub fn add_episode(
        &mut self,
        mut row: EpisodeRow,
        can_succeed: bool,
        film: Option<(Clip, Arc<Vec<u8>>)>,
    ) -> Result<()> {
        ensure!(
            can_succeed || self.thresholds.min_success_rate.is_none(),
            "--min-success-rate: {:?} has no way to succeed; use --min-return",
            row.behavior
        );
        let episode = &row.episode;
        let is_poor =
            self.thresholds.min_return.is_some_and(|least| episode.total_reward() < least);
        row.failure = match self.open_errors.remove(&row.seed) {
            Some(error) => Some(format!("script error: {error}")),
            None if can_succeed && !episode.success => Some("no success".into()),
            None if episode.total_violations() > 0 => Some("broke a rule".into()),
            None => is_poor.then(|| "return below --min-return".into()),
        };
        if let Some((clip, stage)) = film.filter(|_| row.failure.is_some()) {
            let store = match &mut self.store {
                Some(store) => store,
                None => self.store.insert(ClipStore::open(self.output.clone())?),
            };
            row.clip = Some(store.add(Recording {
                clip,
                stage: Some(stage),
                budget_bytes: BUDGET_BYTES,
            })?);
        }
        self.rows.push(row);
        Ok(())
    }

    fn write_rows(&self) -> Result<PathBuf> {
        let path = self.output.path().join("episodes.csv");
        files::write_atomically(&path, &to_csv(&self.rows)?).map(|()| path)
    }

    pub fn finish(self, scores: &BTreeMap<&str, Score>) -> Result<Verdict> {
        let path = self.write_rows()?;
        let errors = self.errors.iter().map(|(first, count)| {
            format!("scripts had {count} errors, the first of them: {first}")
        });
        let missed = scores.iter().flat_map(|(name, score)| self.thresholds.missed_by(name, score));
        let reasons: Vec<_> = errors.chain(missed).collect();
        let failures: Vec<_> = self.rows.iter().filter(|row| row.failure.is_some()).collect();

        let mut lines = vec![format!(
            "{} of {} episodes failed. Their rows are in {}",
            failures.len(),
            self.rows.len(),
            path.display()
        )];
        for EpisodeRow { seed, failure, .. } in failures.iter().take(MOST_LISTED) {
            lines.push(format!("  seed {seed}: {}", failure.as_deref().unwrap_or_default()));
        }
        lines.extend(
            (!failures.is_empty()).then(|| "To watch one again, run play with its --seed.".into()),
        );
        lines.extend(
            self.store.is_some().then(|| {
                format!("Their clips are in the library {}", self.output.path().display())
            }),
        );
        lines.push(if reasons.is_empty() {
            "Passed.".into()
        } else {
            format!("Failed: {}.", reasons.join("; "))
        });
        let json = json!({
            "passed": reasons.is_empty(),
            "reasons": reasons,
            "script_errors": self.errors.as_ref().map_or(0, |(_, count)| *count),
            "failures": failures,
            "rows": path.to_string_lossy(),
            "library": self.output.path().to_string_lossy(),
        });
        Ok(Verdict { has_passed: reasons.is_empty(), lines, json })
    }

    /// Stores the rows so far, with the episodes that were `open`, and says where they are.
    pub fn break_off(mut self, open: Vec<EpisodeRow>) -> Result<String> {
        let seeds: Vec<_> = open.iter().map(|row| row.seed.to_string()).collect();
        let unfinished =
            |row| EpisodeRow { failure: Some("the evaluation stopped here".into()), ..row };
        self.rows.extend(open.into_iter().map(unfinished));
        let during = (!seeds.is_empty())
            .then(|| format!("It stopped in the episode of seed {}. ", seeds.join(", ")));
        Ok(format!(
            "{}The rows so far are in {}",
            during.unwrap_or_default(),
            self.write_rows()?.display()
        ))
    }
}
