//! Small facts about the running engine.

use godot::classes::{DisplayServer, Engine, Os};
use godot::prelude::*;
use std::cell::Cell;
use std::sync::OnceLock;

/// See [`is_unseen`].
pub const UNSEEN_OPTION: &str = "--knack-unseen";

thread_local! {
    static IS_MAIN_THREAD: Cell<bool> = const { Cell::new(false) };
    static NODES_ADDED: Cell<Option<u64>> = const { Cell::new(None) };
}

pub fn mark_main_thread() {
    IS_MAIN_THREAD.set(true);
}

pub fn is_main_thread() -> bool {
    IS_MAIN_THREAD.get()
}

/// Whether nobody watches the game, and its screen is not drawn.
pub fn is_headless() -> bool {
    !has_renderer() || is_unseen()
}

pub fn has_renderer() -> bool {
    static HAS_RENDERER: OnceLock<bool> = OnceLock::new();
    *HAS_RENDERER.get_or_init(|| DisplayServer::singleton().get_name() != "headless")
}

/// Whether it has a renderer for its cameras alone, and otherwise runs as a headless game does.
pub fn is_unseen() -> bool {
    static IS_UNSEEN: OnceLock<bool> = OnceLock::new();
    *IS_UNSEEN.get_or_init(|| Os::singleton().get_cmdline_user_args().contains(UNSEEN_OPTION))
}

/// The engine's count of physics ticks.
pub fn now() -> u64 {
    Engine::singleton().get_physics_frames()
}

pub fn scene_tree() -> Option<Gd<SceneTree>> {
    Engine::singleton().get_main_loop()?.try_cast().ok()
}

pub fn is_paused() -> bool {
    scene_tree().is_some_and(|tree| tree.is_paused())
}

pub fn root() -> Option<Gd<Node>> {
    Some(scene_tree()?.get_root()?.upcast())
}

pub fn current_scene() -> Option<Gd<Node>> {
    scene_tree()?.get_current_scene()
}

pub fn current_scene_file() -> Option<String> {
    current_scene().map(|scene| scene.get_scene_file_path().to_string())
}

/// Every node below `node`, in the tree's order.
pub fn descendants(node: &Gd<Node>) -> Vec<Gd<Node>> {
    node.find_children_ex("*").owned(false).done().iter_shared().collect()
}

/// How many nodes have entered the tree. `None` where no session counts them, as in the editor.
pub(crate) fn nodes_added() -> Option<u64> {
    NODES_ADDED.get()
}

pub(crate) fn count_added_node() {
    NODES_ADDED.set(Some(nodes_added().unwrap_or(0) + 1));
}
