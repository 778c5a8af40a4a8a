//! A `KnackRunFolder` that reads no run.

use crate::refusal::refuse;
use godot::prelude::*;

#[derive(GodotClass)]
#[class(init)]
pub struct KnackRunFolder {}

#[godot_api]
impl KnackRunFolder {
    #[func]
    fn is_training(_path: GString) -> bool {
        refuse("KnackRunFolder.is_training");
        false
    }

    #[func]
    fn read_curves(_path: GString) -> VarDictionary {
        refuse("KnackRunFolder.read_curves");
        VarDictionary::new()
    }
}
