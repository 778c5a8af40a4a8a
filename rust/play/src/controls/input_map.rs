//! Reads and presses the InputMap actions that stand for one of an agent's actions.
//!
//! A continuous value has two, for its negative and its positive side. A discrete action has one for
//! each choice but the first, which is to press nothing.
//!
//! Presses wait for [`deliver`] at the end of the tick. Made in the middle of one, a press would be
//! down a tick before it is "just pressed", which a person's never is.

use super::{copies, devices};
use anyhow::{Result, ensure};
use godot::classes::{Input, InputEvent};
use godot::prelude::*;
use knack_infer::space::ActionKind;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

thread_local! {
    /// By InputMap action.
    static CONTROLS: RefCell<BTreeMap<String, Control>> = RefCell::default();
    static HAS_CHANGES: Cell<bool> = const { Cell::new(false) };
}

/// On whose behalf a node presses.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Presser {
    #[default]
    Policy,
    /// One of version 1, which learned with presses that come at once and use no key.
    OldPolicy,
    /// `_manual_action`, which may only be repeating what a person holds.
    Script,
}

#[derive(Clone, Default)]
struct Control {
    node: Option<InstanceId>,
    presser: Presser,
    is_analog: bool,
    /// What is wanted.
    strength: f32,
    /// The event that pressed it, while it is down.
    down: Option<Gd<InputEvent>>,
}

pub fn count_for(kind: ActionKind) -> usize {
    match kind {
        ActionKind::Continuous(size) => 2 * size,
        ActionKind::Discrete(choices) => choices - 1,
    }
}

/// What a person is pressing, in the form that `_act()` takes.
pub fn read(kind: ActionKind, names: &[StringName]) -> Variant {
    let input = Input::singleton();
    // A tap may be over before the tick that first hears of it.
    let strength = |name: &StringName| match input.is_action_pressed(name) {
        true => input.get_action_strength(name),
        false => f32::from(input.is_action_just_pressed(name)),
    };
    match kind {
        ActionKind::Continuous(size) => {
            let sides = |at| names.get(2 * at..2 * at + 2);
            let axis = |at| sides(at).map_or(0.0, |it| strength(&it[1]) - strength(&it[0]));
            (0..size).map(axis).collect::<PackedFloat32Array>().to_variant()
        }
        ActionKind::Discrete(_) => {
            let newest = names.iter().position(|name| input.is_action_just_pressed(name));
            let pressed =
                newest.or_else(|| names.iter().position(|it| input.is_action_pressed(it)));
            pressed.map_or(0, |index| index as i64 + 1).to_variant()
        }
    }
}

pub fn press(
    (node, presser): (InstanceId, Presser),
    kind: ActionKind,
    names: &[StringName],
    action: &Variant,
) -> Result<()> {
    let strengths: Vec<f32> = match kind {
        ActionKind::Continuous(_) => {
            action.to::<PackedFloat32Array>().as_slice().iter().flat_map(|&x| [-x, x]).collect()
        }
        ActionKind::Discrete(choices) => {
            (1..choices as i64).map(|choice| f32::from(action.to::<i64>() == choice)).collect()
        }
    };
    HAS_CHANGES.set(true);
    let is_analog = matches!(kind, ActionKind::Continuous(_));
    if let Some(copy) = copies::holding(node) {
        return copies::press(copy, (node, is_analog), names.iter().zip(strengths));
    }
    CONTROLS.with_borrow_mut(|controls| {
        for (name, strength) in names.iter().zip(strengths) {
            let control = controls.entry(name.to_string()).or_default();
            ensure!(*control.node.get_or_insert(node) == node, copies::taken(name));
            let is_a_persons = presser == Presser::Script
                && control.down.is_none()
                && Input::singleton().is_action_pressed(name);
            control.strength = if is_a_persons { 0.0 } else { strength.max(0.0) };
            control.is_analog = is_analog;
            control.presser = presser;
        }
        Ok(())
    })?;
    if presser == Presser::OldPolicy {
        deliver();
    }
    Ok(())
}

/// Lets go of all that `node` has pressed, and of nothing that a person has. It calls no script, so
/// the events follow with [`deliver`].
pub fn release(node: InstanceId) {
    HAS_CHANGES.set(copies::release(node) || HAS_CHANGES.get());
    CONTROLS.with_borrow_mut(|controls| {
        for (name, control) in controls.iter_mut().filter(|(_, it)| it.node == Some(node)) {
            (control.node, control.strength) = (None, 0.0);
            if control.down.is_some() {
                Input::singleton().action_release(name);
                HAS_CHANGES.set(true);
            }
        }
    });
}

/// Makes the engine's input what the agents want it to be. Scripts hear the events.
pub fn deliver() {
    if !HAS_CHANGES.take() {
        return;
    }
    copies::deliver();
    let names: Vec<_> = CONTROLS.with_borrow(|controls| controls.keys().cloned().collect());
    for name in &names {
        let press = change(name, |control| control.down.take_if(|_| control.strength == 0.0));
        press.flatten().iter().for_each(devices::send_release);
    }
    for name in &names {
        if let Some(control) = change(name, |it| it.clone()).filter(|it| it.strength > 0.0) {
            hold(name, control, &names);
        }
    }
}

fn change<T>(name: &str, change: impl FnOnce(&mut Control) -> T) -> Option<T> {
    CONTROLS.with_borrow_mut(|controls| controls.get_mut(name).map(change))
}

fn hold(name: &str, control: Control, others: &[String]) {
    let Control { presser, is_analog, strength, down, .. } = control;
    // The engine releases everything when the window loses the focus.
    if down.is_some() && Input::singleton().is_action_pressed(name) {
        if is_analog {
            Input::singleton().action_press_ex(name).strength(strength).done();
        }
        return;
    }
    let button = || devices::button_for(name, others, is_analog);
    let event = down.or_else(|| (presser != Presser::OldPolicy).then(button).flatten());
    let event = event.unwrap_or_else(|| devices::plain_event(name, strength));
    change(name, |control| control.down = Some(event.clone()));
    if is_analog { devices::send_partly(&event, name, strength) } else { devices::send(&event) }
}

pub fn shut_down() {
    CONTROLS.take();
}
