//! The `.knack` file; docs/formats.md describes it.

use super::{Behavior, HeadKind, History, Play, Policy};
use crate::distribution::Squash;
use crate::input::{InputLayout, MAX_STACK};
use crate::model::Model;
use crate::network::Mlp;
use crate::normalizer::{CLIP, Normalizer};
use crate::tensor_file::{Format, TensorReader, TensorWriter};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const EXTENSION: &str = "knack";
pub const FORMAT: Format = Format { name: "policy", version: 3, max_bytes: 256 << 20 };

#[derive(Serialize, Deserialize)]
struct Header {
    behavior: Behavior,
    inputs: InputLayout,
    /// The trunk. The encoders follow from the kinds of the observation's parts.
    network: Mlp,
    steps: u64,
    #[serde(default)]
    squash: Squash,
    input_clip: Option<f32>,
    /// These came with version 2.
    #[serde(default)]
    head: HeadKind,
    play: Option<Play>,
    #[serde(default, skip_serializing_if = "History::is_empty")]
    history: History,
    /// Whether the tensor `unstyled` holds another policy file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_dial: bool,
    /// This came with version 3.
    #[serde(default)]
    memory: bool,
}

impl Policy {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = TensorWriter::default();
        self.model.write(&mut file, &self.parameters);
        file.floats("log_std", &[self.log_std().len()], self.log_std());
        self.normalizer.write(&mut file);
        if let Some(unstyled) = &self.unstyled {
            file.bytes("unstyled", unstyled.to_bytes()?);
        }
        let header = Header {
            behavior: self.behavior.clone(),
            inputs: self.layout,
            network: self.model.trunk,
            steps: self.steps,
            squash: self.squash,
            input_clip: Some(self.normalizer.clip),
            head: self.head,
            play: Some(self.play),
            history: self.history.clone(),
            has_dial: self.unstyled.is_some(),
            memory: self.model.has_memory,
        };
        file.finish(FORMAT, &header)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, true)
    }

    fn read(bytes: &[u8], may_have_dial: bool) -> Result<Self> {
        ensure!(
            !looks_like_onnx(bytes),
            "it is an ONNX model; make a .knack file of it with the import command"
        );
        let (file, header) = TensorReader::open(FORMAT, bytes)?;
        let Header {
            behavior,
            inputs: layout,
            network,
            steps,
            squash,
            input_clip,
            head,
            play,
            history,
            has_dial,
            memory,
        } = header;
        let play = play.unwrap_or(Play { noise: 0.0, presses_at_once: true });
        ensure!((0.0..=1.0).contains(&play.noise), "it is damaged (its noise is not from 0 to 1)");
        let spaces = &behavior.spaces;
        const MISFIT: &str = "it is damaged (its network does not fit its spaces)";
        let stack = layout.observation_stack;
        ensure!(
            (1..=MAX_STACK).contains(&stack) && Model::from(network).is_within_limits(),
            MISFIT
        );
        let whole = Mlp { inputs: layout.size(spaces), outputs: spaces.action.size(), ..network };
        let model = Model::new(whole, (&spaces.observation, stack), memory);
        ensure!(model.trunk == network, MISFIT);
        let mut parameters = model.read(&file)?;
        parameters.extend(file.floats("log_std", &[spaces.action.continuous_size()])?);
        let clip = input_clip.unwrap_or(CLIP);
        ensure!(clip > 0.0, "it is damaged (input_clip is not positive)");
        let normalizer = Normalizer { clip, ..Normalizer::read(&file, model.inputs())? };
        let read_unstyled = || Self::read(file.bytes("unstyled")?, false).map(Arc::new);
        let unstyled = (has_dial && may_have_dial).then(read_unstyled).transpose()?;
        ensure!(
            unstyled.iter().all(|it| it.layout == layout && it.behavior.spaces == *spaces),
            "it is damaged (its unstyled policy does not fit)"
        );
        Ok(Self {
            behavior,
            layout,
            normalizer,
            model,
            parameters,
            squash,
            head,
            play,
            steps,
            history,
            unstyled,
        })
    }
}

/// Every exporter writes the IR version first, and then more fields. A Knack file has `{` at 8.
fn looks_like_onnx(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 1..=20, 0x12..=0x7f, ..]) && bytes.get(8) != Some(&b'{')
}
