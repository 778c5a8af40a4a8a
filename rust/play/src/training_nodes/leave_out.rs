//! `KnackLeaveOut`.

use crate::session::{Callback, Session};
use crate::{diagnostics, engine};
use godot::classes::node::ProcessMode;
use godot::classes::{Node, Script};
use godot::prelude::*;

/// Keeps some nodes out of training, such as menus, music, an intro or decoration.
///
/// Add it anywhere in the scene, and list the `nodes`. It acts only in headless commands, such as
/// those of the Knack panel. The game as it ships, and as you watch it, keeps them all.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackLeaveOut {
    /// Each is left out with all that is under it. An autoload's path starts with `/root/`.
    #[export]
    nodes: Array<NodePath>,

    /// If off, the nodes are only switched off: they do not run or collide, but scripts can still
    /// use them, and clips show them. If on, they are freed, and their `_ready()` never runs.
    #[export]
    removes: bool,

    base: Base<Node>,
}

#[godot_api]
impl INode for KnackLeaveOut {
    fn get_configuration_warnings(&self) -> PackedStringArray {
        let within_scene = self.nodes.iter_shared().filter(|path| !path.is_absolute());
        within_scene
            .filter_map(|path| self.find(&path).err())
            .map(|it| GString::from(&it))
            .collect()
    }
}

impl KnackLeaveOut {
    fn find(&self, path: &NodePath) -> Result<Gd<Node>, String> {
        let node = self.base().get_node_or_null(path);
        let node = node.ok_or_else(|| format!("There is no node at \"{path}\"; pick it again."))?;
        match node == *self.base() || node.is_ancestor_of(&*self.base()) {
            true => Err(format!("It cannot leave out \"{path}\", which holds it.")),
            false => Ok(node),
        }
    }
}

/// Acts for each `KnackLeaveOut` as it enters the tree, which is before any `_ready` of its scene.
pub struct LeavingOut;

impl Callback for LeavingOut {
    fn on_node_added(&self, session: &Session, node: &Gd<Node>) {
        let Ok(list) = node.clone().try_cast::<KnackLeaveOut>() else { return };
        if !(session.is_commanded && engine::is_headless()) {
            return;
        }
        let (paths, removes) = (list.bind().nodes.clone(), list.bind().removes);
        for path in paths.iter_shared() {
            let found = list.bind().find(&path);
            match found {
                Ok(left_out) => leave_out(left_out, removes),
                // An earlier copy of the scene has freed that autoload.
                Err(_) if removes && path.is_absolute() && engine::now() > 0 => {}
                Err(problem) => diagnostics::warn(Some(&node.get_path().to_string()), problem),
            }
        }
    }
}

fn leave_out(mut top: Gd<Node>, removes: bool) {
    for mut node in engine::descendants(&top).into_iter().chain([top.clone()]) {
        if node == top || node.get_process_mode() != ProcessMode::INHERIT {
            node.set_process_mode(ProcessMode::DISABLED);
        }
        // The tree lets go of no node while a scene is entering it, so until then it must do nothing.
        if removes {
            node.set_script(None::<&Gd<Script>>);
        }
    }
    if removes {
        top.queue_free();
    }
}
