//! `PreferenceViewer`: a native shell around the interface in `addons/knack/viewer`.

use crate::addon;
use godot::classes::node::InternalMode;
use godot::classes::notify::ControlNotification;
use godot::classes::{Control, IControl};
use godot::prelude::*;

/// Shows two clips side by side, and stores which one a person prefers.
///
/// It is the comparison of the editor's Knack panel, for playtesters in a running or exported
/// game. Give it room, such as the Full Rect layout. It follows the game's theme, works while the
/// game is paused, and takes the keyboard when it becomes visible: Left or Right for the better
/// clip, Down for a tie, Up to skip and Z to undo.
#[derive(GodotClass)]
#[class(init, tool, base = Control)]
pub struct PreferenceViewer {
    /// The folder with the clips, where the labels go too. In an exported game `res://` means the
    /// folder of the executable.
    #[export(dir)]
    #[var(set = set_library)]
    #[init(val = "res://knack_library".into())]
    library: GString,

    /// What the person is asked. It is stored with each label.
    #[export]
    #[var(set = set_question)]
    #[init(val = "Which looks better?".into())]
    question: GString,

    interface: Option<Gd<Control>>,
    base: Base<Control>,
}

#[godot_api]
impl PreferenceViewer {
    /// Emitted once an answer is on disk. `label` has `id`, `a` and `b` (the clips' ids), `choice`
    /// ("a", "b", "tie" or "skip"), `person`, `time` and `question`.
    #[signal]
    fn label_added(label: VarDictionary);

    #[func]
    fn set_library(&mut self, library: GString) {
        self.library = library.clone();
        self.pass_on("library_path", &library);
    }

    #[func]
    fn set_question(&mut self, question: GString) {
        self.question = question.clone();
        self.pass_on("question", &question);
    }
}

#[godot_api]
impl IControl for PreferenceViewer {
    // A user's script would replace `ready`, but not this.
    fn on_notification(&mut self, what: ControlNotification) {
        if what == ControlNotification::ENTER_TREE && self.interface.is_none() {
            self.add_interface();
        }
    }

    fn get_minimum_size(&self) -> Vector2 {
        self.interface().map_or(Vector2::ZERO, |interface| interface.get_combined_minimum_size())
    }
}

impl PreferenceViewer {
    fn interface(&self) -> Option<Gd<Control>> {
        self.interface.clone().filter(Gd::is_instance_valid)
    }

    fn add_interface(&mut self) {
        let Some(mut interface) = addon::instantiate::<Control>("viewer/viewer.gd") else { return };
        interface.set("library_path", &self.library.to_variant());
        interface.set("question", &self.question.to_variant());
        interface.connect("minimum_size_changed", &self.base().callable("update_minimum_size"));
        self.interface = Some(interface.clone());
        self.base_mut().add_child_ex(&interface).internal(InternalMode::FRONT).done();
    }

    fn pass_on(&mut self, property: &str, value: &GString) {
        if let Some(mut interface) = self.interface() {
            let _lets_notifications_in = self.base_mut();
            interface.set(property, &value.to_variant());
        }
    }
}
