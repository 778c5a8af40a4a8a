//! The named parts of what an agent sees and does.
//!
//! Parts are kept sorted by name, so the order in which a script lists them never matters.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

pub const MAX_OBSERVATION_SIZE: usize = 65_536;
/// Continuous values and discrete choices together.
pub const MAX_ACTION_SIZE: usize = 8_192;
/// The name of the only part of an observation that is not a Dictionary.
pub const UNNAMED_PART: &str = "";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, usize>")]
pub struct ObservationSpace(BTreeMap<String, usize>);

impl ObservationSpace {
    pub fn new<N: Into<String>>(parts: impl IntoIterator<Item = (N, usize)>) -> Result<Self> {
        let parts = parts.into_iter().map(|(name, size)| (name.into(), size));
        parts.collect::<BTreeMap<_, _>>().try_into()
    }

    /// Parts that others are still to be added to, and which may be empty so far.
    pub fn partial(parts: impl IntoIterator<Item = (String, usize)>) -> Self {
        Self(parts.into_iter().collect())
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = (&str, usize)> {
        self.0.iter().map(|(name, &size)| (name.as_str(), size))
    }

    pub fn size(&self) -> usize {
        self.0.values().sum()
    }

    /// Names the first part in which this space differs from that of `owner`.
    pub fn check_matches(&self, expected: &Self, owner: &str) -> Result<()> {
        check_parts("observation", &self.0, &expected.0, owner, |size| format!("size {size}"))
    }
}

impl TryFrom<BTreeMap<String, usize>> for ObservationSpace {
    type Error = anyhow::Error;

    fn try_from(parts: BTreeMap<String, usize>) -> Result<Self> {
        let size = parts.values().fold(0usize, |sum, &size| sum.saturating_add(size));
        ensure!(size > 0, "the observation is empty");
        ensure!(
            size <= MAX_OBSERVATION_SIZE,
            "the observation has {size} values; the limit is {MAX_OBSERVATION_SIZE}"
        );
        Ok(Self(parts))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActionKind {
    Continuous(usize),
    Discrete(usize),
}

impl ActionKind {
    pub fn size(self) -> usize {
        let (Self::Continuous(size) | Self::Discrete(size)) = self;
        size
    }
}

impl fmt::Display for ActionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continuous(size) => write!(f, "continuous({size})"),
            Self::Discrete(size) => write!(f, "discrete({size})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionPart {
    pub name: String,
    pub kind: ActionKind,
    /// Where the part lies in an action row, and in the network's output.
    pub columns: Range<usize>,
}

/// An action is one row of numbers: every continuous value, then each discrete part one-hot.
/// The network's output (means, then logits) has the same columns; a mask covers the discrete ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, ActionKind>", into = "BTreeMap<String, ActionKind>")]
pub struct ActionSpace {
    parts: Vec<ActionPart>,
    continuous_size: usize,
    size: usize,
}

impl ActionSpace {
    pub fn new<N: Into<String>>(parts: impl IntoIterator<Item = (N, ActionKind)>) -> Result<Self> {
        let parts = parts.into_iter().map(|(name, kind)| (name.into(), kind));
        parts.collect::<BTreeMap<_, _>>().try_into()
    }

    pub fn parts(&self) -> &[ActionPart] {
        &self.parts
    }

    pub fn discrete_parts(&self) -> impl Iterator<Item = &ActionPart> {
        self.parts.iter().filter(|part| matches!(part.kind, ActionKind::Discrete(_)))
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn continuous_size(&self) -> usize {
        self.continuous_size
    }

    pub fn mask_size(&self) -> usize {
        self.size - self.continuous_size
    }

    /// Where a discrete part lies in a mask.
    pub fn mask_columns(&self, part: &ActionPart) -> Range<usize> {
        part.columns.start - self.continuous_size..part.columns.end - self.continuous_size
    }

    pub fn check_mask(&self, mask: &[bool]) -> Result<()> {
        for part in self.discrete_parts() {
            let any_allowed = mask[self.mask_columns(part)].contains(&true);
            ensure!(any_allowed, "every choice of {:?} is masked; allow at least one", part.name);
        }
        Ok(())
    }

    /// Names the first part in which this space differs from that of `owner`.
    pub fn check_matches(&self, expected: &Self, owner: &str) -> Result<()> {
        if self == expected {
            return Ok(());
        }
        let (found, expected) = (self.clone().into(), expected.clone().into());
        check_parts("action", &found, &expected, owner, ActionKind::to_string)
    }
}

impl TryFrom<BTreeMap<String, ActionKind>> for ActionSpace {
    type Error = anyhow::Error;

    fn try_from(kinds: BTreeMap<String, ActionKind>) -> Result<Self> {
        ensure!(!kinds.is_empty(), "there is no action");
        let mut kinds: Vec<_> = kinds.into_iter().collect();
        kinds.sort_by_key(|(_, kind)| matches!(kind, ActionKind::Discrete(_)));
        let mut space = Self { parts: Vec::new(), continuous_size: 0, size: 0 };
        for (name, kind) in kinds {
            ensure!(kind.size() > 0, "action {name:?} needs a size of at least 1");
            let end = space.size.saturating_add(kind.size());
            ensure!(
                end <= MAX_ACTION_SIZE,
                "action {name:?} takes the total past the limit of {MAX_ACTION_SIZE}"
            );
            space.parts.push(ActionPart { name, kind, columns: space.size..end });
            space.size = end;
            if let ActionKind::Continuous(_) = kind {
                space.continuous_size = end;
            }
        }
        Ok(space)
    }
}

impl From<ActionSpace> for BTreeMap<String, ActionKind> {
    fn from(space: ActionSpace) -> Self {
        space.parts.into_iter().map(|part| (part.name, part.kind)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spaces {
    pub observation: ObservationSpace,
    pub action: ActionSpace,
}

impl Spaces {
    pub fn check_matches(&self, expected: &Self, owner: &str) -> Result<()> {
        self.action.check_matches(&expected.action, owner)?;
        self.observation.check_matches(&expected.observation, owner)
    }
}

fn check_parts<T: PartialEq>(
    noun: &str,
    found: &BTreeMap<String, T>,
    expected: &BTreeMap<String, T>,
    owner: &str,
    describe: impl Fn(&T) -> String,
) -> Result<()> {
    let mut names: Vec<_> = found.keys().chain(expected.keys()).collect();
    // A named part says more about a change than the unnamed one does.
    names.sort_by_key(|name| name.as_str() == UNNAMED_PART);
    for name in names {
        let part = match name.as_str() {
            UNNAMED_PART => format!("the {noun}"),
            _ => format!("{noun} {name:?}"),
        };
        match (found.get(name), expected.get(name)) {
            (Some(here), Some(there)) if here != there => {
                bail!("{part} is {} here but {} in {owner}", describe(here), describe(there))
            }
            (Some(_), None) => bail!("{part} is not in {owner}"),
            (None, Some(_)) => bail!("{part} is in {owner} but missing here"),
            _ => {}
        }
    }
    Ok(())
}
