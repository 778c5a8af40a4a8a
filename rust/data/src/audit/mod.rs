//! Looks for flaws in a reward, in episodes that were played in several ways.

mod analysis;
mod attempt;
mod census;
mod findings;
mod loops;
mod script;
mod statistics;

pub use analysis::PlaySummary;
pub use attempt::{Attempt, AuditPlay};
pub use census::Census;
pub use script::{Script, stillest_action};

use crate::channels::Channels;
use crate::settings::Settings;
use analysis::Analysis;
use serde::Serialize;
use std::ops::Range;

/// All that is known of one behaviour.
pub struct Evidence {
    pub attempts: Vec<Attempt>,
    pub channels: Channels,
    pub settings: Settings,
    /// The channels that a node pays into, so that silence in them means something.
    pub wired_channels: Vec<String>,
    /// Whether the scene has a way to succeed, even if no attempt found it.
    pub can_succeed: bool,
    /// Whether other behaviours played too, so that a success may be another's failing.
    pub has_rivals: bool,
    /// Its attempts then lack what their matches paid, which comes after an episode's end.
    pub is_on_team: bool,
    /// The observation's parts, as messages name them, and their columns.
    pub observed: Vec<(String, Range<usize>)>,
    /// With a goal that hindsight relabels: where the achieved one lies in an observation.
    pub achieved_goal: Option<Range<usize>>,
    /// One for each agent.
    pub censuses: Vec<Census>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    WorldNotReset,
    NoSignal,
    Unreachable,
    IdlingWins,
    EndingPays,
    Farmable,
    PathDrownsOutcome,
    RewardDisagreesWithSuccess,
    VerifierSuspect,
    ConstantObservation,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Flaw,
    /// Empty where no one channel is to blame.
    pub channel: String,
    /// The evidence, then the remedy.
    pub message: String,
    /// The attempts that show it, the most telling first.
    pub exhibits: Vec<usize>,
}

pub struct Audit {
    pub findings: Vec<Finding>,
    /// What could not be decided.
    pub notes: Vec<String>,
    pub plays: Vec<PlaySummary>,
}

impl Evidence {
    fn is_goal(&self, channel: &str) -> bool {
        self.achieved_goal.is_some() && channel == knack_infer::goal::CHANNEL
    }

    pub fn audit(&self) -> Audit {
        let analysis = Analysis::of(self);
        let mut notes = Vec::new();
        Audit { findings: findings::all(&analysis, &mut notes), notes, plays: analysis.summaries() }
    }
}
