//! The network that reads one list, grid or image of an observation.

use crate::network::Layer;
use crate::network::convolution::{self, GridEncoder, GridPass};
use crate::network::set::{self, SetEncoder, SetPass};
use crate::part::PartKind;
use crate::random::Rng;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoder {
    pub part: String,
    pub kind: PartKind,
    /// Where the part lies in an observation.
    pub columns: Range<usize>,
    pub network: EncoderNetwork,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EncoderNetwork {
    Set(SetEncoder),
    Grid(GridEncoder),
}

/// The buffers of a forward pass, which the backward one reads.
#[derive(Debug, Default)]
pub(super) struct EncoderPass {
    pub set: SetPass,
    pub grid: GridPass,
    /// A row for each observation of each input.
    pub outputs: Vec<f32>,
}

impl Encoder {
    /// `context` is the number of an observation's plain values.
    pub(super) fn new(part: &str, kind: PartKind, columns: Range<usize>, context: usize) -> Self {
        let network = match kind {
            PartKind::List(shape) => EncoderNetwork::Set(SetEncoder { shape, context }),
            PartKind::Grid(shape) => EncoderNetwork::Grid(GridEncoder::for_grid(shape)),
            PartKind::Image(shape) => EncoderNetwork::Grid(GridEncoder::for_image(shape)),
        };
        Self { part: part.to_owned(), kind, columns, network }
    }

    /// The number of its outputs for one observation.
    pub fn features(&self) -> usize {
        match self.network {
            EncoderNetwork::Set(_) => set::FEATURES,
            EncoderNetwork::Grid(_) => convolution::FEATURES,
        }
    }

    /// Among its own parameters. The first reads the part's values.
    pub fn layers(&self) -> Vec<Layer> {
        match &self.network {
            EncoderNetwork::Set(it) => {
                vec![it.item_layer(), it.feature_layer(), it.context_layer()]
            }
            EncoderNetwork::Grid(it) => it.convolutions.iter().map(|it| it.layer()).collect(),
        }
    }

    pub fn parameter_count(&self) -> usize {
        match &self.network {
            EncoderNetwork::Set(it) => it.context_layer().bias.end,
            EncoderNetwork::Grid(it) => it.convolutions.last().map_or(0, |it| it.layer().bias.end),
        }
    }

    /// The most numbers that it keeps for one observation.
    pub(super) fn width(&self) -> usize {
        match &self.network {
            EncoderNetwork::Set(it) => it.shape.limit * set::FEATURES,
            EncoderNetwork::Grid(it) => it.convolutions.iter().map(|it| it.output.size()).sum(),
        }
    }

    pub(super) fn draw(&self, parameters: &mut [f32], rng: &mut Rng) {
        match &self.network {
            EncoderNetwork::Set(it) => it.draw(parameters, rng),
            EncoderNetwork::Grid(it) => it.draw(parameters, rng),
        }
    }
}
