//! Verdicts on pairs of clips.

pub mod exchange;
mod log;
mod statistics;

pub use log::LabelLog;
pub use statistics::{Agreement, Statistics};

use crate::clip::Id;
use anyhow::{Result, bail, ensure};
use knack_infer::tensor_file::{Versioned, check_version};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

const VERSION: u32 = 1;
/// An answer that is stored as a tie, which is how an earlier Knack reads it.
pub const BOTH_BAD: &str = "both_bad";
pub const MAX_TEXT_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    A,
    B,
    Tie,
    /// Kept, but not trained on.
    Skip,
    /// Clip `a` is bad whatever it is compared with; `b` repeats it.
    Wrong,
}

impl Choice {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(match text.trim().to_lowercase().as_str() {
            "a" | "left" => Self::A,
            "b" | "right" => Self::B,
            "tie" | "equal" => Self::Tie,
            "skip" => Self::Skip,
            "wrong" => Self::Wrong,
            _ => bail!(
                "the choice {:?} is not a, b, tie, both_bad, skip or wrong",
                format!("{text:.40}")
            ),
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::A => "a",
            Self::B => "b",
            Self::Tie => "tie",
            Self::Skip => "skip",
            Self::Wrong => "wrong",
        }
    }

    /// The probability that `a` is the better, if this choice says.
    pub fn preference(self) -> Option<f32> {
        match self {
            Self::A => Some(1.0),
            Self::B => Some(0.0),
            Self::Tie => Some(0.5),
            Self::Skip | Self::Wrong => None,
        }
    }
}

/// What gave a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Judge {
    #[default]
    Person,
    Script,
    Model,
}

impl Judge {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(match text.trim().to_lowercase().as_str() {
            "" | "person" => Self::Person,
            "script" => Self::Script,
            "model" => Self::Model,
            _ => bail!("the judge {:?} is not person, script or model", format!("{text:.40}")),
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Script => "script",
            Self::Model => "model",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub id: Id,
    pub a: Id,
    pub b: Id,
    pub choice: Choice,
    /// The name of whoever, or whatever, answered.
    pub person: String,
    pub judge: Judge,
    /// Seconds since 1970.
    pub time: u64,
    /// How long the pair was looked at.
    pub seconds: f32,
    pub question: String,
    pub reason: String,
    /// With a tie: neither clip is wanted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub both_bad: bool,
    /// The seconds into the clips at which the choice was decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moment: Option<f32>,
}

impl Label {
    /// A person's label, as of now.
    pub fn new(a: Id, b: Id, choice: Choice, person: &str) -> Self {
        let (person, judge, time) = (person.to_owned(), Judge::Person, microseconds() / 1_000_000);
        let (id, (seconds, question, reason, both_bad, moment)) = (fresh_id(), Default::default());
        Self { id, a, b, choice, person, judge, time, seconds, question, reason, both_bad, moment }
    }

    /// `answer` is the name of a [`Choice`], or [`BOTH_BAD`].
    pub fn answering(a: Id, b: Id, answer: &str, person: &str) -> Result<Self> {
        let both_bad = answer.trim().eq_ignore_ascii_case(BOTH_BAD);
        let choice = if both_bad { Choice::Tie } else { Choice::parse(answer)? };
        Ok(Self { both_bad, ..Self::new(a, b, choice, person) })
    }

    /// The same whichever clip was on the left.
    pub fn pair(&self) -> (Id, Id) {
        unordered(self.a, self.b)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            (self.a == self.b) == (self.choice == Choice::Wrong),
            "a label needs two different clips, or one that is wrong"
        );
        ensure!(self.seconds.is_finite(), "the label's seconds are not a number");
        ensure!(
            self.moment.is_none_or(|moment| (0.0..1e6).contains(&moment)),
            "the label's moment must be a number of seconds from 0 on"
        );
        for (name, text) in
            [("person", &self.person), ("question", &self.question), ("reason", &self.reason)]
        {
            ensure!(
                text.len() <= MAX_TEXT_BYTES,
                "the {name} is longer than {MAX_TEXT_BYTES} bytes"
            );
        }
        Ok(())
    }
}

pub fn unordered(a: Id, b: Id) -> (Id, Id) {
    (a.min(b), a.max(b))
}

/// Since 1970, and never the same twice in one process.
pub fn microseconds() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
    LAST.fetch_max(now, Relaxed);
    LAST.fetch_add(1, Relaxed)
}

/// The name to put on labels until the person gives another.
pub fn user_name() -> String {
    ["USER", "USERNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "designer".into())
}

pub fn fresh_id() -> Id {
    Id::of(&rand::random::<[u8; 16]>())
}

/// One line of a label file.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    Undo(Id),
    #[serde(untagged)]
    Label(Label),
}

impl Record {
    fn parse(line: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
            undo: Option<Id>,
        }
        let header: Header = serde_json::from_str(line)?;
        check_version("label", header.version, VERSION)?;
        if let Some(undone) = header.undo {
            return Ok(Self::Undo(undone));
        }
        let label: Label = serde_json::from_str(line)?;
        label.check().map(|()| Self::Label(label))
    }

    fn to_line(&self) -> Result<String> {
        Ok(serde_json::to_string(&Versioned { version: VERSION, content: self })? + "\n")
    }
}
