//! A fitted reward ensemble, and its file.

use crate::clip::Clip;
use crate::settings::{EnsembleReward, MAX_ENSEMBLE_SIZE, Settings};
use anyhow::{Result, ensure};
use knack_infer::model::Model;
use knack_infer::network::Mlp;
use knack_infer::normalizer::{IGNORED, Normalizer, ROUNDING, RunningMoments};
use knack_infer::part::PartKind;
use knack_infer::space::Spaces;
use knack_infer::tensor_file::{Format, TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};

pub const FORMAT: Format = Format { name: "reward model", version: 1, max_bytes: 256 << 20 };

/// What the model sees of a step. Changes are given outright, since they are small beside the
/// values, and how much an action changes is what a taste for smoothness is about.
pub fn push_features(
    out: &mut Vec<f32>,
    observation: &[f32],
    previous_action: &[f32],
    action: &[f32],
    next: &[f32],
) {
    out.extend_from_slice(observation);
    out.extend(next.iter().zip(observation).map(|(next, now)| next - now));
    out.extend_from_slice(action);
    out.extend(action.iter().zip(previous_action).map(|(now, before)| (now - before).abs()));
}

/// A row per step.
pub fn clip_features(clip: &Clip) -> Vec<f32> {
    let mut rows = Vec::new();
    for step in 0..clip.info.steps {
        let (now, next) = (clip.observation(step), clip.observation(step + 1));
        push_features(&mut rows, now, clip.previous_action(step), clip.action(step), next);
    }
    rows
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub parameters: Vec<f32>,
    /// Of its output over the steps that it was fitted on. Labels fix neither.
    pub mean: f32,
    pub std: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RewardModel {
    pub spaces: Spaces,
    pub normalizer: Normalizer,
    pub network: Mlp,
    pub members: Vec<Member>,
    /// From 0 to 1: how clear it is that the model has learned a taste, and not the labels' noise.
    pub trust: f32,
}

/// Each member's standardised reward for the same rows.
pub struct Scores(pub Vec<Vec<f32>>);

impl Scores {
    fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        self.0.iter().map(move |member| member[row])
    }

    /// The mean and the standard deviation over the members, for each row.
    pub fn means_and_spreads(&self) -> impl Iterator<Item = (f32, f32)> {
        let count = self.0.len() as f32;
        (0..self.0[0].len()).map(move |row| {
            let mean = self.row(row).sum::<f32>() / count;
            let squares: f32 = self.row(row).map(|score| (score - mean).powi(2)).sum();
            (mean, (squares / count).sqrt())
        })
    }

    pub fn rewards(&self, settings: &Settings) -> Vec<f32> {
        let rows = self.means_and_spreads().enumerate();
        rows.map(|(row, (mean, spread))| match settings.ensemble_reward {
            EnsembleReward::Mean => mean,
            EnsembleReward::Minimum => self.row(row).fold(f32::MAX, f32::min),
            EnsembleReward::Cautious => mean - settings.spread_penalty as f32 * spread,
        })
        .collect()
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    spaces: Spaces,
    network: Mlp,
    /// Each member's mean and standard deviation.
    scales: Vec<(f32, f32)>,
    trust: f32,
}

impl RewardModel {
    pub fn feature_count(spaces: &Spaces) -> usize {
        2 * (spaces.observation.size() + spaces.action.size())
    }

    /// The scaling to fit with, given the moments of the features.
    pub fn feature_normalizer(spaces: &Spaces, moments: &RunningMoments) -> Normalizer {
        let (mut normalizer, size) = (moments.input_normalizer(), spaces.observation.size());
        // A change has the rounding of the two values that it lies between, however small it is.
        for at in 0..size {
            let magnitude = normalizer.mean[at].abs() + moments.spread(at);
            if moments.spread(size + at) <= ROUNDING * magnitude {
                normalizer.std[size + at] = IGNORED;
            }
        }
        // These networks have no encoders. They would go by the order of a list, and by single pixels.
        for (_, columns, kind) in spaces.observation.layout() {
            if matches!(kind, Some(PartKind::List(_) | PartKind::Image(_))) {
                for start in [0, size] {
                    normalizer.std[start..][columns.clone()].fill(IGNORED);
                }
            }
        }
        normalizer
    }

    pub fn score(&self, features: &[f32]) -> Scores {
        let scaled = self.normalizer.applied(features);
        let of = |member: &Member| {
            let outputs = self.network.outputs(&member.parameters, &scaled);
            outputs.iter().map(|x| (x - member.mean) / member.std).collect()
        };
        Scores(self.members.iter().map(of).collect())
    }

    /// One row: the mean over the clip's steps.
    pub fn score_clip(&self, clip: &Clip) -> Scores {
        let mean = |steps: &Vec<f32>| vec![steps.iter().sum::<f32>() / steps.len() as f32];
        Scores(self.score(&clip_features(clip)).0.iter().map(mean).collect())
    }

    /// The members' mean for the clip, and their spread.
    pub fn judge(&self, clip: &Clip) -> (f32, f32) {
        self.score_clip(clip).means_and_spreads().next().unwrap_or_default()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = TensorWriter::default();
        for (index, member) in self.members.iter().enumerate() {
            file.floats(format!("member.{index}"), &[member.parameters.len()], &member.parameters);
        }
        self.normalizer.write(&mut file);
        let scales = self.members.iter().map(|member| (member.mean, member.std)).collect();
        let Self { network, trust, .. } = *self;
        file.finish(FORMAT, &Header { spaces: self.spaces.clone(), network, scales, trust })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (file, Header { spaces, network, scales, trust }) = TensorReader::open(FORMAT, bytes)?;
        ensure!(
            (network.inputs, network.outputs) == (Self::feature_count(&spaces), 1)
                && Model::from(network).is_within_limits()
                && (1..=MAX_ENSEMBLE_SIZE).contains(&scales.len())
                && scales.iter().all(|(_, std)| *std > 0.0)
                && (0.0..=1.0).contains(&trust),
            "it is damaged (its networks do not fit its spaces)"
        );
        let member = |(index, (mean, std))| {
            let parameters =
                file.floats(&format!("member.{index}"), &[network.parameter_count()])?;
            Ok(Member { parameters, mean, std })
        };
        let members = scales.into_iter().enumerate().map(member).collect::<Result<_>>()?;
        let normalizer = Normalizer::read(&file, network.inputs)?;
        Ok(Self { spaces, normalizer, network, members, trust })
    }
}
