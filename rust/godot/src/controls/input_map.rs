//! Reads and presses the InputMap actions that stand for one of an agent's actions.
//!
//! A continuous value has two, for its negative and its positive side. A discrete action has one for
//! each choice but the first, which is to press nothing.

use anyhow::{Result, ensure};
use godot::classes::Input;
use godot::prelude::*;
use knack_core::space::ActionKind;
use std::cell::RefCell;
use std::collections::HashMap;

thread_local! {
    /// The node that presses each InputMap action.
    static PRESSERS: RefCell<HashMap<String, InstanceId>> = RefCell::default();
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
    match kind {
        ActionKind::Continuous(size) => {
            let axis =
                |at| names.get(2 * at..2 * at + 2).map_or(0.0, |it| input.get_axis(&it[0], &it[1]));
            (0..size).map(axis).collect::<PackedFloat32Array>().to_variant()
        }
        ActionKind::Discrete(_) => {
            let pressed = names.iter().position(|name| input.is_action_pressed(name));
            pressed.map_or(0, |index| index as i64 + 1).to_variant()
        }
    }
}

pub fn press(
    presser: InstanceId,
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
    let mut input = Input::singleton();
    for (name, strength) in names.iter().zip(strengths) {
        let holder = PRESSERS.with_borrow_mut(|it| *it.entry(name.to_string()).or_insert(presser));
        ensure!(
            holder == presser,
            "another agent presses \"{name}\" too, and the whole game shares one InputMap. Train one agent alone, with no KnackArenaTiler, or set member to a property or a method"
        );
        match strength > 0.0 {
            true => input.action_press_ex(name).strength(strength).done(),
            false => input.action_release(name),
        }
    }
    Ok(())
}

/// Lets go of all that `presser` has pressed, and of nothing that a person has.
pub fn release(presser: InstanceId) {
    PRESSERS.with_borrow_mut(|pressers| {
        for (name, _) in pressers.extract_if(|_, holder| *holder == presser) {
            Input::singleton().action_release(name.as_str());
        }
    });
}
