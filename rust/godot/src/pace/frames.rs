//! Whether anything in a scene goes by frames, and so would behave differently with fewer of them.

use crate::attached::ancestors;
use crate::takeover;
use godot::classes::animation_mixer::AnimationCallbackModeProcess;
use godot::classes::timer::TimerProcessCallback;
use godot::classes::{AnimationMixer, Script, Timer};
use godot::prelude::*;
use std::collections::HashSet;

const FRAME_BOUND_CODE: [&str; 7] = [
    "create_timer",
    "create_tween",
    "process_frame",
    "get_process_delta_time",
    "Timer.new",
    "time_scale",
    "physics_ticks_per_second",
];
const FRAME_BOUND_SIGNALS: [&str; 3] = ["animation_finished", "animation_looped", "frame_changed"];

/// The first such thing, in words.
pub fn find_dependence() -> Option<String> {
    let mut waiting = vec![crate::scene_tree()?.get_root()?.upcast::<Node>()];
    let mut read = HashSet::new();
    while let Some(node) = waiting.pop() {
        if !takeover::is_sync(&node)
            && let Some(cause) =
                of_node(&node).map(String::from).or_else(|| of_script(&node, &mut read))
        {
            return Some(format!("{} {cause}", node.get_path()));
        }
        waiting.extend(node.get_children().iter_shared());
    }
    None
}

fn of_node(node: &Gd<Node>) -> Option<&'static str> {
    let is_heard = |signal: &&str| node.has_signal(*signal) && node.has_connections(*signal);
    if let Ok(timer) = node.clone().try_cast::<Timer>() {
        (timer.get_timer_process_callback() == TimerProcessCallback::IDLE)
            .then_some("counts frames")
    } else if node.is_processing() && !only_shows(node) {
        Some("has _process()")
    } else if FRAME_BOUND_SIGNALS.iter().any(is_heard) {
        Some("tells a script of its animation")
    } else {
        node.clone().try_cast().ok().filter(moves_more_than_looks).map(|_| "animates by frames")
    }
}

fn only_shows(node: &Gd<Node>) -> bool {
    let is_hud = node.is_class("Control") && ancestors(node).any(|it| it.is_class("CanvasLayer"));
    is_hud || node.is_class("Camera2D") || node.is_class("Camera3D")
}

/// Whether a track reaches a script or anything that collides.
fn moves_more_than_looks(mixer: &Gd<AnimationMixer>) -> bool {
    if mixer.get_callback_mode_process() != AnimationCallbackModeProcess::IDLE {
        return false;
    }
    let Some(root) = mixer.get_node_or_null(&mixer.get_root_node()) else { return false };
    let names = mixer.get_animation_list().to_vec();
    let animations = names.iter().filter_map(|name| mixer.get_animation(&StringName::from(name)));
    let paths =
        animations.flat_map(|it| (0..it.get_track_count()).map(move |at| it.track_get_path(at)));
    let targets: HashSet<_> = paths.filter_map(|path| root.get_node_or_null(&path)).collect();
    targets.iter().any(matters)
}

fn matters(node: &Gd<Node>) -> bool {
    let collides = ["CollisionObject", "CollisionShape", "CollisionPolygon", "RayCast"];
    let is_a =
        |class: &str| ["2D", "3D"].iter().any(|kind| node.is_class(&format!("{class}{kind}")));
    node.get_script().is_some()
        || collides.into_iter().any(is_a)
        || node.get_children().iter_shared().any(|child| matters(&child))
}

fn of_script(node: &Gd<Node>, read: &mut HashSet<InstanceId>) -> Option<String> {
    let scripts = std::iter::successors(node.get_script(), |it: &Gd<Script>| it.get_base_script());
    scripts.filter(|script| !only_shows(node) && read.insert(script.instance_id())).find_map(
        |script| {
            if !script.has_source_code() {
                return Some("has a script that cannot be read".into());
            }
            let source = script.get_source_code().to_string();
            let word = FRAME_BOUND_CODE.iter().find(|word| source.contains(**word))?;
            Some(format!("uses {word}"))
        },
    )
}
