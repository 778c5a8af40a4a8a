//! The best policy so far, and the file in which a run keeps what it knows of that.

use super::noise::NoiseEvidence;
use anyhow::{Context, Result};
use knack_data::evaluation::EpisodeSample;
use knack_data::run_folder::RunFolder;
use knack_infer::episode::Score;
use knack_infer::files;
use knack_infer::policy::{self, Policy};
use knack_infer::tensor_file::{self, Versioned};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// An older policy keeps its place if it leads by this many standard errors. With less, one that
/// was lucky once would keep out all later ones.
const LEAD: f64 = 2.0;

/// How a policy did when it was played as a game plays it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShippedScore {
    /// Of the policy.
    pub steps: u64,
    pub action_noise: f32,
    /// Whether no choice rested on these episodes.
    pub is_held_out: bool,
    /// Those that the evaluation cut short.
    pub cut_episodes: usize,
    #[serde(flatten)]
    pub score: Score,
}

/// What is known of one policy.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PolicyRecord {
    pub steps: u64,
    pub shipped: Option<(EpisodeSample, ShippedScore)>,
    /// The training episodes that led up to it.
    pub in_training: Option<EpisodeSample>,
}

impl PolicyRecord {
    /// Whether it keeps its place against a newer policy. Where the evaluations are too small to
    /// tell, or lacking, the many episodes of training do.
    pub fn holds_against(&self, newer: &Self) -> bool {
        let in_training = self.in_training.zip(newer.in_training);
        let trained_better = in_training.is_some_and(|(own, other)| own.beats(other, LEAD));
        match self.shipped.as_ref().zip(newer.shipped.as_ref()) {
            Some(((own, _), (other, _))) => {
                own.beats(*other, LEAD) || (trained_better && own.is_ahead_of(*other))
            }
            None => trained_better,
        }
    }
}

/// The content of `BEHAVIOR.evaluation.json`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EvaluationRecord {
    /// Decisions that evaluation has taken.
    pub spent: u64,
    pub noise: NoiseEvidence,
    pub best: Option<PolicyRecord>,
    /// An earlier sitting's figure, whose policy lost its place before it could play again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<(EpisodeSample, ShippedScore)>,
}

#[derive(Clone, Default)]
pub struct Selection {
    pub record: EvaluationRecord,
    /// With `None`, the latest policy is the best.
    pub best: Option<Arc<Policy>>,
    /// For the latest policy.
    pub noise: f32,
}

impl Selection {
    /// The policy that a run starts from is the best until another does as well.
    pub fn starting_with(policy: Policy) -> Self {
        let record = EvaluationRecord { best: Some(PolicyRecord::default()), ..Default::default() };
        Self { record, noise: policy.play.noise, best: Some(Arc::new(policy)) }
    }

    /// What an earlier sitting left. Version 1 of a run has a best policy and no record.
    pub fn load(folder: &RunFolder, behavior: &str) -> Result<Self> {
        let (path, best) = (folder.evaluation(behavior), folder.best_policy(behavior));
        let read_record = || {
            let text = files::decode_text(&files::read(&path, MAX_BYTES)?)?;
            let Versioned::<serde_json::Value> { version, content } = serde_json::from_str(&text)?;
            tensor_file::check_version("evaluation", version, VERSION)?;
            anyhow::Ok(serde_json::from_value(content)?)
        };
        let read_best = || Policy::from_bytes(&files::read(&best, policy::FORMAT.max_bytes)?);
        let advice =
            |path: &std::path::Path| format!("{} cannot be used; delete it", path.display());
        let record = path.exists().then(read_record).transpose().with_context(|| advice(&path))?;
        let mut record: EvaluationRecord = record.unwrap_or_default();
        let best = best.exists().then(read_best).transpose().with_context(|| advice(&best))?;
        // A crash may have come between the two files.
        record.best = best.as_ref().map(|Policy { steps, .. }| {
            let known = record.best.take().filter(|known| known.steps == *steps);
            known.unwrap_or(PolicyRecord { steps: *steps, ..PolicyRecord::default() })
        });
        let noise = record.noise.choice().or(best.as_ref().map(|best| best.play.noise));
        Ok(Self { record, noise: noise.unwrap_or(0.0), best: best.map(Arc::new) })
    }

    /// Writes the best policy and the record. `latest` is the best where none has been chosen.
    pub fn save(&self, folder: &RunFolder, latest: &Policy) -> Result<()> {
        let (name, latest) = (&latest.behavior.name, latest.with_noise(self.noise));
        let best = self.best.as_deref().unwrap_or(&latest);
        files::write_atomically(&folder.best_policy(name), &best.to_bytes()?)?;
        let record = Versioned { version: VERSION, content: &self.record };
        files::write_atomically(&folder.evaluation(name), &serde_json::to_vec(&record)?)?;
        files::write_atomically(&folder.last_policy(name), &latest.to_bytes()?)
    }
}
