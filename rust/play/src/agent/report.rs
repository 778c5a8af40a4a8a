//! An agent's present state, for the overlay.

use super::Agent;
use crate::codec::{named_parts, views};
use godot::prelude::*;

impl Agent {
    pub fn report(&self) -> VarDictionary {
        let (Some(hooks), Ok(state)) = (self.hooks.get(), self.state.try_borrow()) else {
            return VarDictionary::new();
        };
        let space = hooks.spaces().map(|spaces| spaces.observation).unwrap_or_default();
        let (observation, mut channels) =
            (named_parts(&space, &state.observation), VarDictionary::new());
        state.channels.iter().for_each(|(name, sum)| channels.set(name, *sum));
        let action = match state.last.action.is_empty() {
            true => VarDictionary::new(),
            false => hooks.actions.to_dictionary(&state.last.action),
        };
        vdict! {
            "agent" => &self.node,
            "observation" => &observation,
            "views" => &views(&space, &state.observation),
            "action" => &action,
            "reward" => state.last_reward,
            "channels" => &channels,
            "length" => state.length as i64,
        }
    }
}
