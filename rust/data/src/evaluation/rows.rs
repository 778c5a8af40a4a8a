//! A row for each episode of an evaluation.

use crate::clip::Id;
use crate::csv_text::{self, text};
use anyhow::Result;
use knack_infer::episode::Episode;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Serialize)]
pub struct EpisodeRow {
    pub behavior: String,
    /// Starts this episode again.
    pub seed: u64,
    #[serde(flatten)]
    pub episode: Episode,
    /// The game parameters' values.
    pub parameters: BTreeMap<String, f64>,
    /// Why it counts as a failure, if it does.
    pub failure: Option<String>,
    pub clip: Option<Id>,
}

pub fn to_csv(rows: &[EpisodeRow]) -> Result<Vec<u8>> {
    const COLUMNS: [&str; 10] = [
        "episode",
        "behavior",
        "seed",
        "return",
        "length",
        "success",
        "truncated",
        "violations",
        "failure",
        "clip",
    ];
    let channels: BTreeSet<_> = rows.iter().flat_map(|row| row.episode.channels.keys()).collect();
    let parameters: BTreeSet<_> = rows.iter().flat_map(|row| row.parameters.keys()).collect();
    let mut head = Vec::from(COLUMNS.map(String::from));
    head.extend(channels.iter().map(|name| format!("reward/{name}")));
    head.extend(parameters.iter().map(|name| format!("parameter/{name}")));
    let mut csv = csv_text::writer();
    csv.write_record(head)?;
    for (index, row) in rows.iter().enumerate() {
        let episode = &row.episode;
        let mut cells = vec![
            (index + 1).to_string(),
            text(&row.behavior),
            row.seed.to_string(),
            episode.total_reward().to_string(),
            episode.length.to_string(),
            episode.success.to_string(),
            episode.truncated.to_string(),
            episode.total_violations().to_string(),
            text(row.failure.as_deref().unwrap_or_default()),
            row.clip.map(|id| id.to_string()).unwrap_or_default(),
        ];
        cells.extend(
            channels.iter().map(|&it| episode.channels.get(it).unwrap_or(&0.0).to_string()),
        );
        let value =
            |&name: &&String| row.parameters.get(name).map(f64::to_string).unwrap_or_default();
        cells.extend(parameters.iter().map(value));
        csv.write_record(cells)?;
    }
    Ok(csv.into_inner()?)
}
