//! Puts the panel and the export plugin of `addons/knack/editor` into the editor. Being native, it needs no
//! enabling.

use godot::classes::{Control, EditorExportPlugin, EditorPlugin, IEditorPlugin};
use godot::prelude::*;
use knack_play::{addon, engine};

#[derive(GodotClass)]
#[class(init, tool, internal, base = EditorPlugin)]
struct KnackEditorPlugin {
    panel: Option<Gd<Control>>,
    exporter: Option<Gd<EditorExportPlugin>>,
    base: Base<EditorPlugin>,
}

#[godot_api]
impl IEditorPlugin for KnackEditorPlugin {
    fn enter_tree(&mut self) {
        self.exporter = addon::instantiate("editor/export_plugin.gd");
        if let Some(exporter) = self.exporter.clone() {
            self.base_mut().add_export_plugin(&exporter);
        }
        if engine::is_headless() {
            return;
        }
        self.panel = addon::instantiate("editor/panel.gd");
        if let Some(panel) = self.panel.clone() {
            self.base_mut().add_control_to_bottom_panel(&panel, "Knack");
        }
    }

    fn exit_tree(&mut self) {
        if let Some(exporter) = self.exporter.take() {
            self.base_mut().remove_export_plugin(&exporter);
        }
        if let Some(panel) = self.panel.take() {
            self.base_mut().remove_control_from_bottom_panel(&panel);
            panel.free();
        }
    }
}
