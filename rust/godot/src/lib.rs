//! The Godot extension: all that trains, records and replays, on top of the nodes that play.

mod audio;
mod clips;
mod command;
mod editor;
mod inspection;
mod judge;
mod library;
mod modes;
mod recording;
mod reporter;
mod run_files;
mod runs;
mod tiler;
mod trainer;
mod visuals;

use command::Command;
use godot::prelude::*;
use knack_play::monitors::Monitors;
use knack_play::session::{Callback, Session};
use knack_play::takeover::Takeover;
use knack_play::training_nodes::LeavingOut;
use knack_play::{engine, lifecycle};
use recording::ClipRecording;
use reporter::Reporter;
use std::rc::Rc;
use trainer::KnackTrainer;

fn start_session() {
    let (takeover, recording) = (Rc::<Takeover>::default(), Rc::<ClipRecording>::default());
    let (runs, tilers) = (KnackTrainer::runs(), Rc::<tiler::Tilers>::default());
    let command =
        Command::from_command_line(runs.clone(), recording.clone(), tilers.clone()).map(Rc::new);
    let mut callbacks: Vec<Rc<dyn Callback>> = vec![
        Monitors::register(),
        Rc::new(LeavingOut),
        tilers,
        takeover.clone(),
        recording,
        runs.clone(),
        Rc::new(Reporter { runs, command: command.clone() }),
    ];
    callbacks.extend(command.clone().map(|command| command as Rc<dyn Callback>));
    callbacks.push(Rc::<inspection::Inspection>::default());
    if command.is_some() && engine::is_headless() {
        callbacks.push(Rc::new(audio::MixerBarrier));
    }
    let session = Session::start(command.is_some(), callbacks);
    if let Some(command) = command {
        takeover.watch();
        command.start(&session);
    }
}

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
                }
                _ => {}
            }
            lifecycle::start_stage(stage, start_session);
        }

        fn on_stage_deinit(stage: InitStage) {
            lifecycle::end_stage(stage, || KnackTrainer::singleton().upcast());
            if stage == InitStage::Scene {
                knack_run::workers::connection::exit_if_worker();
            }
        }
    }
}
