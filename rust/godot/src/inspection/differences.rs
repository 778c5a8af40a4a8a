//! What a game can ask of the engine, and get another answer to when it runs fast with no window.

use godot::prelude::*;
use knack_play::attached::Link;
use std::cell::RefCell;
use std::collections::HashSet;

const WALL_CLOCK: &str = "goes by the wall clock, and the game runs much faster here than in play. If that affects play, use a Timer, or add up delta";
const NO_DRAWING: &str =
    "needs a window, and there is none here. If that affects play, do without it";
const CALLS: [(&str, &str); 11] = [
    ("get_ticks_msec", WALL_CLOCK),
    ("get_ticks_usec", WALL_CLOCK),
    ("get_unix_time_from_system", WALL_CLOCK),
    ("get_time_dict_from_system", WALL_CLOCK),
    ("get_playback_position", WALL_CLOCK),
    (
        "is_on_screen()",
        "is always false with no window. If that affects play, follow the signals screen_entered and screen_exited",
    ),
    ("get_frames_drawn", NO_DRAWING),
    ("frame_post_draw", NO_DRAWING),
    ("frame_pre_draw", NO_DRAWING),
    ("window_get_size", NO_DRAWING),
    ("screen_get_size", NO_DRAWING),
];

pub fn in_script(name: &str, code: &str) -> Vec<String> {
    // A script's own function may have the name of one of the engine's.
    let is_called = |call: &str| code.contains(call) && !code.contains(&format!("func {call}"));
    let found = CALLS.iter().filter(|(call, _)| is_called(call));
    found.map(|(call, trouble)| format!("{name} uses {call}, which {trouble}")).collect()
}

#[derive(Default)]
pub struct Sounds(RefCell<HashSet<InstanceId>>);

impl Sounds {
    pub fn note(&self, node: &Gd<Node>) {
        if node.get_class().begins_with("AudioStreamPlayer") {
            self.0.borrow_mut().insert(node.instance_id());
        }
    }

    /// A warning for each script that has begun to wait for a sound's end.
    pub fn newly_awaited(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let is_unheard = |id: &InstanceId| {
            let Some(sound) = Link(Some(*id)).in_tree() else { return false };
            if !sound.has_connections("finished") {
                return true;
            }
            let scene = sound.get_owner().map(|owner| owner.get_scene_file_path().to_string());
            let place = scene.map_or(String::new(), |scene| format!(" in {scene}"));
            warnings.push(format!(
                "a script waits for the end of the sound \"{}\"{place}, which {WALL_CLOCK}",
                sound.get_name().to_string().trim_end_matches(char::is_numeric)
            ));
            false
        };
        self.0.borrow_mut().retain(is_unheard);
        warnings
    }
}
