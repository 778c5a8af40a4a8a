//! Makes a game with no window behave as it does in one, and warns of what cannot be made to.

mod on_screen;
mod unequal;

pub use on_screen::{has_notifiers, tell_notifiers};
pub use unequal::awaited_sounds;

use godot::classes::object::ConnectFlags;
use godot::classes::{DisplayServer, ProjectSettings};
use godot::prelude::*;

pub fn is_headless() -> bool {
    DisplayServer::singleton().get_name() == "headless"
}

/// Gives the root the size of the game's window, which decides what is on the screen. With no
/// window it would be 64 pixels square. Call it before the tree starts.
pub fn size_like_a_window() {
    let settings = ProjectSettings::singleton();
    let size = |name: &str| settings.get_setting(&format!("display/window/size/{name}")).try_to();
    let [width, height] = ["width", "height"].map(|side| {
        let overridden = size(&format!("window_{side}_override")).ok().filter(|&it: &i32| it > 0);
        overridden.or(size(&format!("viewport_{side}")).ok()).unwrap_or(0)
    });
    if let Some(mut root) = crate::scene_tree().and_then(|tree| tree.get_root()) {
        // It takes the display's size as it enters the tree, just before the scene does.
        let resize = root.callable("set_size").bind(vslice![Vector2i::new(width, height)]);
        root.connect_flags("tree_entered", &resize, ConnectFlags::ONE_SHOT);
    }
}

/// Takes a node that has entered the tree with its scripts that are new, and gives any warnings.
pub fn note(node: &Gd<Node>, scripts: &[(String, String)]) -> Vec<String> {
    on_screen::note(node);
    unequal::note_sound(node);
    scripts.iter().flat_map(|(name, code)| unequal::in_script(name, code)).collect()
}
