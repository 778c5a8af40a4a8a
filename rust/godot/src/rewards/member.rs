//! What all reward nodes share: finding their agent, joining it, and configuration warnings.

use super::Part;
use crate::agent::{Agent, RLAgent};
use anyhow::{Context, Result, bail};
use godot::prelude::*;
use knack_core::channels::{Channel, Kind};
use std::cell::Cell;
use std::rc::Rc;

/// Makes `$class` a reward node. It needs `fn part(Gd<Self>) -> impl Part` and
/// `fn problems(&self) -> Vec<String>`; `$more` goes into its `INode`.
macro_rules! reward_node {
    ($class:ident $(, $($more:tt)*)?) => {
        #[godot_api]
        impl INode for $class {
            fn on_notification(&mut self, what: godot::classes::notify::NodeNotification) {
                use $crate::rewards::member;
                use godot::classes::notify::NodeNotification::{ENTER_TREE, EXIT_TREE};
                match what {
                    ENTER_TREE if !godot::init::is_editor_hint() => {
                        member::join(self.to_gd().upcast(), Self::part(self.to_gd()))
                    }
                    EXIT_TREE if !godot::init::is_editor_hint() => {
                        member::leave(&self.to_gd().upcast())
                    }
                    _ if what == godot::classes::notify::NodeNotification::EDITOR_PRE_SAVE => {
                        member::refresh(self.to_gd().upcast(), false)
                    }
                    _ => {}
                }
            }

            fn on_set(&mut self, property: StringName, _value: Variant) -> bool {
                $crate::rewards::member::refresh(self.to_gd().upcast(), property == "source");
                false
            }

            fn get_configuration_warnings(&self) -> PackedStringArray {
                $crate::rewards::member::warnings(&self.base(), self.problems())
            }

            $($($more)*)?
        }
    };
}

/// A reward node, as its agent keeps it.
pub struct Member {
    pub id: InstanceId,
    pub part: Box<dyn Part>,
    /// Kept, because messages may come after the node is freed.
    path: String,
    pub has_left: Cell<bool>,
    has_begun: Cell<bool>,
}

impl Member {
    /// Skips a node that has left, and names the node in any error.
    pub fn run<T: Default>(&self, stage: impl FnOnce(&dyn Part) -> Result<T>) -> Result<T> {
        if self.has_left.get() {
            return Ok(T::default());
        }
        stage(&*self.part).with_context(|| self.path.clone())
    }

    /// Only the first episode must find all in place: later, what a node watches may have been used up.
    pub fn begin_episode(&self, agent: &Agent) -> Result<()> {
        self.run(|part| {
            if !self.has_begun.get()
                && let Some(problem) = part.problems().first()
            {
                bail!("{problem}");
            }
            self.has_begun.set(true);
            part.begin_episode(agent)
        })
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.get()
    }
}

fn ancestors(node: &Gd<Node>) -> impl Iterator<Item = Gd<Node>> + use<> {
    std::iter::successors(node.get_parent(), |node| node.get_parent())
}

fn agent_node(node: &Gd<Node>) -> Option<Gd<Node>> {
    ancestors(node).find(|above| above.is_class("RLAgent"))
}

pub fn agent_of(node: &Gd<Node>) -> Option<Rc<Agent>> {
    agent_node(node)?.try_cast::<RLAgent>().ok()?.bind().agent()
}

/// The nearest 2D or 3D node above the agent.
pub fn body_of(node: &Gd<Node>) -> Option<Gd<Node>> {
    ancestors(&agent_node(node)?).find(|above| above.is_class("Node2D") || above.is_class("Node3D"))
}

/// The channel's own name, or else the node's.
pub fn channel_named(given: &GString, node: &Gd<Node>, kind: Kind) -> Channel {
    let name = if given.is_empty() {
        GString::from(&node.get_name()).to_snake_case()
    } else {
        given.clone()
    };
    Channel::new(name.to_string(), kind)
}

pub fn not_finite(property: &str, value: f64, channel: &Channel) -> Option<String> {
    let name = &channel.name;
    (!(value as f32).is_finite()).then(|| {
        format!(
            "{property} is {value:?}, which channel {name:?} cannot pay; give it a finite value."
        )
    })
}

const NO_AGENT: &str = "It pays nobody here; put it under an RLAgent.";

pub fn join(node: Gd<Node>, part: impl Part + 'static) {
    if !crate::is_main_thread() {
        return;
    }
    let path = node.get_path().to_string();
    let Some(agent) = agent_of(&node) else {
        return crate::director::with(|director| director.warn(Some(&path), NO_AGENT.into()));
    };
    let (has_left, has_begun) = Default::default();
    agent.admit(Member { id: node.instance_id(), part: Box::new(part), path, has_left, has_begun });
}

pub fn leave(node: &Gd<Node>) {
    if let Some(agent) = crate::is_main_thread().then(|| agent_of(node)).flatten() {
        agent.dismiss(node.instance_id());
    }
}

/// Deferred, since the node is bound now and its property not yet set.
pub fn refresh(mut node: Gd<Node>, has_new_signals: bool) {
    if godot::init::is_editor_hint() && node.is_inside_tree() {
        node.call_deferred("update_configuration_warnings", &[]);
        if has_new_signals {
            node.call_deferred("notify_property_list_changed", &[]);
        }
    }
}

pub fn warnings(node: &Gd<Node>, problems: Vec<String>) -> PackedStringArray {
    let no_agent = agent_node(node).is_none().then(|| NO_AGENT.to_owned());
    no_agent.iter().chain(&problems).map(GString::from).collect()
}
