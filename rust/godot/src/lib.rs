//! The Godot extension. It translates between the engine and the other crates, and does no maths.

#[macro_use]
mod attached;
mod agent;
mod command;
mod controls;
mod coordinator;
mod director;
mod editor;
mod goal;
mod headless;
mod judge;
mod library;
mod options;
mod overlay;
mod pace;
mod paths;
mod recording;
mod resources;
mod rewards;
mod run_files;
mod scene;
mod script_errors;
mod sensors;
mod stopwatch;
mod takeover;
mod tiler;
mod trainer;
mod viewer;
mod visuals;
mod workers;

use godot::init::is_editor_hint;
use godot::prelude::*;

#[allow(unsafe_code)]
mod entry {
    use super::*;

    struct Knack;

    // SAFETY: no thread of ours touches a Godot object. All are joined as the tree closes, except
    // a worker's listener, whose process ends before the library unloads.
    #[gdextension]
    unsafe impl ExtensionLibrary for Knack {
        fn on_stage_init(stage: InitStage) {
            match stage {
                // One library serves the editor's F1 help and the exported game, where gdext would
                // warn every player about that help. It reads this flag for nothing else, and only
                // between these two stages.
                InitStage::Servers => godot::sys::set_editor_binary(true),
                InitStage::Scene => {
                    let is_editor = godot::classes::Os::singleton().has_feature("editor");
                    godot::sys::set_editor_binary(is_editor);
                    IS_MAIN_THREAD.set(true);
                    resources::register_formats();
                }
                InitStage::MainLoop if !is_editor_hint() => {
                    script_errors::start_listening();
                    coordinator::install();
                    command::start();
                }
                _ => {}
            }
        }

        fn on_stage_deinit(stage: InitStage) {
            match stage {
                InitStage::MainLoop => {
                    command::print_result();
                    script_errors::stop_listening();
                    trainer::disconnect_all();
                }
                InitStage::Scene => {
                    resources::unregister_formats();
                    workers::uplink::exit_if_worker();
                }
                _ => {}
            }
        }
    }
}

thread_local! {
    static IS_MAIN_THREAD: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

fn is_main_thread() -> bool {
    IS_MAIN_THREAD.get()
}

fn scene_tree() -> Option<Gd<SceneTree>> {
    godot::classes::Engine::singleton().get_main_loop()?.try_cast().ok()
}
