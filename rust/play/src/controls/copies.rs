//! Gives each copy of an arena inputs of its own, although the engine has only one `Input`.
//!
//! Nodes run in the order of the tree. So a hidden node before a copy's scene puts that copy's
//! presses into `Input`, and one after it puts back what was there. The engine's "just pressed"
//! cannot be switched like that, so the tiler makes no copies of a game that asks for it.

use super::devices;
use crate::attached::{Link, ancestors};
use anyhow::{Result, ensure};
use godot::classes::node::{InternalMode, ProcessMode};
use godot::classes::{Input, InputEvent, Viewport};
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::BTreeMap;

thread_local! {
    /// By the viewport of each copy, and then by InputMap action.
    static COPIES: RefCell<BTreeMap<InstanceId, BTreeMap<String, Control>>> = RefCell::default();
    /// What `Input` had for the actions that are now a copy's.
    static REPLACED: RefCell<Vec<(StringName, f32)>> = RefCell::default();
}

#[derive(Default)]
struct Control {
    action: StringName,
    node: Option<InstanceId>,
    is_analog: bool,
    wanted: f32,
    /// What the copy's scripts see.
    delivered: f32,
    /// The event that pressed it, while it is down.
    down: Option<Gd<InputEvent>>,
}

pub fn taken(action: &StringName) -> String {
    format!(
        "another agent presses \"{action}\" too, and an arena has only one set of inputs. Keep one such agent in the scene, and let a KnackArenaTiler make the copies; or set member to a property or a method"
    )
}

/// `actions` are all that any agent presses, so that no copy sees another's.
pub fn give_own_input<'a>(mut copy: Gd<Node>, actions: impl Iterator<Item = &'a String>) {
    let id = copy.instance_id();
    let is_new = COPIES.with_borrow_mut(|copies| {
        copies.retain(|copy, _| copy.lookup_validity());
        let is_new = !copies.contains_key(&id);
        let controls = copies.entry(id).or_default();
        for name in actions {
            controls.entry(name.clone()).or_default().action = name.into();
        }
        is_new
    });
    if is_new {
        let (before, after) = (KnackCopyStart::new_alloc(), KnackCopyEnd::new_alloc());
        for (mut node, place) in
            [(before.upcast::<Node>(), InternalMode::FRONT), (after.upcast(), InternalMode::BACK)]
        {
            node.set_process_mode(ProcessMode::ALWAYS);
            copy.add_child_ex(&node).internal(place).done();
        }
    }
}

/// The copy that `node` is in, if that has inputs of its own.
pub fn holding(node: InstanceId) -> Option<InstanceId> {
    COPIES.with_borrow(|copies| {
        let node = Link(Some(node).filter(|_| !copies.is_empty())).node()?;
        ancestors(&node).map(|above| above.instance_id()).find(|id| copies.contains_key(id))
    })
}

pub fn press<'a>(
    copy: InstanceId,
    (node, is_analog): (InstanceId, bool),
    strengths: impl Iterator<Item = (&'a StringName, f32)>,
) -> Result<()> {
    COPIES.with_borrow_mut(|copies| {
        for (action, strength) in strengths {
            let control = copies.entry(copy).or_default().entry(action.to_string()).or_default();
            ensure!(*control.node.get_or_insert(node) == node, taken(action));
            (control.action, control.is_analog) = (action.clone(), is_analog);
            control.wanted = strength.max(0.0);
        }
        Ok(())
    })
}

/// Says whether `node` had pressed anything.
pub fn release(node: InstanceId) -> bool {
    COPIES.with_borrow_mut(|copies| {
        let own =
            copies.values_mut().flat_map(BTreeMap::values_mut).filter(|it| it.node == Some(node));
        own.map(|control| (control.node, control.wanted) = (None, 0.0)).count() > 0
    })
}

/// Makes the wanted presses the ones that count. Each copy's scripts hear its events.
pub fn deliver() {
    let events: Vec<_> = COPIES.with_borrow_mut(|copies| {
        copies.iter_mut().map(|(id, it)| (*id, take_events(it))).collect()
    });
    for (copy, events) in events.into_iter().filter(|(_, events)| !events.is_empty()) {
        let Ok(mut viewport) = Gd::<Viewport>::try_from_instance_id(copy) else { continue };
        enter(copy);
        events.iter().for_each(|event| viewport.push_input(event));
        leave();
    }
}

fn take_events(controls: &mut BTreeMap<String, Control>) -> Vec<Gd<InputEvent>> {
    if controls.values().all(|control| control.delivered == control.wanted) {
        return Vec::new();
    }
    let names: Vec<_> = controls.keys().cloned().collect();
    let (mut releases, mut presses) = (Vec::new(), Vec::new());
    for (name, control) in controls {
        control.delivered = control.wanted;
        if control.wanted == 0.0 {
            releases.extend(control.down.take().map(|press| devices::with_pressed(&press, false)));
        } else if control.down.is_none() {
            let button = devices::button_for(name, &names, control.is_analog);
            control.down = button.or_else(|| Some(devices::plain_event(name, control.wanted)));
            presses.extend(control.down.clone());
        }
    }
    [releases, presses].concat()
}

fn set_strength(action: &StringName, strength: f32) {
    match strength > 0.0 {
        true => Input::singleton().action_press_ex(action).strength(strength).done(),
        false => Input::singleton().action_release(action),
    }
}

fn enter(copy: InstanceId) {
    COPIES.with_borrow(|copies| {
        for Control { action, delivered, .. } in
            copies.get(&copy).into_iter().flat_map(BTreeMap::values)
        {
            let present = Input::singleton().get_action_strength(action);
            if present != *delivered {
                REPLACED.with_borrow_mut(|replaced| replaced.push((action.clone(), present)));
                set_strength(action, *delivered);
            }
        }
    });
}

fn leave() {
    REPLACED.take().iter().rev().for_each(|(action, strength)| set_strength(action, *strength));
}

pub fn shut_down() {
    COPIES.take();
    REPLACED.take();
}

#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackCopyStart {}

#[godot_api]
impl INode for KnackCopyStart {
    #[func(gd_self)]
    fn physics_process(this: Gd<Self>, _delta: f64) {
        this.upcast::<Node>().get_parent().inspect(|copy| enter(copy.instance_id()));
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, _delta: f64) {
        this.upcast::<Node>().get_parent().inspect(|copy| enter(copy.instance_id()));
    }
}

#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackCopyEnd {}

#[godot_api]
impl INode for KnackCopyEnd {
    #[func(gd_self)]
    fn physics_process(_this: Gd<Self>, _delta: f64) {
        leave();
    }

    #[func(gd_self)]
    fn process(_this: Gd<Self>, _delta: f64) {
        leave();
    }
}
