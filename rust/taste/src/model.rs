//! A whole reward model, and its file: a formula, and networks for what the formula cannot say.

use crate::formula::{Formula, RULE_PART};
use crate::signal::Signal;
use crate::stretch::Stretch;
use anyhow::{Result, ensure};
use knack_data::clip::Clip;
use knack_data::motion::MAX_PARTS;
use knack_data::preferences::{self, RewardModel};
use knack_infer::space::Spaces;
use knack_infer::tensor_file::{Format, TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};

/// A file of version 1 is an ensemble and nothing else.
pub const FORMAT: Format = Format { version: 3, ..preferences::FORMAT };

#[derive(Clone, Debug, PartialEq)]
pub struct Taste {
    pub spaces: Spaces,
    pub formula: Formula,
    /// The moving parts whose poses training must record.
    pub parts: Vec<String>,
    /// With the weight of its reward beside the formula's.
    pub ensemble: Option<(RewardModel, f32)>,
    /// From 0 to 1: how clear it is that the labels show a taste, and not only noise.
    pub trust: f32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    spaces: Spaces,
    trust: f32,
    formula: Option<Formula>,
    #[serde(default)]
    parts: Vec<String>,
    ensemble_weight: Option<f32>,
}

impl From<RewardModel> for Taste {
    fn from(ensemble: RewardModel) -> Self {
        let (spaces, trust) = (ensemble.spaces.clone(), ensemble.trust);
        Self {
            spaces,
            formula: Formula::default(),
            parts: Vec::new(),
            ensemble: Some((ensemble, 1.0)),
            trust,
        }
    }
}

impl Taste {
    /// For a judge's rule that is used as the reward.
    pub fn of_rule(spaces: Spaces) -> Self {
        Self {
            spaces,
            formula: Formula::of_rule(),
            parts: vec![RULE_PART.into()],
            ensemble: None,
            trust: 1.0,
        }
    }

    pub fn needs_motion(&self) -> bool {
        self.formula.signals.iter().any(|it| matches!(it.signal, Signal::Motion(..)))
    }

    /// Whether it can score the play of agents with these spaces. A formula minds no added sensor.
    pub fn check_fits(&self, spaces: &Spaces, owner: &str) -> Result<()> {
        let is_kept = |part| spaces.observation.parts().any(|own| own == part);
        let has_all =
            spaces.action == self.spaces.action && self.spaces.observation.parts().all(is_kept);
        if has_all && self.ensemble.is_none() {
            Ok(())
        } else {
            spaces.check_matches(&self.spaces, owner)
        }
    }

    /// Its mean reward over the clip's steps.
    pub fn score(&self, clip: &Clip) -> f32 {
        let of_ensemble =
            self.ensemble.as_ref().map_or(0.0, |(it, weight)| weight * it.judge(clip).0);
        self.formula.mean_reward(&Stretch::of(clip)) + of_ensemble
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = TensorWriter::default();
        if let Some((ensemble, _)) = &self.ensemble {
            file.bytes("ensemble", ensemble.to_bytes()?);
        }
        let header = Header {
            spaces: self.spaces.clone(),
            trust: self.trust,
            formula: Some(self.formula.clone()),
            parts: self.parts.clone(),
            ensemble_weight: self.ensemble.as_ref().map(|(_, weight)| *weight),
        };
        file.finish(FORMAT, &header)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (file, Header { spaces, trust, formula, parts, ensemble_weight }) =
            TensorReader::open(FORMAT, bytes)?;
        let Some(formula) = formula else { return Ok(RewardModel::from_bytes(bytes)?.into()) };
        let read = |weight| anyhow::Ok((RewardModel::from_bytes(file.bytes("ensemble")?)?, weight));
        let ensemble = ensemble_weight.map(read).transpose()?;
        ensure!(
            formula.is_sound()
                && parts.len() <= MAX_PARTS
                && (0.0..=1.0).contains(&trust)
                && ensemble.iter().all(|(it, _)| it.spaces == spaces),
            "it is damaged (its parts do not fit each other)"
        );
        Ok(Self { spaces, formula, parts, ensemble, trust })
    }
}
