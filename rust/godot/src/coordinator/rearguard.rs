//! The hidden node that comes after every script, in a tick and in a frame.

use super::inspection::take_in_newcomers;
use crate::attached::Link;
use crate::{command, controls, headless};
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use std::cell::RefCell;

thread_local! {
    static SKIPPING: RefCell<Vec<Link>> = const { RefCell::new(Vec::new()) };
}

/// Leaves out these nodes' `_physics_process` for the rest of the tick.
pub fn skip_this_tick(nodes: Vec<Gd<Node>>) {
    for mut node in nodes {
        node.set_physics_process(false);
        SKIPPING.with_borrow_mut(|skipping| skipping.push(Link::to(Some(node))));
    }
}

#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackRearguard {}

#[godot_api]
impl INode for KnackRearguard {
    #[func(gd_self)]
    fn physics_process(_this: Gd<Self>, _delta: f64) {
        SKIPPING
            .take()
            .into_iter()
            .filter_map(Link::node)
            .for_each(|mut it| it.set_physics_process(true));
        if !command::has_concluded() {
            controls::deliver_presses();
        }
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, _delta: f64) {
        take_in_newcomers();
        let mut tree = headless::has_notifiers().then(crate::scene_tree).flatten();
        // Deferred from a timer, it comes after the frame's tweens, where drawing does.
        if let Some(mut timer) = tree.as_mut().and_then(|tree| tree.create_timer(0.0)) {
            timer.connect_flags("timeout", &this.callable("end_frame"), ConnectFlags::DEFERRED);
        }
    }
}

#[godot_api]
impl KnackRearguard {
    #[func(gd_self)]
    fn end_frame(_this: Gd<Self>) {
        take_in_newcomers();
        headless::tell_notifiers();
    }
}

pub fn new() -> Gd<Node> {
    let mut rearguard = KnackRearguard::new_alloc().upcast::<Node>();
    rearguard.set_physics_process_priority(i32::MAX);
    rearguard.set_process_priority(i32::MAX);
    rearguard
}
