//! A stretch of one agent's play: its transitions, and tracks that show it on a stage.

use crate::motion::{MAX_PARTS, Motion, POSE_SIZE};
use anyhow::{Result, ensure};
use knack_infer::distribution::Squash;
use knack_infer::input::InputLayout;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{Format, TensorReader, TensorWriter};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;

pub const FORMAT: Format = Format { name: "clip", version: 1, max_bytes: 64 << 20 };
pub const STAGE_FORMAT: Format = Format { name: "stage", version: 1, max_bytes: 512 << 20 };
pub const MAX_STEPS: usize = 10_000;

/// A hash of some content. It is always 32 hex digits, so it is safe as a file name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(u128);

impl Id {
    pub fn of(content: &[u8]) -> Self {
        let mut bytes = [0; 16];
        blake3::Hasher::new().update(content).finalize_xof().fill(&mut bytes);
        Self(u128::from_be_bytes(bytes))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let is_id = text.len() == 32 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_id, "{:?} is not an id, which has 32 hex digits", format!("{text:.40}"));
        Ok(Self(u128::from_str_radix(text, 16)?))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for Id {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Manual,
    Policy,
    Training,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Manual => "manual",
            Self::Policy => "policy",
            Self::Training => "training",
        }
    }
}

/// How the episode stood after a clip's last step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Continues,
    Truncated,
    Ended,
    Succeeded,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClipInfo {
    pub behavior: Behavior,
    pub steps: usize,
    pub seconds: f32,
    /// Shared by clips that are too alike to lie on both sides of a hold-out.
    pub episode: Id,
    /// The decisions of the episode before this clip.
    pub first_step: u64,
    pub ending: Ending,
    pub source: Source,
    /// How long the policy that played had trained.
    pub policy_steps: u64,
    /// False for a manual agent that its game moved by itself; the actions are then zeros.
    pub has_actions: bool,
    /// The short end of a manual episode, kept for cloning and never compared.
    pub is_remainder: bool,
    /// Microseconds since 1970.
    pub recorded_at: u64,
    pub channels: Vec<String>,
    pub stage: Option<Id>,
}

impl ClipInfo {
    /// One episode in five is kept from the reward model, to measure it. Pairs never straddle this.
    pub fn is_held_out(&self) -> bool {
        self.episode.0.is_multiple_of(5)
    }

    pub fn is_comparable_with(&self, other: &Self) -> bool {
        !self.is_remainder
            && !other.is_remainder
            && self.steps == other.steps
            && self.behavior.is_like(&other.behavior)
    }

    /// Whether the two were played from the same start, up to where they begin.
    pub fn shares_situation_with(&self, other: &Self) -> bool {
        (self.episode, self.first_step) == (other.episode, other.first_step)
            && self.behavior.is_like(&other.behavior)
    }

    fn check(&self) -> Result<()> {
        let is_sound = (1..=MAX_STEPS).contains(&self.steps) && (0.0..1e6).contains(&self.seconds);
        ensure!(is_sound, "it is damaged (its length is out of range)");
        Ok(())
    }

    /// Reads only the header, with no checksum: enough to list a clip.
    pub fn from_file_start(file: &mut impl std::io::Read) -> Result<Self> {
        let info: Self = knack_infer::tensor_file::read_header(FORMAT, file)?;
        info.check().map(|()| info)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    pub info: ClipInfo,
    /// `steps + 1` rows: the last is what the last action led to.
    pub observations: Vec<f32>,
    /// `steps + 1` rows: the first is the action before the clip, or zeros.
    pub actions: Vec<f32>,
    pub masks: Vec<bool>,
    /// A row per step, a column per channel.
    pub rewards: Vec<f32>,
    pub tracks: Vec<u8>,
    pub motion: Motion,
}

impl Clip {
    pub fn observation(&self, step: usize) -> &[f32] {
        let size = self.observations.len() / (self.info.steps + 1);
        &self.observations[step * size..][..size]
    }

    pub fn previous_action(&self, step: usize) -> &[f32] {
        let size = self.info.behavior.spaces.action.size();
        &self.actions[step * size..][..size]
    }

    pub fn action(&self, step: usize) -> &[f32] {
        self.previous_action(step + 1)
    }

    /// Whether it goes on from where `earlier` stopped.
    pub fn follows(&self, earlier: &Self) -> bool {
        let ClipInfo { episode, first_step, steps, ending, .. } = earlier.info;
        ending == Ending::Continues
            && (self.info.episode, self.info.first_step) == (episode, first_step + steps as u64)
            && self.observation(0) == earlier.observation(steps)
    }

