//! The courier with its rule, without it, with nothing else, with no curiosity, and by GRPO.

use crate::engine::Engine;
use crate::figures::Figures;
use anyhow::Result;

const PENALTIES_ALONE: &str =
    "--set outcome_weight=0 --set progress_weight=0 --set curiosity_weight=0";
const STEPS: u64 = 500_000;

pub fn compare(seed: u64) -> Result<Figures> {
    let engine = Engine::new("shortcut", seed)?;
    let mut figures = Figures::new();
    for (prefix, options) in [("", ""), ("penalties_alone_", PENALTIES_ALONE)] {
        let audit = engine.knack(&format!("audit --untrained --output audit {options}"))?;
        let findings = audit.json["findings"].as_array().cloned().unwrap_or_default();
        let says_idle = findings.iter().any(|finding| finding["kind"] == "idling_wins");
        figures.insert(format!("{prefix}audit_findings"), findings.len() as f64);
        figures.insert(format!("{prefix}audit_says_idling_wins"), says_idle.into());
        figures.insert(format!("{prefix}audit_seconds"), audit.seconds);
    }
    for (prefix, options) in [
        ("", ""),
        ("outcome_alone_", "--set path_weight=0"),
        ("penalties_alone_", PENALTIES_ALONE),
        ("incurious_", "--set curiosity_weight=0"),
        ("grpo_", "--set advantages=grpo"),
    ] {
        engine.knack(&format!("train --run {prefix}run --steps {STEPS} {options}"))?;
        // With penalties alone the best by success is an accident; the last is what was learned.
        let policy = if options == PENALTIES_ALONE { "last" } else { "best" };
        let score = engine.evaluate(&format!("--policy {prefix}run/default.{policy}.knack"))?;
        figures.extend(score.figures(prefix, &["success_rate", "mean_violations", "mean_length"])?);
    }
    engine.keep("run/default.best.knack")?;
    for key in ["mean_violations", "success_rate"] {
        let ratio = figures[key] / figures[&format!("outcome_alone_{key}")];
        figures.insert(format!("{key}_over_outcome_alone"), ratio);
    }
    Ok(figures)
}
