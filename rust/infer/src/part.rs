//! What a part of an observation may be, besides a plain vector. Each kind is still a fixed run of
//! numbers, so only a model needs to know of it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::fmt;

pub const MAX_OBSERVATION_SIZE: usize = 65_536;
pub const DEFAULT_LIST_LIMIT: usize = 64;
pub const MAX_LIST_LIMIT: usize = 1024;
pub const MAX_ITEM_WIDTH: usize = 256;
/// Of a grid or an image.
pub const MAX_SIDE: usize = 4096;
pub const MAX_GRID_CHANNELS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PartKind {
    List(ListShape),
    Grid(GridShape),
    /// A grid of pixels, whose values are whole numbers from 0 to 255.
    Image(GridShape),
}

/// `limit` slots. A slot holds 1 and an item's `width` values, or only zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListShape {
    pub limit: usize,
    pub width: usize,
    /// 2 or 3 if an item starts with the offset from the agent to it, and otherwise 0.
    pub axes: usize,
}

/// Row by row, with each cell's channels side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GridShape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl ListShape {
    pub fn slot_size(self) -> usize {
        1 + self.width
    }

    pub fn size(self) -> usize {
        self.limit * self.slot_size()
    }

    /// The items among a part's `values`, scaled or not.
    pub fn items(self, values: &[f32]) -> impl Iterator<Item = &[f32]> + Clone {
        values.chunks_exact(self.slot_size()).filter(|slot| slot[0] > 0.5).map(|slot| &slot[1..])
    }
}

impl GridShape {
    pub fn cells(self) -> usize {
        self.height * self.width
    }

    pub fn size(self) -> usize {
        self.cells() * self.channels
    }
}

impl PartKind {
    /// Only for a kind that has passed [`Self::check`].
    pub fn size(self) -> usize {
        match self {
            Self::List(shape) => shape.size(),
            Self::Grid(shape) | Self::Image(shape) => shape.size(),
        }
    }

    /// The number of values that each item or cell has.
    pub fn channels(self) -> usize {
        match self {
            Self::List(shape) => shape.width,
            Self::Grid(shape) | Self::Image(shape) => shape.channels,
        }
    }

    /// Which of those the value at `offset` in the part is. `None` for a slot's mark.
    pub fn channel_at(self, offset: usize) -> Option<usize> {
        match self {
            Self::List(shape) => (offset % shape.slot_size()).checked_sub(1),
            Self::Grid(shape) | Self::Image(shape) => Some(offset % shape.channels),
        }
    }

    pub fn check(self) -> Result<()> {
        let within = |name: &str, value: usize, most: usize| {
            ensure!(
                (1..=most).contains(&value),
                "its {name} is {value}, and must be from 1 to {most}"
            );
            Ok(())
        };
        match self {
            Self::List(ListShape { limit, width, axes }) => {
                ensure!(matches!(axes, 0 | 2 | 3) && axes <= width, "it cannot have {axes} axes");
                within("limit", limit, MAX_LIST_LIMIT)?;
                within("width", width, MAX_ITEM_WIDTH)
            }
            Self::Grid(shape) | Self::Image(shape) => {
                within("width", shape.width, MAX_SIDE)?;
                within("height", shape.height, MAX_SIDE)?;
                within("number of channels", shape.channels, MAX_GRID_CHANNELS)?;
                let size = shape.cells().saturating_mul(shape.channels);
                ensure!(
                    size <= MAX_OBSERVATION_SIZE,
                    "{self} has {size} values, and the limit is {MAX_OBSERVATION_SIZE}; make it smaller"
                );
                Ok(())
            }
        }
    }
}

impl fmt::Display for PartKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun: &str| {
            format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
        };
        match *self {
            Self::List(ListShape { limit, width, axes }) => {
                let place = if axes == 0 { String::new() } else { format!(" in {axes}D") };
                let (items, values) = (counted(limit, "item"), counted(width, "value"));
                write!(f, "a list of up to {items}{place} with {values}")
            }
            Self::Grid(GridShape { height, width, channels }) => {
                write!(f, "a grid of {width}x{height} with {}", counted(channels, "channel"))
            }
            Self::Image(GridShape { height, width, channels }) => {
                write!(f, "an image of {width}x{height} with {}", counted(channels, "channel"))
            }
        }
    }
}
