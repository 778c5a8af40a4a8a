//! How quick a large library is, and what recording costs.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use anyhow::{Context, Result};
use knack_data::labels::{Choice, Label, microseconds};
use knack_data::library::{ClipStore, Library, LibraryFolder, Recording};
use std::sync::Arc;

const SIZE: usize = 10_000;
const TRAINING_STEPS: u64 = 50_000;

pub fn measure(seed: u64) -> Result<Figures> {
    let engine = Engine::new("guard", seed)?;
    // In this order, so that a machine that speeds up or slows down favours neither.
    let mut seconds = [0.0; 2];
    for (run, records) in [false, true, true, false].into_iter().enumerate() {
        let library = if records { format!("--library recorded{run}") } else { String::new() };
        seconds[usize::from(records)] += engine
            .knack(&format!("train --run run{run} --steps {TRAINING_STEPS} {library}"))?
            .seconds;
    }
    let recorded = Library::open(LibraryFolder::new(engine.path("recorded1"))).clips().len();

    engine.knack("record --library large --clips 200")?;
    enlarge(LibraryFolder::new(engine.path("large")))?;
    let timings = engine.script("time_library.gd", &engine.path("large").to_string_lossy())?;
    let mut figures = figures([
        ("record_overhead", seconds[1] / seconds[0] - 1.0),
        ("clips_recorded_in_training", recorded as f64),
    ]);
    figures.extend(timings.figures("library_", &["clips", "labels", "open_ms"])?);
    figures.extend(timings.figures("", &["median_pair_ms", "worst_pair_ms"])?);
    Ok(figures)
}

/// Copies real clips under new times, and labels each once against its neighbour.
fn enlarge(folder: LibraryFolder) -> Result<()> {
    let mut ids: Vec<_> = Library::open(folder.clone()).clips().map(|(id, _)| id).collect();
    let originals = ids.iter().map(|&id| folder.read_clip(id)).collect::<Result<Vec<_>>>()?;
    let stage =
        Arc::new(folder.read_stage(originals[0].info.stage.context("the clips have no stage")?)?);
    let mut store = ClipStore::open(folder.clone())?;
    for mut clip in originals.iter().cycle().take(SIZE - ids.len()).cloned() {
        clip.info.recorded_at = microseconds();
        ids.push(store.add(Recording {
            clip,
            stage: Some(stage.clone()),
            budget_bytes: u64::MAX,
        })?);
    }
    let labels = (0..SIZE)
        .map(|index| Label::new(ids[index], ids[(index + 1) % SIZE], Choice::Skip, "script"));
    Library::open(folder).import(labels.collect()).map(drop)
}
