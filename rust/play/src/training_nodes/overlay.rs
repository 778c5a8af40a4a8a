//! `KnackOverlay`: a native shell around the interface in `addons/knack/overlay`.

use crate::addon;
use crate::arena::nearest_agent;
use crate::attached::Link;
use crate::engine;
use crate::rl_agent::RLAgent;
use crate::session::Session;
use godot::classes::node::InternalMode;
use godot::classes::notify::NodeNotification;
use godot::classes::{CanvasLayer, Os};
use godot::prelude::*;

const ABOVE_THE_GAME: i32 = 120;

/// Shows, over the running game, what one agent sees, does and earns, and draws its sensors.
///
/// Add it anywhere in the scene. F3 hides and shows it. It does nothing in headless runs and in
/// release exports.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KnackOverlay {
    /// The `RLAgent` to show. If empty, the nearest one.
    #[export]
    agent: Link,

    has_interface: bool,
    base: Base<Node>,
}

#[godot_api]
impl KnackOverlay {
    /// What it shows, or an empty Dictionary with no agent: `agent`; `observation` and `action`, each
    /// by name; the `reward` of the last decision; and the episode's `channels` and `length` so far.
    /// `views` has each image of the observation as an `Image`, and each list as an Array of its items.
    #[func]
    fn get_report(&self) -> VarDictionary {
        let picked = self.agent.in_tree().and_then(|node| node.try_cast::<RLAgent>().ok());
        let agent = match picked {
            Some(node) => node.bind().agent(),
            None => {
                Session::current().and_then(|it| nearest_agent(self.base().clone(), &it.roster))
            }
        };
        agent.map(|agent| agent.report()).unwrap_or_default()
    }
}

#[godot_api]
impl INode for KnackOverlay {
    fn on_notification(&mut self, what: NodeNotification) {
        if what != NodeNotification::ENTER_TREE
            || !Os::singleton().is_debug_build()
            || engine::is_headless()
            || std::mem::replace(&mut self.has_interface, true)
        {
            return;
        }
        let mut layer = CanvasLayer::new_alloc();
        layer.set_layer(ABOVE_THE_GAME);
        addon::instantiate::<Node>("overlay/overlay.gd")
            .iter()
            .for_each(|interface| layer.add_child(interface));
        self.base_mut().add_child_ex(&layer).internal(InternalMode::BACK).done();
    }
}
