//! The Godot extension that only plays. It has no learner and starts no thread.
//!
//! It has every class of the full library, so that any scene and script loads. Those that only train, record
//! or label are declared here once more, and answer with [`refusal::REASON`].

mod clips;
mod refusal;
mod reporter;
mod run_files;
mod trainer;

use godot::prelude::*;
use knack_play::lifecycle;
use knack_play::monitors::Monitors;
use knack_play::session::Session;
use knack_play::takeover::Takeover;
use std::rc::Rc;

fn start_session() {
    Session::start(
        false,
        vec![Monitors::register(), Rc::<Takeover>::default(), Rc::new(reporter::Reporter)],
    );
    refusal::refuse_command();
}

#[allow(unsafe_code)]
mod entry {
    use super::*;

    struct Knack;

    // SAFETY: this library starts no thread.
    #[gdextension]
    unsafe impl ExtensionLibrary for Knack {
        fn on_stage_init(stage: InitStage) {
            lifecycle::start_stage(stage, start_session);
        }

        fn on_stage_deinit(stage: InitStage) {
            lifecycle::end_stage(stage, || trainer::KnackTrainer::singleton().upcast());
        }
    }
}
