//! The named parts of what an agent sees and does.
//!
//! Parts are kept sorted by name, so the order in which a script lists them never matters.

pub use crate::part::MAX_OBSERVATION_SIZE;

use crate::part::PartKind;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// Continuous values and discrete choices together.
pub const MAX_ACTION_SIZE: usize = 8_192;
/// The name of the only part of an observation that is not a Dictionary.
pub const UNNAMED_PART: &str = "";

#[derive(Clone, Debug, Default)]
pub struct ObservationSpace {
    sizes: BTreeMap<String, usize>,
    /// Of the parts that are not plain vectors.
    kinds: BTreeMap<String, PartKind>,
}

impl ObservationSpace {
    pub fn new<N: Into<String>>(parts: impl IntoIterator<Item = (N, usize)>) -> Result<Self> {
        let space = Self::partial(parts.into_iter().map(|(name, size)| (name.into(), size)));
        let size = space.sizes.values().fold(0usize, |sum, &size| sum.saturating_add(size));
        ensure!(size > 0, "the observation is empty");
        ensure!(
            size <= MAX_OBSERVATION_SIZE,
            "the observation has {size} values; the limit is {MAX_OBSERVATION_SIZE}"
        );
        Ok(space)
    }

    /// Parts that others are still to be added to, and which may be empty so far.
    pub fn partial(parts: impl IntoIterator<Item = (String, usize)>) -> Self {
        Self { sizes: parts.into_iter().collect(), kinds: BTreeMap::new() }
    }

    /// The same parts, of which just these are not plain vectors.
    pub fn with_kinds<N: Into<String>>(
        self,
        kinds: impl IntoIterator<Item = (N, PartKind)>,
    ) -> Result<Self> {
        let kinds: BTreeMap<_, _> = kinds.into_iter().map(|(name, it)| (name.into(), it)).collect();
        for (name, kind) in &kinds {
            kind.check().with_context(|| label("observation", name))?;
            let fits = self.sizes.get(name) == Some(&kind.size());
            ensure!(fits, "{} does not have the size of {kind}", label("observation", name));
        }
        Ok(Self { kinds, ..self })
    }

    /// The same parts, with no kind for those that are not `kept`.
    pub fn keeping_kinds(&self, kept: impl Fn(&str, PartKind) -> bool) -> Self {
        let mut space = self.clone();
        space.kinds.retain(|name, kind| kept(name, *kind));
        space
    }

    /// Only the parts that are `kept`, which may be none.
    pub fn keeping_parts(&self, kept: impl Fn(&str) -> bool) -> Self {
        let mut space = self.keeping_kinds(|name, _| kept(name));
        space.sizes.retain(|name, _| kept(name));
        space
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = (&str, usize)> {
        self.sizes.iter().map(|(name, &size)| (name.as_str(), size))
    }

    pub fn kinds(&self) -> impl Iterator<Item = (&str, PartKind)> {
        self.kinds.iter().map(|(name, &kind)| (name.as_str(), kind))
    }

    /// `None` for a plain vector.
    pub fn kind(&self, part: &str) -> Option<PartKind> {
        self.kinds.get(part).copied()
    }

    /// Each part's name, columns and kind.
    pub fn layout(&self) -> impl Iterator<Item = (&str, Range<usize>, Option<PartKind>)> {
        self.parts().scan(0, |end, (name, size)| {
            *end += size;
            Some((name, *end - size..*end, self.kind(name)))
        })
    }

    pub fn size(&self) -> usize {
        self.sizes.values().sum()
    }

    /// Names the first part in which this space differs from that of `owner`. What is a plain vector
    /// there may be any kind of that size here: a grid was one in earlier versions.
    pub fn check_matches(&self, expected: &Self, owner: &str) -> Result<()> {
        let described = |space: &Self| {
            let describe = |(name, size): (&str, usize)| {
                let is_plain =
                    expected.kind(name).is_none() && expected.sizes.get(name) == Some(&size);
                let kind = space.kind(name).filter(|_| !is_plain);
                (name.to_owned(), kind.map_or(format!("size {size}"), |kind| kind.to_string()))
            };
            space.parts().map(describe).collect()
        };
        check_parts("observation", &described(self), &described(expected), owner, String::clone)
    }
}

/// Whether their observations can stand for each other, so a kind counts only where both have one.
impl PartialEq for ObservationSpace {
    fn eq(&self, other: &Self) -> bool {
        let agrees = |(name, kind)| other.kind(name).is_none_or(|its| its == kind);
        self.sizes == other.sizes && self.kinds().all(agrees)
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredSpaces", into = "StoredSpaces")]
pub struct Spaces {
    pub observation: ObservationSpace,
    pub action: ActionSpace,
}

#[derive(Serialize, Deserialize)]
struct StoredSpaces {
    observation: BTreeMap<String, usize>,
    action: ActionSpace,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    kinds: BTreeMap<String, PartKind>,
}

impl TryFrom<StoredSpaces> for Spaces {
    type Error = anyhow::Error;

    fn try_from(StoredSpaces { observation, action, kinds }: StoredSpaces) -> Result<Self> {
        Ok(Self { observation: ObservationSpace::new(observation)?.with_kinds(kinds)?, action })
    }
}

impl From<Spaces> for StoredSpaces {
    fn from(Spaces { observation: ObservationSpace { sizes, kinds }, action }: Spaces) -> Self {
        Self { observation: sizes, action, kinds }
    }
}

impl Spaces {
    pub fn check_matches(&self, expected: &Self, owner: &str) -> Result<()> {
        self.action.check_matches(&expected.action, owner)?;
        self.observation.check_matches(&expected.observation, owner)
    }
}

/// A part as messages name it.
pub fn label(noun: &str, name: &str) -> String {
    match name {
        UNNAMED_PART => format!("the {noun}"),
        _ => format!("{noun} {name:?}"),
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
        let part = label(noun, name);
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
