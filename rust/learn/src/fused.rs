//! A whole model as one autodiff operation on burn's flex backend.

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::CheckpointStrategy};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Dispatch, Flex, backend_extension};
use burn::backend::{flex::FlexTensor, tensor::FloatTensor};
use burn::prelude::*;
use knack_infer::model::{Activations, Model, Sequences};
use std::sync::Arc;

type Shape = Arc<(Model, Sequences)>;

/// See [`Model::forward`] and [`Model::backward`].
pub fn model(
    inputs: Tensor<2>,
    parameters: Tensor<1>,
    (model, sequences): (&Model, &Sequences),
) -> Tensor<2> {
    let shape = Arc::new((model.clone(), sequences.clone()));
    let (inputs, parameters) = (inputs.into_dispatch(), parameters.into_dispatch());
    Tensor::from_dispatch(<Dispatch as FusedOps>::model(inputs, parameters, shape))
}

#[backend_extension(Autodiff, Flex)]
trait FusedOps: burn::backend::Backend {
    fn model(
        inputs: FloatTensor<Self>,
        parameters: FloatTensor<Self>,
        shape: Shape,
    ) -> FloatTensor<Self>;
}

impl FusedOps for Flex {
    fn model(inputs: FlexTensor, parameters: FlexTensor, shape: Shape) -> FlexTensor {
        SavedPass::forward(&inputs, &parameters, shape).1
    }
}

impl<C: CheckpointStrategy> FusedOps for Autodiff<Flex, C> {
    fn model(
        inputs: FloatTensor<Self>,
        parameters: FloatTensor<Self>,
        shape: Shape,
    ) -> FloatTensor<Self> {
        let (inputs, input_node) = inputs.into_parts();
        let (parameters, parameter_node) = parameters.into_parts();
        let (saved, outputs) = SavedPass::forward(&inputs, &parameters, shape);
        match ModelBackward.prepare::<C>([input_node, parameter_node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(saved, outputs),
            OpsKind::UnTracked(step) => step.finish(outputs),
        }
    }
}

/// What a forward pass leaves for the backward one.
#[derive(Clone, Debug)]
struct SavedPass {
    shape: Shape,
    inputs: FlexTensor,
    parameters: FlexTensor,
    hidden: Arc<Activations>,
}

impl SavedPass {
    fn forward(inputs: &FlexTensor, parameters: &FlexTensor, shape: Shape) -> (Self, FlexTensor) {
        let (inputs, parameters) = (inputs.to_contiguous(), parameters.to_contiguous());
        let (mut hidden, mut outputs) = (Activations::default(), Vec::new());
        let (model, sequences) = &*shape;
        model.forward(values(&parameters), (values(&inputs), sequences), &mut hidden, &mut outputs);
        let outputs = matrix(outputs, model.outputs());
        (Self { shape, inputs, parameters, hidden: Arc::new(hidden) }, outputs)
    }
}

#[derive(Debug)]
struct ModelBackward;

impl Backward<Flex, 2> for ModelBackward {
    type State = SavedPass;

    fn backward(self, ops: Ops<SavedPass, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let from_above = gradients.consume::<Flex>(&ops.node).to_contiguous();
        let (saved, [input_node, parameter_node]) = (ops.state, ops.parents);
        let (inputs, parameters) = (values(&saved.inputs), values(&saved.parameters));
        let mut of_inputs = input_node.map(|node| (node.id, vec![0.0; inputs.len()]));
        let mut of_parameters = parameter_node.map(|node| (node.id, vec![0.0; parameters.len()]));
        let wanted = (
            of_parameters.as_mut().map(|(_, gradient)| &mut gradient[..]),
            of_inputs.as_mut().map(|(_, gradient)| &mut gradient[..]),
        );
        let (above, mut scratch) = (values(&from_above), Default::default());
        saved.shape.0.backward(parameters, (inputs, &saved.hidden), above, wanted, &mut scratch);
        if let Some((node, gradient)) = of_parameters {
            let data = TensorData::new(gradient, [parameters.len()]);
            gradients.register::<Flex>(node, FlexTensor::from_data(data));
        }
        if let Some((node, gradient)) = of_inputs {
            gradients.register::<Flex>(node, matrix(gradient, saved.shape.0.inputs()));
        }
    }
}

fn values(contiguous: &FlexTensor) -> &[f32] {
    contiguous.as_slice().expect("the tensor was made contiguous, and all of ours hold f32")
}

fn matrix(values: Vec<f32>, columns: usize) -> FlexTensor {
    let rows = values.len() / columns;
    FlexTensor::from_data(TensorData::new(values, [rows, columns]))
}
