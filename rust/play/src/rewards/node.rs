//! What all reward nodes share: joining their agent, and naming their channel.

use crate::agent::RewardTerm;
use crate::attached::{NO_AGENT, part_name};
use crate::diagnostics;
use crate::engine::is_main_thread;
use crate::rl_agent::agent_of;
use godot::prelude::*;
use knack_data::channels::{Channel, Kind};

/// Makes `$class` a reward node. It needs `fn term(Gd<Self>) -> impl RewardTerm` and
/// `fn problems(&self) -> Vec<String>`; `$more` goes into its `INode`. A node that can be an agent's
/// only reward also needs `#[godot_dyn] impl Payer`, or the editor warns that nothing pays.
macro_rules! reward_node {
    ($class:ident $(, $($more:tt)*)?) => {
        attached_node!(
            $class,
            |this, what| match what {
                godot::classes::notify::NodeNotification::ENTER_TREE => {
                    $crate::rewards::node::join(this.to_gd().upcast(), Self::term(this.to_gd()))
                }
                godot::classes::notify::NodeNotification::EXIT_TREE => {
                    $crate::rewards::node::leave(&this.to_gd().upcast())
                }
                _ => {}
            }
            $(, $($more)*)?
        );
    };
}

/// The channel's own name, or else the node's.
pub fn channel_named(given: &GString, node: &Gd<Node>, kind: Kind) -> Channel {
    let name = if given.is_empty() { part_name(node) } else { given.clone() };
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

pub fn join(node: Gd<Node>, term: impl RewardTerm + 'static) {
    if !is_main_thread() {
        return;
    }
    match agent_of(&node) {
        Some(agent) => agent.add_reward_node(&node, Box::new(term)),
        None => diagnostics::warn(Some(&node.get_path().to_string()), NO_AGENT.into()),
    }
}

pub fn leave(node: &Gd<Node>) {
    if let Some(agent) = is_main_thread().then(|| agent_of(node)).flatten() {
        agent.remove_reward_node(node.instance_id());
    }
}
