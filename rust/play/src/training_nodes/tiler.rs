//! `KnackArenaTiler`.

use crate::engine;
use godot::classes::notify::NodeNotification;
use godot::prelude::*;

/// Runs many copies of its scene at once while Knack trains, so that experience comes sooner and is
/// more varied.
///
/// Add it anywhere in the scene. Each copy has a physics world of its own, at the same coordinates, so
/// none can touch or see another. Copies are hidden, and are made only in headless commands, such as
/// those of the Knack panel. They do share autoloads, groups and static variables.
/// Reloading the scene restarts only the arena that asks for it.
///
/// Each copy sees only the inputs that its own agent presses. Where the engine does not allow that,
/// as with `Input.is_action_just_pressed()`, training runs one copy in each of several processes.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackArenaTiler {
    /// How many arenas run, this one included.
    #[export(range = (1.0, 64.0, or_greater))]
    #[init(val = 16)]
    pub arenas: i64,

    /// Whether the copies are made in the played game too, for training with `KnackTrainer`.
    #[export]
    pub tiles_in_game: bool,

    /// Whether each copy runs in a process of its own, one for each core. It is slower, and right for
    /// a game that plays through autoloads, groups or static variables.
    #[export]
    pub separate_processes: bool,

    /// Called with the tiler's path when the tree is paused.
    pub on_pause: Option<fn(&str)>,
    base: Base<Node>,
}

#[godot_api]
impl INode for KnackArenaTiler {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::PAUSED
            && engine::is_paused()
            && let Some(on_pause) = self.on_pause
        {
            on_pause(&self.base().get_path().to_string());
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let scene = self.base().get_owner();
        let agents = scene.map(|it| it.find_children_ex("*").type_("RLAgent").done());
        let warning =
            "Its scene has no RLAgent; put it into the scene that holds the agent and its level.";
        agents.is_none_or(|it| it.is_empty()).then(|| warning.into()).into_iter().collect()
    }
}
