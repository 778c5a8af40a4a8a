//! A [`Trainer`] as a file: all that a resume needs to go on bit for bit.

use crate::curriculum::Curriculum;
use crate::shape::{self, GAIN_MEMORY};
use crate::trainer::{Counters, Trainer};
use anyhow::{Context, Result, anyhow, ensure};
use knack_data::channels::Mixer;
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{Format, TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

pub const FORMAT: Format = Format { name: "checkpoint", version: 3, max_bytes: 2 << 30 };

/// The learner and the reward sources add keys of their own.
#[derive(Serialize, Deserialize)]
struct Header {
    behavior: Behavior,
    /// The values of [`shape::SETTINGS`].
    shape: BTreeMap<String, String>,
    counters: Counters,
    recent_episodes: VecDeque<Episode>,
    #[serde(default)]
    curriculum: Curriculum,
    #[serde(default)]
    mixer: Mixer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    untrained_return: Option<f64>,
}

fn shape_of(settings: &Settings) -> BTreeMap<String, String> {
    let all = settings.to_table().into_iter();
    all.filter(|(name, _)| shape::SETTINGS.contains(&name.as_str()))
        .map(|(name, value)| (name, value.to_string()))
        .collect()
}

pub fn write(trainer: &Trainer) -> Result<Vec<u8>> {
    let mut file = TensorWriter::default();
    trainer.learner.save(&mut file)?;
    trainer.sources.iter().try_for_each(|source| source.save(&mut file))?;
    let header = Header {
        behavior: trainer.behavior.clone(),
        shape: shape_of(&trainer.settings),
        counters: trainer.counters.clone(),
        recent_episodes: trainer.recent.clone(),
        curriculum: trainer.curriculum.clone(),
        mixer: trainer.mixer.clone(),
        untrained_return: trainer.untrained_return,
    };
    file.finish(FORMAT, &header)
}

/// The behaviour that a checkpoint belongs to, and how far it got.
pub fn peek(bytes: &[u8]) -> Result<(Behavior, Counters, Curriculum)> {
    let (_, header): (_, Header) = TensorReader::open(FORMAT, bytes)?;
    Ok((header.behavior, header.counters, header.curriculum))
}

/// Puts a new trainer into the stored state.
pub fn restore(trainer: &mut Trainer, bytes: &[u8]) -> Result<()> {
    let (file, mut header): (_, Header) = TensorReader::open(FORMAT, bytes)?;
    // The setting came with version 3.
    header.shape.entry("memory".into()).or_insert(false.to_string());
    trainer.behavior.spaces.check_matches(&header.behavior.spaces, "the checkpoint").map_err(
        |error| anyhow!("{error}; to go on after this edit, start a new run with --start-from"),
    )?;
    let (here, there) = (trainer.behavior.decision_period, header.behavior.decision_period);
    ensure!(here == there, "decision_period is {here} here but {there} in the checkpoint");
    for (name, here) in shape_of(&trainer.settings) {
        let there =
            header.shape.get(&name).with_context(|| format!("it is damaged (it lacks {name})"))?;
        let remedy = match (name.as_str(), here.as_str()) {
            ("memory", "true") => format!("; {GAIN_MEMORY}"),
            ("previous_action", "true") if trainer.settings.smoothness > 0.0 => {
                "; smoothness needs that input, so start a new run with --start-from".into()
            }
            _ => String::new(),
        };
        ensure!(
            here == *there,
            "setting {name} is {here} here but {there} in the checkpoint{remedy}"
        );
    }
    trainer.learner.load(&file)?;
    trainer.sources.iter_mut().try_for_each(|source| source.load(&file))?;
    trainer.curriculum = header.curriculum;
    trainer.mixer = header.mixer;
    trainer.counters = header.counters;
    trainer.recent = header.recent_episodes;
    trainer.untrained_return = header.untrained_return;
    trainer.watch_resumed_policy();
    Ok(())
}
