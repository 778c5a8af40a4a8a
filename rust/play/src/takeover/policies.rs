//! Runs the ONNX models that a game names, with no .NET.

use crate::agent::Controller;
use crate::codec::ActionCodec;
use crate::resources::KnackPolicy;
use crate::{pace, paths};
use anyhow::{Context, Result, ensure};
use godot::classes::FileAccess;
use godot::prelude::*;
use knack_data::interop::onnx;
use knack_infer::distribution::INITIAL_LOG_STD;
use knack_infer::policy::{Behavior, Policy};
use knack_infer::space::{ObservationSpace, Spaces};
use std::collections::HashMap;
use std::sync::Arc;

/// A spread too small to change a value.
const NO_SPREAD: f32 = -30.0;

/// How a model's output becomes actions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ActionLayout {
    pub sorts_actions: bool,
    pub draws_choices: bool,
}

/// By file and behaviour, so that the agents of one model share a forward pass.
#[derive(Default)]
pub struct ImportedPolicies(HashMap<(String, String, ActionLayout), Gd<KnackPolicy>>);

impl ImportedPolicies {
    /// A model that cannot be used gives a policy that says why, should anyone try to play it.
    pub fn import(
        &mut self,
        model: &str,
        controller: &Controller,
        (name, decision_period): (&str, u32),
        layout: ActionLayout,
    ) -> Gd<KnackPolicy> {
        // Those games spell paths for .NET: from the project's folder, and often with backslashes.
        let path = GString::from(&model.replace('\\', "/"));
        let path = if path.is_absolute_path() { path.to_string() } else { format!("res://{path}") };
        let import = || -> Result<Vec<u8>> {
            let actions = ActionCodec::new(&controller.action_space()?, None)?;
            let size =
                |(name, shape): (_, Vec<f32>)| (name, shape.iter().product::<f32>() as usize);
            let observation =
                ObservationSpace::new(controller.observation_shapes()?.into_iter().map(size))?;
            let behavior = Behavior {
                name: name.into(),
                spaces: Spaces { observation, action: actions.space.clone() },
                decision_period,
                tick_rate: pace::tick_rate(),
            };
            let sibling = |name: &str| read(&paths::beside(&path, name));
            let order = actions.order(layout.sorts_actions);
            let mut policy = onnx::import(&read(&path)?, behavior, &order, &sibling)?;
            if layout.draws_choices && actions.space.discrete_parts().next().is_some() {
                // Sync draws the choices alone, and takes the mean of each continuous value.
                policy.play.noise = 1.0;
                policy.log_std_mut().fill(NO_SPREAD);
            }
            policy.to_bytes()
        };
        let imported = || KnackPolicy::from_bytes(import().with_context(|| path.clone()));
        self.0.entry((path.clone(), name.into(), layout)).or_insert_with(imported).clone()
    }
}

fn read(path: &str) -> Result<Vec<u8>> {
    ensure!(
        FileAccess::file_exists(path),
        "there is no such file; an exported game has it only if its filter for other files has *.onnx, *.onnx.data"
    );
    paths::read_through_engine(path, onnx::MAX_BYTES)
}

/// Gives back the spread that was taken from a game's model for play, since learning needs one.
pub fn with_spread(mut policy: Arc<Policy>) -> Arc<Policy> {
    if policy.log_std().contains(&NO_SPREAD) {
        Arc::make_mut(&mut policy).log_std_mut().fill(INITIAL_LOG_STD);
    }
    policy
}
