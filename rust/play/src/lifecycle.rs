//! What each of Knack's libraries does as the engine starts and ends.

use crate::monitors::Monitors;
use crate::session::Session;
use crate::{engine, resources, script_errors};
use godot::init::is_editor_hint;
use godot::prelude::*;

pub fn start_stage(stage: InitStage, start_session: fn()) {
    match stage {
        InitStage::Scene => {
            engine::mark_main_thread();
            resources::register_formats();
            // The main scene is loaded before the next stage.
            if !is_editor_hint() {
                script_errors::start_listening();
            }
        }
        InitStage::MainLoop if !is_editor_hint() => start_session(),
        _ => {}
    }
}

/// `trainer` gives the `KnackTrainer` singleton.
pub fn end_stage(stage: InitStage, trainer: fn() -> Gd<Object>) {
    match stage {
        InitStage::MainLoop => {
            Session::end();
            Monitors::unregister();
            script_errors::stop_listening();
            disconnect_all(trainer());
        }
        InitStage::Scene => {
            // An engine that could not start has had no main loop.
            script_errors::stop_listening();
            resources::unregister_formats();
        }
        _ => {}
    }
}

/// A singleton outlives the script languages, and dropping a lambda after that is a double free.
fn disconnect_all(mut singleton: Gd<Object>) {
    for signal in singleton.get_signal_list().iter_shared() {
        let name = StringName::from(&signal.at("name").to_string());
        for connection in singleton.get_signal_connection_list(&name).iter_shared() {
            singleton.disconnect(&name, &connection.at("callable").to());
        }
    }
}
