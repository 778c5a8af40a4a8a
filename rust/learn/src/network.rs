//! A trainable network: flat parameters with their Adam state, on either backend.

use crate::{definition, fused};
use anyhow::{Result, ensure};
use burn::optim::{AdamConfig, AdamState, AdaptiveMomentumState, Optimizer};
use burn::prelude::*;
use knack_data::settings::Backend;
use knack_infer::model::{Model, Sequences};
use knack_infer::network::kernels;
use knack_infer::tensor_file::{TensorReader, TensorWriter};

/// Makes tensors and runs models on one backend, recording gradients.
#[derive(Clone)]
pub struct Compute {
    backend: Backend,
    device: Device,
}

impl Compute {
    pub fn new(backend: Backend) -> Self {
        let device = match backend {
            Backend::Fused => Device::flex(),
            #[expect(
                deprecated,
                reason = "it is the independent reference for the fused operations"
            )]
            Backend::Ndarray => Device::ndarray(),
        };
        Self { backend, device: device.autodiff() }
    }

    pub fn is_fused(&self) -> bool {
        self.backend == Backend::Fused
    }

    pub fn vector(&self, values: Vec<f32>) -> Tensor<1> {
        let length = values.len();
        Tensor::from_data(TensorData::new(values, [length]), &self.device)
    }

    pub fn matrix(&self, values: Vec<f32>, columns: usize) -> Tensor<2> {
        let rows = values.len() / columns;
        Tensor::from_data(TensorData::new(values, [rows, columns]), &self.device)
    }

    /// The chosen rows of a table that has `columns` columns.
    pub fn rows(&self, table: &[f32], columns: usize, rows: &[usize]) -> Tensor<2> {
        self.matrix(gather(table, columns, rows), columns)
    }

    /// Maps `inputs` `[rows, model.inputs()]` to `[rows, model.outputs()]`.
    pub fn forward(&self, inputs: Tensor<2>, parameters: &Tensor<1>, model: &Model) -> Tensor<2> {
        self.forward_over((inputs, Sequences::NONE), parameters, model)
    }

    /// As [`Self::forward`], for rows that follow each other. Those of a lead-in have no outputs.
    pub fn forward_over(
        &self,
        (inputs, sequences): (Tensor<2>, &Sequences),
        parameters: &Tensor<1>,
        model: &Model,
    ) -> Tensor<2> {
        match self.backend {
            Backend::Fused => fused::model(inputs, parameters.clone(), (model, sequences)),
            Backend::Ndarray => definition::model(model, parameters, inputs, sequences),
        }
    }

    /// Outputs with no gradient.
    pub fn outputs(&self, inputs: &[f32], parameters: &[f32], model: &Model) -> Vec<f32> {
        match self.backend {
            Backend::Fused => model.evaluate(parameters, inputs),
            Backend::Ndarray => {
                let inputs = self.matrix(inputs.to_vec(), model.inputs()).inner();
                to_vec(self.forward(inputs, &self.vector(parameters.to_vec()).inner(), model))
            }
        }
    }

    /// The gradient of `loss` at `parameters`. Every recorded forward pass must end here: burn
    /// keeps its graph until a backward pass frees it.
    pub fn gradient(
        &self,
        parameters: &[f32],
        loss: impl FnOnce(&Tensor<1>) -> Tensor<1>,
    ) -> Vec<f32> {
        let leaf = self.vector(parameters.to_vec()).require_grad();
        let mut gradients = loss(&leaf).backward();
        leaf.grad_remove(&mut gradients).map_or_else(|| vec![0.0; parameters.len()], to_vec)
    }
}

pub fn to_vec<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().try_into_vec().expect("all of our tensors hold f32")
}

pub fn gather<T: Copy>(table: &[T], columns: usize, rows: &[usize]) -> Vec<T> {
    let mut chosen = Vec::with_capacity(rows.len() * columns);
    gather_into(&mut chosen, table, columns, rows);
    chosen
}

