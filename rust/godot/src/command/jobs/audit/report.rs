//! Turns the audit's episodes into its report, and stores the clips that it cites.

use super::Audit;
use crate::command::jobs::Report;
use crate::paths;
use crate::recording::{self, Entry};
use anyhow::{Context, Result, ensure};
use knack_data::audit::{Attempt, Finding, Summary};
use knack_data::clip::{Id, Source};
use knack_data::library::{ClipStore, Library, LibraryFolder, Recording};
use knack_data::preferences::demonstrations;
use knack_infer::files;
use knack_infer::policy::Behavior;
use serde_json::json;
use std::sync::Arc;

const VERSION: u32 = 1;
/// The clips of earlier audits make room past this.
const BUDGET_BYTES: u64 = 64 << 20;

pub fn conclude(audit: &mut Audit) -> Result<Report> {
    let mut entries =
        recording::with_journal(|it| std::mem::take(&mut it.entries)).unwrap_or_default();
    let (mut lines, mut findings, mut plays) = (Vec::new(), Vec::new(), Vec::new());
    let (mut notes, mut has_clips) = (std::mem::take(&mut audit.notes), false);
    let has_several = audit.subjects.len() > 1;
    for (name, subject) in &mut audit.subjects {
        let is_own = |entry: &mut Entry| entry.attempt.clip.info.behavior.name == *name;
        let (attempts, stages): (Vec<_>, Vec<_>) =
            entries.extract_if(.., is_own).map(|entry| (entry.attempt, entry.stage)).unzip();
        let evidence = &mut subject.evidence;
        (evidence.attempts, evidence.has_rivals) = (attempts, has_several);
        if let Some(path) = &audit.arguments.demonstrations {
            let shown = demonstrated(path, &subject.behavior).context("--demonstrations");
            match shown {
                Ok(attempts) => evidence.attempts.extend(attempts),
                Err(error) if has_several => notes.push(format!("{error:#}.")),
                Err(error) => return Err(error),
            }
        }
        let result = evidence.audit();

        lines.push(format!("Behavior {name:?}"));
        lines.extend(table(&result.plays));
        for finding in &result.findings {
            let clip = store_exhibit(finding, &evidence.attempts, &stages, &audit.output)?;
            let Finding { kind, channel, message, .. } = finding;
            lines.push(format!("\n{}: {message}", json!(kind).as_str().unwrap_or_default()));
            has_clips |= clip.is_some();
            findings.push(
                json!({"kind": kind, "channel": channel, "message": message, "behavior": name, "clip": clip}),
            );
        }
        lines.push(String::new());
        notes.extend(result.notes);
        plays.extend(result.plays.iter().map(|summary| {
            let mut row = json!(summary);
            row["behavior"] = name.as_str().into();
            row
        }));
    }
    lines.extend(notes.iter().map(|note| format!("Note: {note}")));
    lines.push(match findings.len() {
        0 => "No findings.".into(),
        1 => "1 finding.".into(),
        count => format!("{count} findings."),
    });
    let library = audit.output.path().to_string_lossy();
    if has_clips {
        lines.push(format!(
            "The Audit page of the editor's Knack panel plays the clips, which are in {library}"
        ));
    }
    let scene = crate::scene_tree().and_then(|tree| tree.get_current_scene());
    let json = json!({
        "findings": findings,
        "notes": notes,
        "plays": plays,
        "library": library,
        "scene": scene.map(|scene| scene.get_scene_file_path().to_string()),
        "version": VERSION,
    });
    files::write_atomically(&audit.output.path().join("audit.json"), json.to_string().as_bytes())?;
    Ok(Report { text: lines.join("\n"), json })
}

fn demonstrated(path: &str, behavior: &Behavior) -> Result<Vec<Attempt>> {
    let library = Library::open(LibraryFolder::new(paths::from_caller(path)));
    let mut clips = demonstrations(&library, behavior)?;
    clips.retain(|clip| clip.info.source == Source::Manual);
    let attempts = Attempt::from_demonstrations(clips);
    ensure!(
        !attempts.is_empty(),
        "{path} holds no whole episode; record some with record --manual"
    );
    Ok(attempts)
}

/// The most telling attempt that was filmed.
fn store_exhibit(
    finding: &Finding,
    attempts: &[Attempt],
    stages: &[Option<Arc<Vec<u8>>>],
    folder: &LibraryFolder,
) -> Result<Option<Id>> {
    let mut filmed = finding.exhibits.iter().filter_map(|&at| Some((at, stages.get(at)?.clone()?)));
    let Some((at, stage)) = filmed.next() else { return Ok(None) };
    let (clip, stage) = (attempts[at].clip.clone(), Some(stage));
    let recording = Recording { clip, stage, budget_bytes: BUDGET_BYTES };
    ClipStore::open(folder.clone())?.add(recording).map(Some)
}

fn table(plays: &[Summary]) -> impl Iterator<Item = String> {
    let head = "  play          episodes      return       worth   length  success  violations";
    let row = |Summary { play, worth, score }: &Summary| {
        format!(
            "  {:<13}{:>9}{:>12.2}{worth:>12.2}{:>9.1}{:>8.0}%{:>12.2}",
            play.name(),
            score.episodes,
            score.mean_return,
            score.mean_length,
            100.0 * score.success_rate,
            score.mean_violations
        )
    };
    [head.to_owned()].into_iter().chain(plays.iter().map(row))
}
