//! Puts the panel of `addons/knack/editor` into the editor. Being native, it needs no enabling.

use crate::viewer::new_control;
use godot::classes::{Control, EditorPlugin, IEditorPlugin};
use godot::prelude::*;

#[derive(GodotClass)]
#[class(init, tool, internal, base = EditorPlugin)]
struct KnackEditorPlugin {
    panel: Option<Gd<Control>>,
    base: Base<EditorPlugin>,
}

#[godot_api]
impl IEditorPlugin for KnackEditorPlugin {
    fn enter_tree(&mut self) {
        if knack_play::engine::is_headless() {
            return;
        }
        self.panel = new_control("editor/panel.gd");
        if let Some(panel) = self.panel.clone() {
            self.base_mut().add_control_to_bottom_panel(&panel, "Knack");
        }
    }

    fn exit_tree(&mut self) {
        if let Some(panel) = self.panel.take() {
            self.base_mut().remove_control_from_bottom_panel(&panel);
            panel.free();
        }
    }
}
