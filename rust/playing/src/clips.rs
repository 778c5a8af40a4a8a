//! A `KnackLibrary` that is always empty, and a `KnackReplay` that shows nothing. Each says why in the way
//! in which the full class tells of any other problem.

use crate::refusal::REASON;
use anyhow::anyhow;
use godot::prelude::*;
use knack_play::options::Options;
use knack_play::training_nodes::KnackClip;

#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct KnackLibrary {
    #[var]
    person: GString,
}

#[godot_api]
impl KnackLibrary {
    #[func]
    fn open(_path: GString) -> Gd<Self> {
        Gd::from_object(Self { person: GString::new() })
    }

    #[func]
    fn get_folder(&self) -> GString {
        GString::new()
    }

    #[func]
    fn refresh(&self) -> bool {
        false
    }

    #[func]
    fn get_problems(&self) -> PackedStringArray {
        [GString::from(REASON)].into()
    }

    #[func]
    fn get_clip_count(&self) -> i64 {
        0
    }

    #[func]
    fn get_clips(&self, _offset: i64, _count: i64) -> Array<VarDictionary> {
        Array::new()
    }

    #[func]
    fn load_clip(&self, id: GString) -> Gd<KnackClip> {
        KnackClip::new(id.to_string(), Err(anyhow!(REASON)), Err(anyhow!(REASON)))
    }

    #[func]
    fn next_pair(&self) -> PackedStringArray {
        PackedStringArray::new()
    }

    #[func]
    fn get_requested_pairs(&self) -> Array<PackedStringArray> {
        Array::new()
    }

    #[func]
    fn add_label(
        &self,
        _a: GString,
        _b: GString,
        _choice: GString,
        #[opt(default = Options::none())] _details: Options,
    ) -> VarDictionary {
        vdict! { "error" => REASON }
    }

    #[func]
    fn can_undo(&self) -> bool {
        false
    }

    #[func]
    fn undo(&self) -> VarDictionary {
        VarDictionary::new()
    }

    #[func]
    fn get_labels(&self) -> Array<VarDictionary> {
        Array::new()
    }

    #[func]
    fn get_question(&self) -> GString {
        GString::new()
    }

    #[func]
    fn get_statistics(&self) -> VarDictionary {
        vdict! {
            "labels" => 0, "own_labels" => 0, "script_labels" => 0, "model_labels" => 0,
            "pairs_per_hour" => 0.0, "people" => 0, "shared_pairs" => 0, "agreement" => 0.0,
            "judge_pairs" => 0, "judge_agreement" => 0.0, "requested" => 0,
        }
    }

    #[func]
    fn strike_guess(&self, _token: GString) -> GString {
        REASON.into()
    }

    #[func]
    fn restore_guess(&self, _words: GString) -> GString {
        REASON.into()
    }

    #[func]
    fn get_struck_guesses(&self, _behavior: GString) -> PackedStringArray {
        PackedStringArray::new()
    }

    #[func]
    fn import_labels(&self, _path: GString) -> VarDictionary {
        vdict! { "error" => REASON }
    }

    #[func]
    fn export_labels(&self, _path: GString) -> GString {
        REASON.into()
    }
}

#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KnackReplay {
    #[export]
    trail_visible: bool,
    #[export]
    follow_agent: bool,
}

#[godot_api]
impl KnackReplay {
    #[func]
    fn load_clip(&self, _clip: Option<Gd<KnackClip>>) -> GString {
        REASON.into()
    }

    #[func]
    fn load_footage(&self, _stage: PackedByteArray, _tracks: PackedByteArray) -> GString {
        REASON.into()
    }

    #[func]
    fn seek(&self, _seconds: f64) {}

    #[func]
    fn clear(&self) {}

    #[func]
    fn get_duration(&self) -> f64 {
        0.0
    }

    #[func]
    fn is_3d(&self) -> bool {
        false
    }

    #[func]
    fn get_stage(&self) -> Option<Gd<Node>> {
        None
    }

    #[func]
    fn has_scene_camera(&self) -> bool {
        false
    }

    #[func]
    fn set_view(&self, _orbit: Vector2, _zoom: f32) {}
}
