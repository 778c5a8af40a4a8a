//! An agent's present state, for the overlay.

use super::Agent;
use godot::prelude::*;

impl Agent {
    pub fn report(&self) -> VarDictionary {
        let (Some(hooks), Ok(state)) = (self.hooks.get(), self.state.try_borrow()) else {
            return VarDictionary::new();
        };
        let (mut observation, mut channels) = (VarDictionary::new(), VarDictionary::new());
        let mut rest = &state.observation[..];
        for (name, size) in hooks.spaces().iter().flat_map(|spaces| spaces.observation.parts()) {
            let values = rest.split_off(..size).unwrap_or_default();
            observation.set(name, &PackedFloat32Array::from(values));
        }
        state.channels.iter().for_each(|(name, sum)| channels.set(name, *sum));
        let action = match state.last.action.is_empty() {
            true => VarDictionary::new(),
            false => hooks.actions.to_dictionary(&state.last.action),
        };
        vdict! {
            "agent" => &self.node,
            "observation" => &observation,
            "action" => &action,
            "reward" => state.last_reward,
            "channels" => &channels,
            "length" => state.length as i64,
        }
    }
}
