//! The part of Knack that is written in GDScript.

use godot::classes::{GDScript, ResourceLoader};
use godot::prelude::*;

/// An instance of one of the addon's scripts.
pub fn instantiate<T: GodotClass>(script: &str) -> Option<Gd<T>> {
    let path = format!("res://addons/knack/{script}");
    if !ResourceLoader::singleton().exists(&path) {
        godot_error!("Knack: {path} is missing. Include addons/knack in the export.");
        return None;
    }
    try_load::<GDScript>(&path).ok()?.try_instantiate(&[]).ok()?.try_to().ok()
}
