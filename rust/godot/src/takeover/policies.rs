//! Runs the ONNX models that a game names, with no .NET.

use super::Controller;
use crate::agent::ActionCodec;
use crate::resources::KnackPolicy;
use crate::{pace, paths};
use anyhow::{Context, Result};
use godot::prelude::*;
use knack_core::interop::onnx;
use knack_core::policy::Behavior;
use knack_core::space::{ObservationSpace, Spaces};
use std::collections::HashMap;

/// By file and behaviour, so that the agents of one model share a forward pass.
#[derive(Default)]
pub struct Policies(HashMap<(String, String), Gd<KnackPolicy>>);

impl Policies {
    /// A model that cannot be used gives a policy that says why, should anyone try to play it.
    pub fn import(
        &mut self,
        model: &str,
        controller: &Controller,
        (name, decision_period): (&str, u32),
        sorts_actions: bool,
    ) -> Gd<KnackPolicy> {
        // Those games spell paths for .NET: from the project's folder, and often with backslashes.
        let path = GString::from(&model.replace('\\', "/"));
        let path = if path.is_absolute_path() { path.to_string() } else { format!("res://{path}") };
        let import = || -> Result<Vec<u8>> {
            let actions = ActionCodec::new(&controller.action_space()?, None)?;
            let observation = ObservationSpace::new(controller.observation_sizes()?)?;
            let behavior = Behavior {
                name: name.into(),
                spaces: Spaces { observation, action: actions.space.clone() },
                decision_period,
                tick_rate: pace::tick_rate(),
            };
            let read = |path: &str| paths::read_through_engine(path, onnx::MAX_BYTES);
            let sibling = |name: &str| read(&paths::beside(&path, name));
            onnx::import(&read(&path)?, behavior, &actions.order(sorts_actions), &sibling)?
                .to_bytes()
        };
        let imported = || KnackPolicy::from_bytes(import().with_context(|| path.clone()));
        self.0.entry((path.clone(), name.into())).or_insert_with(imported).clone()
    }
}
