//! A [`Trainer`] as a file: all that a resume needs to go on bit for bit.

use crate::curriculum::Curriculum;
use crate::learner::Learner;
use crate::reward::LearnedReward;
use crate::trainer::{Counters, Trainer};
use crate::{off_policy, ppo};
use anyhow::{Context, Result, bail, ensure};
use knack_data::channels::Mixer;
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::normalizer::RunningMoments;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{Format, TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

pub const FORMAT: Format = Format { name: "checkpoint", version: 2, max_bytes: 2 << 30 };

#[derive(Serialize, Deserialize)]
struct Header {
    behavior: Behavior,
    /// The settings that cannot change once a network exists.
    shape: BTreeMap<String, String>,
    counters: Counters,
    recent_episodes: VecDeque<Episode>,
    /// One of these two.
    ppo: Option<ppo::State>,
    off_policy: Option<off_policy::State>,
    curiosity: Option<RunningMoments>,
    #[serde(default)]
    curriculum: Curriculum,
    #[serde(default)]
    shaper: Option<LearnedReward>,
    #[serde(default)]
    mixer: Mixer,
}

fn shape_of(settings: &Settings) -> BTreeMap<String, String> {
    const FIXED: [&str; 5] =
        ["observation_stack", "previous_action", "hidden_size", "hidden_layers", "activation"];
    let all = settings.to_table().into_iter();
    all.filter(|(name, _)| FIXED.contains(&name.as_str()))
        .map(|(name, value)| (name, value.to_string()))
        .collect()
}

pub fn write(trainer: &Trainer) -> Result<Vec<u8>> {
    let mut file = TensorWriter::default();
    let header = Header {
        behavior: trainer.behavior.clone(),
        shape: shape_of(&trainer.settings),
        counters: trainer.counters.clone(),
        recent_episodes: trainer.recent.clone(),
        ppo: trainer.learner.as_ppo().map(|ppo| ppo.write(&mut file)).transpose()?,
        off_policy: trainer
            .learner
            .as_off_policy()
            .map(|learner| learner.write(&mut file))
            .transpose()?,
        curiosity: trainer.curiosity.as_ref().map(|curiosity| curiosity.write(&mut file)),
        curriculum: trainer.curriculum.clone(),
        shaper: trainer.shaper.clone(),
        mixer: trainer.mixer.clone(),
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
    let (file, header): (_, Header) = TensorReader::open(FORMAT, bytes)?;
    trainer.behavior.spaces.check_matches(&header.behavior.spaces, "the checkpoint")?;
    let (here, there) = (trainer.behavior.decision_period, header.behavior.decision_period);
    ensure!(here == there, "decision_period is {here} here but {there} in the checkpoint");
    for (name, here) in shape_of(&trainer.settings) {
        let there =
            header.shape.get(&name).with_context(|| format!("it is damaged (it lacks {name})"))?;
        ensure!(here == *there, "setting {name} is {here} here but {there} in the checkpoint");
    }
    match (&mut trainer.learner, header.ppo, header.off_policy) {
        (Learner::Ppo(ppo), Some(state), _) => ppo.read(&file, state)?,
        (Learner::OffPolicy(learner), _, Some(state)) => learner.read(&file, state)?,
        _ => bail!(
            "setting algorithm is {} here, but the checkpoint is another's",
            trainer.settings.algorithm
        ),
    }
    if let Some((curiosity, observations)) = trainer.curiosity.as_mut().zip(header.curiosity) {
        curiosity.read(&file, observations)?;
    }
    trainer.curriculum = header.curriculum;
    trainer.shaper = header.shaper;
    trainer.mixer = header.mixer;
    trainer.counters = header.counters;
    trainer.recent = header.recent_episodes;
    Ok(())
}
