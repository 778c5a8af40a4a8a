//! Named reward channels: what kind of reward each carries, and how much it counts.

mod mixer;

pub use mixer::{Criterion, Elapsed, Mixer, Weights};

use anyhow::{Result, ensure};
use knack_infer::episode::{Episode, MAX_CHANNELS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// What the task is for. A channel that nobody declared is of this kind.
    Outcome,
    /// How it was done: rules and costs.
    Path,
    /// Steps towards the outcome.
    Progress,
    Learned,
    Curiosity,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Outcome, Self::Path, Self::Progress, Self::Learned, Self::Curiosity];

    pub fn name(self) -> &'static str {
        match self {
            Self::Outcome => "outcome",
            Self::Path => "path",
            Self::Progress => "progress",
            Self::Learned => "learned",
            Self::Curiosity => "curiosity",
        }
    }
}

/// A factor on a weight that changes as training goes on.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// Evenly spaced from start to end, and joined by lines. The last one stays.
    pub factors: Vec<f64>,
    /// The behaviour's steps from start to end; 0 for the whole run.
    pub steps: u64,
}

impl Schedule {
    fn factor(&self, elapsed: Elapsed) -> f64 {
        let share = match self.steps {
            0 => elapsed.share_of_run,
            steps => elapsed.steps as f64 / steps as f64,
        };
        let Some(last) = self.factors.len().checked_sub(1) else { return 1.0 };
        let place = share.clamp(0.0, 1.0) * last as f64;
        let [before, after] = [place.floor(), place.ceil()].map(|at| self.factors[at as usize]);
        before + place.fract() * (after - before)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub name: String,
    pub kind: Kind,
    pub weight: f64,
    pub schedule: Option<Schedule>,
}

impl Channel {
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, weight: 1.0, schedule: None }
    }

    fn weight_at(&self, elapsed: Elapsed) -> f64 {
        self.weight * self.schedule.as_ref().map_or(1.0, |schedule| schedule.factor(elapsed))
    }
}

/// The channels that a behaviour's agents declare. They are only ever added at the end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Channels(Vec<Channel>);

impl Channels {
    /// Adds a channel unless it is there already, and gives its index.
    pub fn declare(&mut self, channel: &Channel) -> Result<usize> {
        let name = &channel.name;
        let Some(index) = self.0.iter().position(|known| known.name == *name) else {
            ensure!(self.0.len() < MAX_CHANNELS, "there are more than {MAX_CHANNELS} channels");
            self.0.push(channel.clone());
            return Ok(self.0.len() - 1);
        };
        ensure!(
            self.0[index] == *channel,
            "channel {name:?} has another kind, weight or schedule in an agent that shares its behavior"
        );
        Ok(index)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Channel> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Channel> {
        self.0.iter().find(|channel| channel.name == name)
    }

    pub fn kind_of(&self, name: &str) -> Kind {
        self.get(name).map_or(Kind::Outcome, |channel| channel.kind)
    }

    /// An episode's raw sum over the channels of one kind.
    fn sum_of(&self, kind: Kind, episode: &Episode) -> f64 {
        let of_kind = episode.channels.iter().filter(|(name, _)| self.kind_of(name) == kind);
        of_kind.map(|(_, sum)| sum).sum()
    }
}
