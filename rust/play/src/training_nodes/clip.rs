//! `KnackClip`.

use crate::codec::{ActionCodec, named_parts};
use anyhow::{Context, Result, anyhow};
use godot::prelude::*;
use knack_data::clip::Clip;
use knack_data::motion::POSE_SIZE;
use std::sync::Arc;

type Bytes = Arc<Vec<u8>>;

/// A short stretch of one agent's play, from `KnackLibrary.load_clip()`.
///
/// Steps count from 0. A step is an observation, the action taken on it, and the reward that
/// followed. Asking for a step that the clip does not have gives an empty value.
#[derive(GodotClass)]
#[class(tool, no_init, base = RefCounted)]
pub struct KnackClip {
    id: String,
    clip: Result<Clip, String>,
    /// Or why there is none.
    stage: Result<Arc<Vec<u8>>, String>,
}

#[godot_api]
impl KnackClip {
    /// The hash of the clip's content, which is its name in labels.
    #[func]
    fn get_id(&self) -> GString {
        GString::from(&self.id)
    }

    /// Why the clip cannot be read, or an empty string if it can.
    #[func]
    fn get_problem(&self) -> GString {
        self.clip.as_ref().err().map(GString::from).unwrap_or_default()
    }

    /// How long it plays.
    #[func]
    fn get_seconds(&self) -> f64 {
        self.clip.as_ref().map_or(0.0, |clip| clip.info.seconds.into())
    }

    /// The number of decisions in it.
    #[func]
    fn get_step_count(&self) -> i64 {
        self.clip.as_ref().map_or(0, |clip| clip.info.steps as i64)
    }

    /// What the agent saw at `step`, as a PackedFloat32Array for each named part; an observation
    /// that is not a Dictionary has the name "". Step `get_step_count()` is where the clip ends.
    #[func]
    fn get_observation(&self, step: i64) -> VarDictionary {
        let parts = |(clip, step): (&Clip, usize)| {
            named_parts(&clip.info.behavior.spaces.observation, clip.observation(step))
        };
        self.at(step, 1).map(parts).unwrap_or_default()
    }

    /// What the agent did at `step`, as `_act()` got it. Step -1 is the action before the clip.
    #[func]
    fn get_action(&self, step: i64) -> VarDictionary {
        let action = |(clip, row): (&Clip, usize)| {
            ActionCodec::of(clip.info.behavior.spaces.action.clone())
                .to_dictionary(clip.previous_action(row))
        };
        self.at(step.saturating_add(1), 1).map(action).unwrap_or_default()
    }

    /// Where the body and its parts were at `step`, whether or not the agent observes that. The body
    /// has the name ".", and each part its path from the body. Each value is a PackedFloat32Array of x,
    /// height, z, yaw, pitch and roll: the body's in its parent, and a part's in the body's frame.
    #[func]
    fn get_motion(&self, step: i64) -> VarDictionary {
        let mut poses = VarDictionary::new();
        if let Some((Clip { motion, .. }, step)) = self.at(step, 1) {
            for (name, pose) in motion.parts.iter().zip(motion.row(step).chunks_exact(POSE_SIZE)) {
                poses.set(name.as_str(), &PackedFloat32Array::from(pose));
            }
        }
        poses
    }

    /// The reward for `step` in one channel, or with an empty name in all together.
    #[func]
    fn get_reward(&self, step: i64, #[opt(default = "")] channel: GString) -> f64 {
        let Some((clip, step)) = self.at(step, 0) else { return 0.0 };
        let rewards = clip.info.channels.iter().zip(clip.rewards(step));
        rewards
            .filter(|(name, _)| channel.is_empty() || channel == name.as_str())
            .map(|(_, &reward)| f64::from(reward))
            .sum()
    }
}

impl KnackClip {
    pub fn new(id: String, clip: Result<Clip>, stage: Result<Arc<Vec<u8>>>) -> Gd<Self> {
        let text = |error| format!("{error:#}");
        Gd::from_object(Self { id, clip: clip.map_err(text), stage: stage.map_err(text) })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn clip(&self) -> Result<&Clip> {
        self.clip.as_ref().map_err(|problem| anyhow!("{problem}"))
    }

    /// The stage and the tracks.
    pub fn footage(&self) -> Result<(Bytes, Bytes)> {
        let tracks = Arc::new(self.clip()?.tracks.clone());
        let stage = self
            .stage
            .clone()
            .map_err(anyhow::Error::msg)
            .with_context(|| format!("clip {}", self.id))?;
        Ok((stage, tracks))
    }

    fn at(&self, step: i64, extra_rows: usize) -> Option<(&Clip, usize)> {
        let (clip, step) = (self.clip.as_ref().ok()?, usize::try_from(step).ok()?);
        (step < clip.info.steps + extra_rows).then_some((clip, step))
    }
}