    /// The input that a policy would have had at each step. A stack starts full of the first
    /// observation, as at the start of an episode.
    pub fn inputs(&self, layout: InputLayout) -> Vec<f32> {
        let (mut rows, mut previous, mut input) = (Vec::new(), Vec::new(), Vec::new());
        for step in 0..self.info.steps {
            let (observation, action) = (self.observation(step), self.previous_action(step));
            layout.advance(&previous, observation, action, &mut input);
            rows.extend_from_slice(&input);
            std::mem::swap(&mut previous, &mut input);
        }
        rows
    }

    /// The actions before the squash, a row per step.
    pub fn samples(&self, squash: Squash) -> Vec<f32> {
        let space = &self.info.behavior.spaces.action;
        let mut rows = self.actions[space.size()..].to_vec();
        rows.chunks_exact_mut(space.size()).for_each(|row| squash.undo(space, row));
        rows
    }

    /// Some of its steps as a clip of their own, with no pictures.
    pub fn excerpt(&self, steps: Range<usize>) -> Self {
        fn rows<T: Clone>(table: &[T], count: usize, rows: Range<usize>) -> Vec<T> {
            let width = table.len() / count;
            table[rows.start * width..rows.end * width].to_vec()
        }
        let (all, states) = (self.info.steps, steps.start..steps.end + 1);
        let info = ClipInfo {
            steps: steps.len(),
            seconds: self.info.seconds * steps.len() as f32 / all as f32,
            first_step: self.info.first_step + steps.start as u64,
            ending: if steps.end == all { self.info.ending } else { Ending::Continues },
            stage: None,
            ..self.info.clone()
        };
        let poses = rows(&self.motion.poses, all + 1, states.clone());
        Self {
            info,
            observations: rows(&self.observations, all + 1, states.clone()),
            actions: rows(&self.actions, all + 1, states),
            masks: rows(&self.masks, all, steps.clone()),
            rewards: rows(&self.rewards, all, steps),
            tracks: Vec::new(),
            motion: Motion { parts: self.motion.parts.clone(), poses },
        }
    }

    /// One value per channel.
    pub fn rewards(&self, step: usize) -> &[f32] {
        let size = self.info.channels.len();
        &self.rewards[step * size..][..size]
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (steps, spaces) = (self.info.steps, &self.info.behavior.spaces);
        let mut file = TensorWriter::default();
        file.floats("observations", &[steps + 1, spaces.observation.size()], &self.observations);
        file.floats("actions", &[steps + 1, spaces.action.size()], &self.actions);
        file.floats("rewards", &[steps, self.info.channels.len()], &self.rewards);
        file.bytes("masks", bytemuck::cast_slice(&self.masks));
        file.bytes("tracks", &self.tracks[..]);
        let Motion { parts, poses } = &self.motion;
        if !parts.is_empty() {
            file.field("moving_parts", parts)?;
            file.floats("poses", &[steps + 1, parts.len(), POSE_SIZE], poses);
        }
        file.finish(FORMAT, &self.info)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (file, info): (_, ClipInfo) = TensorReader::open(FORMAT, bytes)?;
        info.check()?;
        let (steps, spaces) = (info.steps, &info.behavior.spaces);
        let masks: Vec<_> = file.bytes("masks")?.iter().map(|&byte| byte != 0).collect();
        ensure!(
            masks.len() == steps * spaces.action.mask_size(),
            "it is damaged (its masks do not fit)"
        );
        let mut motion =
            Motion { parts: file.field("moving_parts")?.unwrap_or_default(), poses: Vec::new() };
        ensure!(motion.parts.len() <= MAX_PARTS, "it is damaged (it has too many moving parts)");
        if !motion.parts.is_empty() {
            motion.poses = file.floats("poses", &[steps + 1, motion.parts.len(), POSE_SIZE])?;
        }
        Ok(Self {
            motion,
            observations: file.floats("observations", &[steps + 1, spaces.observation.size()])?,
            actions: file.floats("actions", &[steps + 1, spaces.action.size()])?,
            rewards: file.floats("rewards", &[steps, info.channels.len()])?,
            tracks: file.bytes("tracks")?.to_vec(),
            masks,
            info,
        })
    }
}

pub fn stage_to_file(stage: &[u8]) -> Result<Vec<u8>> {
    let mut file = TensorWriter::default();
    file.bytes("stage", stage);
    file.finish(STAGE_FORMAT, &())
}

pub fn stage_from_file(bytes: &[u8]) -> Result<Vec<u8>> {
    let (file, _): (_, serde::de::IgnoredAny) = TensorReader::open(STAGE_FORMAT, bytes)?;
    Ok(file.bytes("stage")?.to_vec())
}
