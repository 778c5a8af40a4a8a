//! Takes a run back to one of its snapshots.

use anyhow::{Context, Result, ensure};
use knack_data::labels::microseconds;
use knack_data::run_folder::RunFolder;
use knack_infer::files;
use knack_learn::checkpoint;
use std::path::{Path, PathBuf};

/// What came after the snapshot is moved to a folder of its own, which this gives.
pub fn roll_back(folder: &RunFolder, steps: u64) -> Result<PathBuf> {
    let snapshots = folder.snapshots();
    ensure!(
        snapshots.contains(&steps),
        "there is no snapshot at {steps} steps in {}; it has {snapshots:?}",
        folder.path().display()
    );
    let _lock = folder.lock()?;
    let snapshot = folder.snapshot(steps);
    let checkpoints = snapshot.checkpoints();
    ensure!(!checkpoints.is_empty(), "{} holds no checkpoint", snapshot.path().display());

    let aside =
        RunFolder::new(folder.path().join(format!("rolled-back-{}", microseconds() / 1000)));
    files::create_ignored_folder(&aside.path().join("snapshots"))?;
    let copy = |from: &Path, to: &Path| {
        files::write_atomically(to, &files::read(from, checkpoint::FORMAT.max_bytes)?)
    };
    for path in checkpoints {
        let (behavior, ..) = checkpoint::peek(&files::read(&path, checkpoint::FORMAT.max_bytes)?)
            .with_context(|| path.display().to_string())?;
        let files_in = |folder: &RunFolder| {
            [RunFolder::best_policy, RunFolder::last_policy, RunFolder::checkpoint]
                .map(|file| file(folder, &behavior.name))
        };
        for ((older, current), kept) in
            files_in(&snapshot).iter().zip(files_in(folder)).zip(files_in(&aside))
        {
            if current.exists() {
                copy(&current, &kept)?;
            }
            copy(older, &current)?;
        }
    }
    for (current, kept) in [(folder.config(), aside.config()), (folder.metrics(), aside.metrics())]
    {
        copy(&current, &kept)?;
    }
    for later in snapshots.into_iter().filter(|&later| later > steps) {
        files::rename(
            folder.snapshot(later).path(),
            aside.snapshot(later).path(),
            files::RENAME_PATIENCE,
        )
        .context("cannot move the later snapshots aside")?;
    }
    Ok(aside.path().to_owned())
}
