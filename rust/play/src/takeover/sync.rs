//! The game's own `Sync` node. Its start-up still runs, since a subclass may set the tick rate in
//! any way, but it finds no agent to serve.

use crate::attached::Link;
use crate::pace;
use crate::session::Session;
use godot::classes::node::{InternalMode, ProcessMode};
use godot::prelude::*;

const ONNX_MODE: i64 = 2;
/// It matches none of Sync's modes, so Sync passes none on to the controllers.
const NO_MODE: i64 = -1;

pub struct Sync {
    node: Link,
    place: Link,
    /// The model that it would have run for the controllers that inherit its mode.
    pub model: Option<String>,
    /// Whether it would have drawn a model's discrete actions, and not taken the likeliest.
    pub draws_choices: bool,
    /// Sync seeds the global generator with a constant, which this undoes.
    seed: i64,
}

impl Sync {
    pub fn is(node: &Gd<Node>) -> bool {
        !node.get("action_repeat").is_nil()
            && (!node.get("speed_up").is_nil() || node.has_method("connect_to_server"))
    }

    /// Call before its `_ready`.
    pub fn disarm(mut node: Gd<Node>) -> Self {
        // Copies with no modes run a model whenever they have one.
        let runs_model = node.get("control_mode").try_to().unwrap_or(ONNX_MODE) == ONNX_MODE;
        let model = node.get("onnx_model_path").try_to::<String>().ok();
        node.set("control_mode", &NO_MODE.to_variant());
        node.set("onnx_model_path", &"".to_variant());
        Self {
            draws_choices: node.get("deterministic_inference").try_to().is_ok_and(|it: bool| !it),
            node: Link::to(Some(node)),
            place: Link(None),
            model: model.filter(|path| runs_model && !path.is_empty()),
            seed: godot::global::randi(),
        }
    }

    /// Call after its `_ready`, and before its first tick.
    pub fn relieve(&mut self, is_commanded: bool) {
        let Some(mut node) = self.node.in_tree() else { return };
        node.set_physics_process(false);
        node.set_process(false);
        godot::global::seed(self.seed);
        pace::accept_speed_up();
        if is_commanded {
            pace::set_speed_up(1);
        }
        let mut place = KnackSyncPlace::new_alloc().upcast::<Node>();
        place.set_process_mode(ProcessMode::ALWAYS);
        place.set_physics_process_priority(node.get_physics_process_priority());
        node.add_child_ex(&place).internal(InternalMode::FRONT).done();
        self.place = Link::to(Some(place));
    }

    pub fn is_there(&self) -> bool {
        self.place.in_tree().is_some()
    }

    pub fn action_repeat(&self) -> Option<i64> {
        self.node.in_tree()?.get("action_repeat").try_to().ok()
    }
}

/// Steps the agents at the moment of the tick at which `Sync` would have.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackSyncPlace {}

#[godot_api]
impl INode for KnackSyncPlace {
    #[func(gd_self)]
    fn physics_process(_this: Gd<Self>, _delta: f64) {
        Session::current().inspect(|session| session.tick());
    }
}
