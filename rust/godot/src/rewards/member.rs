//! What all reward nodes share: joining their agent, and naming their channel.

use super::Part;
use crate::agent::{Agent, RLAgent};
use crate::attached::{NO_AGENT, agent_node, part_name};
use anyhow::{Context, Result, bail};
use godot::prelude::*;
use knack_data::channels::{Channel, Kind};
use std::cell::Cell;
use std::rc::Rc;

/// Makes `$class` a reward node. It needs `fn part(Gd<Self>) -> impl Part` and
/// `fn problems(&self) -> Vec<String>`; `$more` goes into its `INode`.
macro_rules! reward_node {
    ($class:ident $(, $($more:tt)*)?) => {
        attached_node!(
            $class,
            |this, what| match what {
                godot::classes::notify::NodeNotification::ENTER_TREE => {
                    $crate::rewards::member::join(this.to_gd().upcast(), Self::part(this.to_gd()))
                }
                godot::classes::notify::NodeNotification::EXIT_TREE => {
                    $crate::rewards::member::leave(&this.to_gd().upcast())
                }
                _ => {}
            }
            $(, $($more)*)?
        );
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
    watches_physics: Cell<bool>,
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

    /// It searches the source's branch, so a yes is kept. After a no, a script may yet set a source.
    pub fn watches_physics(&self) -> bool {
        let watches = || self.watches_physics.get() || self.part.watches_physics();
        self.watches_physics.set(!self.has_left.get() && watches());
        self.watches_physics.get()
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.get()
    }
}

pub fn agent_of(node: &Gd<Node>) -> Option<Rc<Agent>> {
    agent_node(node)?.try_cast::<RLAgent>().ok()?.bind().agent()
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

pub fn join(node: Gd<Node>, part: impl Part + 'static) {
    if !crate::is_main_thread() {
        return;
    }
    let path = node.get_path().to_string();
    let Some(agent) = agent_of(&node) else {
        return crate::director::with(|director| director.warn(Some(&path), NO_AGENT.into()));
    };
    let (has_left, has_begun, watches_physics) = Default::default();
    agent.admit(Member {
        id: node.instance_id(),
        part: Box::new(part),
        path,
        has_left,
        has_begun,
        watches_physics,
    });
}

pub fn leave(node: &Gd<Node>) {
    if let Some(agent) = crate::is_main_thread().then(|| agent_of(node)).flatten() {
        agent.dismiss(node.instance_id());
    }
}
