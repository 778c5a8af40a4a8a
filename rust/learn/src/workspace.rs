//! The buffers of the hot updates, which are kept so that a gradient step allocates nothing.

use crate::head::Head;
use knack_infer::model::{Activations, Model, Scratch, Sequences};
use knack_infer::space::ActionSpace;
use std::ops::{Deref, DerefMut};

/// Buffers that a learner holds. They carry no state, so a copy of the learner starts with none.
#[derive(Default)]
pub struct Workspace<T>(T);

impl<T: Default> Clone for Workspace<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Workspace<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Workspace<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A network's way forward and back.
#[derive(Default)]
pub struct Pass {
    pub outputs: Vec<f32>,
    /// Of the parameters.
    pub gradient: Vec<f32>,
    /// How the rows of the next pass hang together.
    pub sequences: Sequences,
    hidden: Activations,
    scratch: Scratch,
}

impl Pass {
    pub fn forward(&mut self, model: &Model, parameters: &[f32], inputs: &[f32]) -> &[f32] {
        model.forward(parameters, (inputs, &self.sequences), &mut self.hidden, &mut self.outputs);
        &self.outputs
    }

    pub fn backward(&mut self, model: &Model, parameters: &[f32], inputs: &[f32], above: &[f32]) {
        self.gradient.resize(parameters.len(), 0.0);
        let wanted = (Some(&mut self.gradient[..]), None);
        model.backward(parameters, (inputs, &self.hidden), above, wanted, &mut self.scratch);
    }

    pub fn backward_to_inputs(
        &mut self,
        (model, parameters): (&Model, &[f32]),
        inputs: &[f32],
        above: &[f32],
        out: &mut Vec<f32>,
    ) {
        out.resize(inputs.len(), 0.0);
        let wanted = (None, Some(&mut out[..]));
        model.backward(parameters, (inputs, &self.hidden), above, wanted, &mut self.scratch);
    }
}

/// The same for an actor, whose parameters end with its log standard deviations.
#[derive(Default)]
pub struct ActorPass {
    pub pass: Pass,
    pub head: Head,
}

impl ActorPass {
    pub fn forward(
        &mut self,
        (model, parameters): (&Model, &[f32]),
        space: &ActionSpace,
        inputs: &[f32],
        masks: &[bool],
    ) -> &mut Head {
        let outputs = self.pass.forward(model, parameters, inputs);
        self.head.read(space, outputs, &parameters[model.parameter_count()..], masks);
        &mut self.head
    }

    pub fn backward(
        &mut self,
        (model, parameters): (&Model, &[f32]),
        space: &ActionSpace,
        inputs: &[f32],
    ) {
        let (by_outputs, by_log_std) = self.head.finish(space);
        self.pass.backward(model, parameters, inputs, by_outputs);
        self.pass.gradient[model.parameter_count()..].copy_from_slice(by_log_std);
    }
}
