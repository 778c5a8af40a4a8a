//! A `KnackTrainer` that never starts.

use crate::refusal::refuse;
use godot::global::Error;
use godot::prelude::*;
use knack_play::options::Options;
use knack_play::resources::KnackPolicy;

#[derive(GodotClass)]
#[class(init, singleton)]
pub struct KnackTrainer {
    base: Base<Object>,
}

#[godot_api]
impl KnackTrainer {
    #[signal]
    fn training_progressed(progress: VarDictionary);

    #[signal]
    fn training_stopped(summary: VarDictionary);

    #[signal]
    fn error_occurred(message: GString);

    #[func]
    fn start(&mut self, #[opt(default = Options::none())] _options: Options) -> Error {
        refuse("KnackTrainer.start");
        Error::FAILED
    }

    #[func]
    fn pause(&mut self) {}

    #[func]
    fn resume(&mut self) {}

    #[func]
    fn stop(&mut self) {}

    #[func]
    fn is_training(&self) -> bool {
        false
    }

    #[func]
    fn is_paused(&self) -> bool {
        false
    }

    #[func]
    fn get_progress(&self, #[opt(default = "default")] _behavior: GString) -> VarDictionary {
        VarDictionary::new()
    }

    #[func]
    fn get_policy(
        &self,
        #[opt(default = "default")] _behavior: GString,
    ) -> Option<Gd<KnackPolicy>> {
        None
    }
}

impl KnackTrainer {
    pub fn announce_fault(message: &str) {
        Self::singleton().upcast::<Object>().emit_signal("error_occurred", &[message.to_variant()]);
    }
}
