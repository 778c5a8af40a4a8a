//! A value that depends on the observation, kept as the layers of a perceptron that computes it.

use anyhow::{Result, bail, ensure};
use knack_infer::network::{MAX_HIDDEN_LAYERS, MAX_HIDDEN_SIZE};
use knack_infer::normalizer::Normalizer;
use std::rc::Rc;

/// What is done to a column after its weighted sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tail {
    Nothing,
    Tanh,
    Relu,
    Clamp(f64, f64),
}

#[derive(Clone, PartialEq)]
pub struct Column {
    /// On the outputs of the last hidden layer, or with none on the inputs; an index may repeat.
    pub weights: Vec<(usize, f64)>,
    pub bias: f64,
    pub tail: Tail,
}

#[derive(Clone, Default, PartialEq)]
pub struct Trunk {
    pub inputs: usize,
    /// Settled at the first weighted sum.
    pub normalizer: Option<Rc<Normalizer>>,
    pub layers: Vec<Rc<Vec<Column>>>,
}

#[derive(Clone)]
pub struct Flow {
    pub trunk: Trunk,
    pub columns: Vec<Column>,
}

impl Column {
    pub fn copy_of(index: usize) -> Self {
        Self { weights: vec![(index, 1.0)], bias: 0.0, tail: Tail::Nothing }
    }

    pub fn constant(bias: f64) -> Self {
        Self { weights: Vec::new(), bias, tail: Tail::Nothing }
    }

    pub fn scale_and_shift(&mut self, scale: f64, shift: f64) -> Result<()> {
        ensure!(
            self.tail == Tail::Nothing || (scale, shift) == (1.0, 0.0),
            "it rescales the result of an activation or a clip"
        );
        self.weights.iter_mut().for_each(|(_, weight)| *weight *= scale);
        self.bias = self.bias * scale + shift;
        Ok(())
    }

    pub fn follow_with(&mut self, tail: Tail) -> Result<()> {
        self.tail = match (self.tail, tail) {
            (Tail::Nothing, _) => tail,
            (Tail::Tanh, Tail::Clamp(low, high)) if low <= -1.0 && high >= 1.0 => Tail::Tanh,
            (Tail::Clamp(a, b), Tail::Clamp(c, d)) if a.max(c) <= b.min(d) => {
                Tail::Clamp(a.max(c), b.min(d))
            }
            _ => bail!("it follows another activation or a clip with no layer between"),
        };
        Ok(())
    }
}

impl Trunk {
    /// How many values the next layer draws on.
    pub fn width(&self) -> usize {
        self.layers.last().map_or(self.inputs, |layer| layer.len())
    }
}

impl Flow {
    /// The numbers that it holds.
    pub fn size(&self) -> usize {
        self.columns.iter().map(|column| 4 + column.weights.len()).sum()
    }

    /// Makes the columns plain sums, ready for another layer, by moving their tails into the trunk.
    pub fn settled(mut self) -> Result<Self> {
        if self.trunk.normalizer.is_none() {
            self.take_normalizer();
        }
        let tail = self.columns.first().map_or(Tail::Nothing, |column| column.tail);
        ensure!(
            self.columns.iter().all(|it| it.tail == tail) && !matches!(tail, Tail::Clamp(..)),
            "its inputs are clipped, or went through different activations"
        );
        if tail != Tail::Nothing {
            let (width, layers) = (self.columns.len(), &mut self.trunk.layers);
            ensure!(width <= MAX_HIDDEN_SIZE, "a layer has more than {MAX_HIDDEN_SIZE} units");
            ensure!(layers.len() < MAX_HIDDEN_LAYERS, "there are over {MAX_HIDDEN_LAYERS} layers");
            let outputs = (0..width).map(Column::copy_of).collect();
            layers.push(Rc::new(std::mem::replace(&mut self.columns, outputs)));
        }
        Ok(self)
    }

    /// Scaling that is folded into the first weights loses precision, and fine-tunes badly.
    fn take_normalizer(&mut self) {
        let size = self.trunk.inputs;
        let plain = Normalizer { mean: vec![0.0; size], std: vec![1.0; size], clip: f32::MAX };
        let (mut found, mut is_used) = (plain.clone(), vec![false; size]);
        let tail = self.columns.first().map_or(Tail::Nothing, |column| column.tail);
        let is_scaling = self.columns.iter().all(|column| match column.weights[..] {
            [(index, scale)] if scale > 0.0 && column.tail == tail && !is_used[index] => {
                is_used[index] = true;
                found.mean[index] = (-column.bias / scale) as f32;
                found.std[index] = (1.0 / scale) as f32;
                true
            }
            _ => false,
        });
        let clip = match tail {
            Tail::Nothing if is_scaling => Some(f32::MAX),
            Tail::Clamp(low, high) if is_scaling && low == -high && high > 0.0 => Some(high as f32),
            _ => None,
        };
        if clip.is_some() {
            self.columns.iter_mut().for_each(|it| *it = Column::copy_of(it.weights[0].0));
        }
        let normalizer =
            clip.map_or(plain, |clip| Normalizer { clip: clip.min(f32::MAX), ..found });
        self.trunk.normalizer = Some(Rc::new(normalizer));
    }

    /// The product of settled columns with a matrix, whose entries `weight(row, column)` gives.
    pub fn times(self, outputs: usize, weight: impl Fn(usize, usize) -> f64) -> Self {
        let column = |output: usize| {
            let (mut sums, mut bias) = (vec![0.0; self.trunk.width()], 0.0);
            for (row, column) in self.columns.iter().enumerate() {
                let factor = weight(row, output);
                column.weights.iter().for_each(|&(index, weight)| sums[index] += factor * weight);
                bias += factor * column.bias;
            }
            Column { weights: sums.into_iter().enumerate().collect(), bias, tail: Tail::Nothing }
        };
        Self { columns: (0..outputs).map(column).collect(), trunk: self.trunk.clone() }
    }
}
