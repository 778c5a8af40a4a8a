//! Turns the audit's episodes into its report, and stores the clips that it cites.

use anyhow::{Context, Result, ensure};
use knack_data::audit::{Attempt, Evidence, Finding, PlaySummary};
use knack_data::clip::{Id, Source};
use knack_data::library::{ClipStore, Library, LibraryFolder, Recording};
use knack_data::preferences::demonstrations;
use knack_infer::files;
use knack_infer::policy::Behavior;
use serde_json::{Value, json};
use std::sync::Arc;

const VERSION: u32 = 1;
/// The clips of earlier audits make room past this.
const BUDGET_BYTES: u64 = 64 << 20;

pub struct AuditReport {
    output: LibraryFolder,
    notes: Vec<String>,
    lines: Vec<String>,
    findings: Vec<Value>,
    plays: Vec<Value>,
    has_clips: bool,
}

impl AuditReport {
    pub fn new(output: LibraryFolder, notes: Vec<String>) -> Self {
        let (lines, findings, plays) = Default::default();
        Self { output, notes, lines, findings, plays, has_clips: false }
    }

    /// Adds a person's episodes to `evidence`. One of several behaviours may have none, which is
    /// only noted. `path` is the library's as the user gave it.
    pub fn add_demonstrations(
        &mut self,
        evidence: &mut Evidence,
        behavior: &Behavior,
        library: &Library,
        path: &str,
    ) -> Result<()> {
        match demonstrated(library, path, behavior).context("--demonstrations") {
            Ok(attempts) => evidence.attempts.extend(attempts),
            Err(error) if evidence.has_rivals => self.notes.push(format!("{error:#}.")),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// `stages` follows the order of the attempts, and has one for each that was filmed.
    pub fn add_behavior(
        &mut self,
        name: &str,
        evidence: &Evidence,
        stages: &[Option<Arc<Vec<u8>>>],
    ) -> Result<()> {
        let result = evidence.audit();
        self.lines.push(format!("Behavior {name:?}"));
        self.lines.extend(table(&result.plays));
        for finding in &result.findings {
            let clip = store_exhibit(finding, &evidence.attempts, stages, &self.output)?;
            let Finding { kind, channel, message, .. } = finding;
            self.lines.push(format!("\n{}: {message}", json!(kind).as_str().unwrap_or_default()));
            self.has_clips |= clip.is_some();
            self.findings.push(
                json!({"kind": kind, "channel": channel, "message": message, "behavior": name, "clip": clip}),
            );
        }
        self.lines.push(String::new());
        self.notes.extend(result.notes);
        self.plays.extend(result.plays.iter().map(|summary| {
            let mut row = json!(summary);
            row["behavior"] = name.into();
            row
        }));
        Ok(())
    }

    /// Writes `audit.json`, and gives the report as text and as that JSON.
    pub fn finish(self, scene: Option<String>) -> Result<(String, Value)> {
        let Self { output, notes, mut lines, findings, plays, has_clips } = self;
        lines.extend(notes.iter().map(|note| format!("Note: {note}")));
        lines.push(match findings.len() {
            0 => "No findings.".into(),
            1 => "1 finding.".into(),
            count => format!("{count} findings."),
        });
        let library = output.path().to_string_lossy();
        if has_clips {
            lines.push(format!(
                "The Audit page of the editor's Knack panel plays the clips, which are in {library}"
            ));
        }
        let json = json!({
            "findings": findings,
            "notes": notes,
            "plays": plays,
            "library": library,
            "scene": scene,
            "version": VERSION,
        });
        files::write_atomically(&output.path().join("audit.json"), json.to_string().as_bytes())?;
        Ok((lines.join("\n"), json))
    }
}

fn demonstrated(library: &Library, path: &str, behavior: &Behavior) -> Result<Vec<Attempt>> {
    let mut clips = demonstrations(library, behavior)?;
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

fn table(plays: &[PlaySummary]) -> impl Iterator<Item = String> {
    let head = "  play          episodes      return       worth   length  success  violations";
    let row = |PlaySummary { play, worth, score }: &PlaySummary| {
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