pub fn gather_into<T: Copy>(out: &mut Vec<T>, table: &[T], columns: usize, rows: &[usize]) {
    out.clear();
    match columns {
        0 => {}
        1 => out.extend(rows.iter().map(|&row| table[row])),
        _ => rows.iter().for_each(|row| out.extend_from_slice(&table[row * columns..][..columns])),
    }
}

#[derive(Clone)]
pub struct Network {
    pub model: Model,
    /// The model's parameters, and after them any that its owner learns with it.
    pub parameters: Vec<f32>,
    first_moment: Vec<f32>,
    second_moment: Vec<f32>,
    adam_steps: u64,
}

impl Network {
    pub fn new(model: Model, parameters: Vec<f32>) -> Self {
        let zeros = vec![0.0; parameters.len()];
        Self { model, parameters, first_moment: zeros.clone(), second_moment: zeros, adam_steps: 0 }
    }

    pub fn outputs(&self, compute: &Compute, inputs: &[f32]) -> Vec<f32> {
        compute.outputs(inputs, &self.parameters, &self.model)
    }

    /// One step of Adam, with the whole gradient scaled down to at most `max_norm`.
    pub fn descend(
        &mut self,
        compute: &Compute,
        gradient: &[f32],
        learning_rate: f32,
        max_norm: f32,
    ) -> Result<()> {
        let norm = kernels::norm(gradient);
        ensure!(
            norm.is_finite(),
            "the gradient is not finite; check the size of the rewards, or lower learning_rate"
        );
        let scale = (max_norm / (norm + 1e-6)).min(1.0);
        self.adam_steps += 1;
        match compute.backend {
            Backend::Fused => {
                let moments = (&mut self.first_moment[..], &mut self.second_moment[..]);
                let time = self.adam_steps;
                kernels::adam(&mut self.parameters, gradient, moments, time, learning_rate, scale);
            }
            Backend::Ndarray => self.stock_adam(compute, gradient, learning_rate, scale),
        }
        Ok(())
    }

    fn stock_adam(&mut self, compute: &Compute, gradient: &[f32], learning_rate: f32, scale: f32) {
        let tensor = |values: &[f32]| compute.vector(values.to_vec()).inner();
        let (first, second) = (tensor(&self.first_moment), tensor(&self.second_moment));
        let state =
            AdamState::new(AdaptiveMomentumState::new(self.adam_steps as usize - 1, first, second));
        let adam = AdamConfig::new().with_epsilon(kernels::ADAM_EPSILON).build();
        let (parameters, gradient) = (tensor(&self.parameters), tensor(gradient) * scale);
        let (parameters, state) =
            adam.step(learning_rate.into(), parameters, gradient, Some(state));
        self.parameters = to_vec(parameters);
        if let Some(AdamState { momentum }) = state {
            self.first_moment = to_vec(momentum.moment_1);
            self.second_moment = to_vec(momentum.moment_2);
        }
    }

    pub fn write<'a>(&'a self, file: &mut TensorWriter<'a>, name: &str) {
        let shape = [self.parameters.len()];
        file.floats(format!("{name}.parameters"), &shape, &self.parameters);
        file.floats(format!("{name}.first_moment"), &shape, &self.first_moment);
        file.floats(format!("{name}.second_moment"), &shape, &self.second_moment);
        file.bytes(format!("{name}.adam_steps"), self.adam_steps.to_le_bytes().to_vec());
    }

    /// Takes the state that [`Self::write`] stored for a network of the same shape.
    pub fn read(&mut self, file: &TensorReader, name: &str) -> Result<()> {
        let shape = [self.parameters.len()];
        self.parameters = file.floats(&format!("{name}.parameters"), &shape)?;
        self.first_moment = file.floats(&format!("{name}.first_moment"), &shape)?;
        self.second_moment = file.floats(&format!("{name}.second_moment"), &shape)?;
        self.adam_steps =
            u64::from_le_bytes(file.bytes(&format!("{name}.adam_steps"))?.try_into()?);
        Ok(())
    }
}
