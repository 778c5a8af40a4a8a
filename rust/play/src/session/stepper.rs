//! The two hidden nodes through which the engine drives the session.

use super::Session;
use crate::engine;
use godot::classes::InputEvent;
use godot::classes::node::{InternalMode, ProcessMode};
use godot::prelude::*;

pub fn install() {
    let Some((mut tree, mut root)) = engine::scene_tree().zip(engine::root()) else { return };
    let mut last = KnackTickEnd::new_alloc().upcast::<Node>();
    last.set_physics_process_priority(i32::MAX);
    last.set_process_priority(i32::MAX);
    let mut first = KnackStepper::new_alloc().upcast::<Node>();
    first.set_name("KnackStepper");
    first.set_process_mode(ProcessMode::ALWAYS);
    first.set_physics_process_priority(i32::MIN);
    first.add_child_ex(&last).internal(InternalMode::BACK).done();
    tree.connect("node_added", &first.callable("note_added"));
    root.add_child_ex(&first).internal(InternalMode::BACK).done();
}

/// Comes before every script in a physics tick.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackStepper {}

#[godot_api]
impl INode for KnackStepper {
    #[func(gd_self)]
    fn physics_process(_this: Gd<Self>, _delta: f64) {
        Session::current().inspect(|session| session.before_scripts());
    }

    #[func(gd_self)]
    fn input(_this: Gd<Self>, event: Gd<InputEvent>) {
        if event.is_action_type() && !event.is_echo() {
            Session::current().inspect(|session| session.has_input_event.set(true));
        }
    }

    // As the root's last child it leaves first, while the scene is still whole.
    #[func(gd_self)]
    fn exit_tree(_this: Gd<Self>) {
        Session::current().inspect(|session| session.shut_down());
    }
}

#[godot_api]
impl KnackStepper {
    #[func(gd_self)]
    fn note_added(_this: Gd<Self>, node: Gd<Node>) {
        Session::current().filter(|it| !it.is_shut_down()).inspect(|it| it.note_added(&node));
    }
}

/// Comes after every script, in a tick and in a frame.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackTickEnd {}

#[godot_api]
impl INode for KnackTickEnd {
    #[func(gd_self)]
    fn physics_process(_this: Gd<Self>, _delta: f64) {
        Session::current().inspect(|session| session.after_scripts());
    }

    #[func(gd_self)]
    fn process(_this: Gd<Self>, _delta: f64) {
        Session::current().inspect(|session| session.call(|it| it.after_frame(session)));
    }
}
