//! `KnackSync`.

use crate::attached::refresh;
use crate::resources::{KnackPolicy, KnackSettings};
use godot::prelude::*;

const SORTED: i64 = 1;

/// Plays trained policies in a game that was written for Godot RL Agents, on standard Godot.
///
/// Add it to the scene that has the `Sync` node, and leave everything else as it is. It takes over
/// from `Sync` and drives the nodes of the group `AGENT`. An agent with no policy here runs the ONNX
/// model that the game names for it, with no .NET.
///
/// Knack's commands and its panel need no such node.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackSync {
    /// Each plays the agents whose `policy_name` it was trained under. If the agents all have the
    /// same name, a single policy fits whatever its own is.
    #[export]
    trained_policies: Array<Option<Gd<KnackPolicy>>>,

    /// How the agents are trained. Leave it empty for the defaults.
    #[export]
    settings: Option<Gd<KnackSettings>>,

    /// The order of the actions in the output of the game's ONNX models. Choose Sorted if a model
    /// with several actions mixes them up.
    #[export(enum = (Declared = 0, Sorted = 1))]
    onnx_action_order: i64,

    base: Base<Node>,
}

#[derive(Default)]
pub(super) struct SyncConfig {
    policies: Vec<Gd<KnackPolicy>>,
    pub settings: Option<Gd<KnackSettings>>,
    pub sorts_actions: bool,
}

#[godot_api]
impl INode for KnackSync {
    fn on_set(&mut self, _property: StringName, _value: Variant) -> bool {
        refresh(self.to_gd().upcast(), false);
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let problems = self.config().policies.into_iter().filter_map(|it| it.bind().policy().err());
        problems.map(|it| GString::from(&format!("A policy cannot be used: {it}."))).collect()
    }
}

impl KnackSync {
    pub(super) fn config(&self) -> SyncConfig {
        SyncConfig {
            policies: self.trained_policies.iter_shared().flatten().collect(),
            settings: self.settings.clone(),
            sorts_actions: self.onnx_action_order == SORTED,
        }
    }
}

impl SyncConfig {
    pub fn policy_for(&self, behavior: &str, is_the_only_one: bool) -> Option<Gd<KnackPolicy>> {
        let name =
            |policy: &Gd<KnackPolicy>| Some(policy.bind().policy().ok()?.behavior.name.clone());
        let named =
            self.policies.iter().find(|policy| name(policy).is_some_and(|it| it == behavior));
        // A damaged file may be the one that was meant, and playing it names the damage.
        let damaged = || self.policies.iter().find(|policy| name(policy).is_none());
        let only = self.policies.first().filter(|_| is_the_only_one && self.policies.len() == 1);
        named.or(only).or_else(damaged).cloned()
    }
}
