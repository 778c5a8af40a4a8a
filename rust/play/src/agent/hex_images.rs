//! The images of a Godot RL Agents game, which its `get_obs()` gives as text: two hex digits to a byte.

use crate::codec::KnackPart;
use crate::rendering;
use anyhow::{Context, Result, ensure};
use godot::prelude::*;
use knack_infer::part::{GridShape, PartKind};

const MOST_CHANNELS: f32 = 4.0;

/// A part that `get_obs_space()` declares as an image.
pub struct HexImage {
    name: String,
    height: usize,
    width: usize,
}

impl HexImage {
    /// That tool's sensors declare the channels first, although their bytes have them last.
    pub fn declared(name: &str, sizes: &[f32]) -> Option<Self> {
        let (height, width) = match *sizes {
            [channels, height, width] if channels <= MOST_CHANNELS && width > MOST_CHANNELS => {
                (height, width)
            }
            [height, width, _] | [height, width] => (height, width),
            _ => return None,
        };
        name.contains("2d").then(|| Self {
            name: name.into(),
            height: height as usize,
            width: width as usize,
        })
    }

    fn decode(&self, text: &GString) -> Result<Variant> {
        rendering::check()?;
        let (height, width, bytes) = (self.height, self.width, text.hex_decode());
        let cells = height.saturating_mul(width);
        ensure!(
            !bytes.is_empty() && cells > 0 && bytes.len().is_multiple_of(cells),
            "it has {} bytes in hex, which make no image of {width}x{height} as get_obs_space() says",
            bytes.len()
        );
        let kind = PartKind::Image(GridShape { height, width, channels: bytes.len() / cells });
        Ok(KnackPart::of(kind, bytes.as_slice().iter().copied().map(f32::from).collect()))
    }
}

/// What `get_obs()` gave, with a part of the right kind for each text.
pub fn decoded(images: &[HexImage], observation: &Variant) -> Result<Variant> {
    let Some(given) = observation.try_to::<AnyDictionary>().ok().filter(|_| !images.is_empty())
    else {
        return Ok(observation.clone());
    };
    let mut parts = VarDictionary::new();
    for (key, value) in given.iter_shared() {
        let image = images.iter().find(|image| image.name == key.to_string());
        let decode = |(image, text): (&HexImage, GString)| {
            image.decode(&text).with_context(|| format!("{:?}", image.name))
        };
        parts.set(&key, &image.zip(value.try_to().ok()).map(decode).transpose()?.unwrap_or(value));
    }
    Ok(parts.to_variant())
}
