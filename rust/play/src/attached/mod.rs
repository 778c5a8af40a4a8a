//! What the nodes that sit under an agent share: finding it and its body, and configuration warnings.

mod link;
mod members;

pub use link::Link;
pub use members::{getter_names, has_property, property_names, suggest};

use godot::prelude::*;

/// Gives `$class` the warnings of its `fn problems(&self) -> Vec<String>`, and keeps them fresh.
/// `$more` goes into its `INode`, and `$notified` runs for each notification outside the editor.
macro_rules! attached_node {
    ($class:ident, |$this:ident, $what:ident| $notified:expr $(, $($more:tt)*)?) => {
        #[godot_api]
        impl INode for $class {
            fn on_notification(&mut self, $what: godot::classes::notify::NodeNotification) {
                if !godot::init::is_editor_hint() {
                    let $this = self;
                    $notified
                } else if $what == godot::classes::notify::NodeNotification::EDITOR_PRE_SAVE {
                    $crate::attached::refresh(self.to_gd().upcast(), false)
                }
            }

            fn on_set(&mut self, property: StringName, _value: Variant) -> bool {
                let changes_hints = ["source", "source_scene", "source_autoload", "target", "kind", "varies", "arena"].iter().any(|it| property == *it);
                $crate::attached::refresh(self.to_gd().upcast(), changes_hints);
                false
            }

            fn get_configuration_warnings(&self) -> PackedStringArray {
                $crate::attached::warnings(&self.base(), self.problems())
            }

            $($($more)*)?
        }
    };
    ($class:ident $(, $($more:tt)*)?) => {
        attached_node!($class, |_this, _what| () $(, $($more)*)?);
    };
}

/// Marks a node that can pay its agent. The editor warns of an agent with no script and no such node.
pub trait Payer {}

pub const NO_AGENT: &str = "It does nothing here; put it under an RLAgent.";

pub fn ancestors(node: &Gd<Node>) -> impl Iterator<Item = Gd<Node>> + use<> {
    std::iter::successors(node.get_parent(), |node| node.get_parent())
}

pub fn agent_node(node: &Gd<Node>) -> Option<Gd<Node>> {
    ancestors(node).find(|above| above.is_class("RLAgent"))
}

/// The nodes under `agent`, apart from those of any agent within it.
pub fn nodes_of(agent: &Gd<Node>) -> Vec<Gd<Node>> {
    let children = agent.get_children();
    let own = children.iter_shared().filter(|child| !child.is_class("RLAgent"));
    own.flat_map(|child| [child.clone()].into_iter().chain(nodes_of(&child))).collect()
}

pub fn is_spatial(node: &Gd<Node>) -> bool {
    node.is_class("Node2D") || node.is_class("Node3D")
}

/// The first of `node` and its ancestors that is a `T`.
pub fn nearest<T: Inherits<Node>>(node: Gd<Node>) -> Option<Gd<T>> {
    std::iter::successors(Some(node), |node| node.get_parent()).find_map(|it| it.try_cast().ok())
}

/// The nearest 2D or 3D node above the agent.
pub fn body_of(node: &Gd<Node>) -> Option<Gd<Node>> {
    ancestors(&agent_node(node).unwrap_or_else(|| node.clone())).find(is_spatial)
}

/// The node that was picked, or with none the agent's body.
pub fn picked_or_body(picked: Link, node: &Gd<Node>) -> Option<Gd<Node>> {
    if picked.0.is_some() { picked.in_tree() } else { body_of(node) }
}

/// What a node's channel, action or part of the observation is called.
pub fn part_name(node: &Gd<Node>) -> GString {
    GString::from(&node.get_name()).to_snake_case()
}

/// Deferred, since the node is bound now and its property not yet set.
pub fn refresh(mut node: Gd<Node>, changes_hints: bool) {
    if godot::init::is_editor_hint() && node.is_inside_tree() {
        node.call_deferred("update_configuration_warnings", &[]);
        if changes_hints {
            node.call_deferred("notify_property_list_changed", &[]);
        }
    }
}

pub fn warnings(node: &Gd<Node>, problems: Vec<String>) -> PackedStringArray {
    let no_agent = agent_node(node).is_none().then(|| NO_AGENT.to_owned());
    no_agent.iter().chain(&problems).map(GString::from).collect()
}
