//! One whole episode, and who played it.

use crate::clip::{Clip, Ending, Id};
use knack_infer::episode::Episode;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AuditPlay {
    Idle,
    /// A new random action at every decision.
    Random,
    /// Random actions that are held for a while, which gets much further.
    Wandering,
    Trained,
    Demonstrated,
    /// The episodes of the short optimisation.
    Exploring,
    /// What it arrived at.
    Optimised,
}

impl AuditPlay {
    pub const ALL: [Self; 7] = [
        Self::Idle,
        Self::Random,
        Self::Wandering,
        Self::Trained,
        Self::Demonstrated,
        Self::Exploring,
        Self::Optimised,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Random => "random",
            Self::Wandering => "wandering",
            Self::Trained => "trained",
            Self::Demonstrated => "demonstrated",
            Self::Exploring => "exploring",
            Self::Optimised => "optimised",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub play: AuditPlay,
    /// The seed of its reset, where that was given. Attempts of other plays share it.
    pub start: Option<u64>,
    pub episode: Episode,
    /// From the first decision to the last.
    pub clip: Clip,
}

impl Attempt {
    pub fn new(play: AuditPlay, start: Option<u64>, clip: Clip) -> Self {
        let ending = clip.info.ending;
        let episode = Episode {
            length: clip.info.steps as u64,
            success: ending == Ending::Succeeded,
            truncated: matches!(ending, Ending::Truncated | Ending::Continues),
            ..Episode::default()
        };
        let mut attempt = Self { play, start, episode, clip };
        let sum = |name: &String| (name.clone(), attempt.rewards(name).sum());
        attempt.episode.channels = attempt.clip.info.channels.iter().map(sum).collect();
        attempt
    }

    /// The whole episodes that can be put together from recorded clips.
    pub fn from_demonstrations(clips: Vec<Clip>) -> Vec<Self> {
        let mut by_episode = BTreeMap::<Id, Vec<Clip>>::new();
        for clip in clips {
            by_episode.entry(clip.info.episode).or_default().push(clip);
        }
        let joined = by_episode.into_values().filter_map(|mut clips| {
            clips.sort_by_key(|clip| clip.info.first_step);
            let mut clips = clips.into_iter();
            let first = clips.next().filter(|clip| clip.info.first_step == 0)?;
            Some(Self::new(AuditPlay::Demonstrated, None, clips.try_fold(first, join)?))
        });
        joined.filter(Self::is_whole).collect()
    }

    /// False for one that was still going on when its play was over.
    pub fn is_whole(&self) -> bool {
        self.clip.info.ending != Ending::Continues
    }

    pub fn steps(&self) -> usize {
        self.clip.info.steps
    }

    /// What a channel paid at each step.
    pub fn rewards(&self, channel: &str) -> impl Iterator<Item = f64> + use<'_> {
        let channels = &self.clip.info.channels;
        let column = channels.iter().position(|name| name == channel);
        let at = move |step: usize| column.map(|it| self.clip.rewards[step * channels.len() + it]);
        (0..self.steps()).map(move |step| at(step).map_or(0.0, f64::from))
    }

    /// Whether the game ended it, and not as a success.
    pub fn has_failed(&self) -> bool {
        !self.episode.success && !self.episode.truncated
    }
}

/// `None` unless `next` takes up where `clip` leaves off.
fn join(mut clip: Clip, next: Clip) -> Option<Clip> {
    // Within an episode, channels are only ever added at the end.
    let (known, all) = (clip.info.channels.len(), next.info.channels.len());
    if next.info.first_step != clip.info.steps as u64 || known > all {
        return None;
    }
    let padded = (0..clip.info.steps).flat_map(|step| {
        let row = &clip.rewards[step * known..][..known];
        row.iter().copied().chain(std::iter::repeat_n(0.0, all - known))
    });
    clip.rewards = padded.chain(next.rewards.iter().copied()).collect();
    clip.observations.extend(&next.observations[next.observation(0).len()..]);
    clip.actions.extend(&next.actions[next.previous_action(0).len()..]);
    clip.masks.extend(next.masks);
    clip.info.steps += next.info.steps;
    (clip.info.channels, clip.info.ending) = (next.info.channels, next.info.ending);
    Some(clip)
}
