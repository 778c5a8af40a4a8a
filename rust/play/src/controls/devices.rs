//! The events by which a keyboard, a mouse or a gamepad presses an InputMap action.

use godot::classes::{
    Input, InputEvent, InputEventAction, InputEventKey, InputEventMouseButton, InputMap, Window,
};
use godot::global::Key;
use godot::prelude::*;

fn root() -> Option<Gd<Window>> {
    crate::engine::scene_tree()?.get_root()
}

/// The action's first key or button that presses none of the agent's `others`, and does not work
/// a menu that is open.
pub fn button_for(action: &str, others: &[String], is_analog: bool) -> Option<Gd<InputEvent>> {
    let (mut map, root) = (InputMap::singleton(), root()?);
    let mut taken: Vec<StringName> =
        others.iter().filter(|other| *other != action).map(StringName::from).collect();
    if root.gui_get_focus_owner().is_some_and(|control| control.is_visible_in_tree()) {
        taken.extend(map.get_actions().iter_shared().filter(|name| name.begins_with("ui_")));
    }
    let is_usable = |event: &Gd<InputEvent>| match event.get_class().to_string().as_str() {
        "InputEventKey" => true,
        "InputEventMouseButton" => !is_analog && root.gui_get_hovered_control().is_none(),
        other => !is_analog && other == "InputEventJoypadButton",
    };
    let mapped = map.action_get_events(action);
    let mut events = mapped.iter_shared().filter(is_usable).map(|it| as_pressed(&it, &root));
    events.find(|event| !taken.iter().any(|other| event.is_action(other)))
}

/// The InputMap's event says only what must match. A device fills in the rest.
fn as_pressed(mapped: &Gd<InputEvent>, root: &Gd<Window>) -> Gd<InputEvent> {
    let mut event = with_pressed(mapped, true);
    event.set_device(mapped.get_device().max(0));
    if let Ok(mut key) = event.clone().try_cast::<InputEventKey>() {
        let codes = [key.get_keycode(), key.get_physical_keycode(), key.get_key_label()];
        let known = codes.into_iter().find(|&code| code != Key::NONE).unwrap_or(Key::NONE);
        let [code, physical, label] =
            codes.map(|code| if code == Key::NONE { known } else { code });
        key.set_keycode(code);
        key.set_physical_keycode(physical);
        key.set_key_label(label);
    } else if let Ok(mut click) = event.clone().try_cast::<InputEventMouseButton>() {
        let place = root.get_final_transform() * root.get_mouse_position();
        click.set_position(place);
        click.set_global_position(place);
    }
    event
}

pub fn with_pressed(event: &Gd<InputEvent>, is_pressed: bool) -> Gd<InputEvent> {
    let mut copy = event.duplicate_resource();
    copy.set("pressed", &is_pressed.to_variant());
    copy
}

/// For an action with no key of its own.
pub fn plain_event(action: &str, strength: f32) -> Gd<InputEvent> {
    let mut event = InputEventAction::new_gd();
    event.set_action(action);
    event.set_strength(strength);
    event.set_pressed(true);
    event.upcast()
}

pub fn send(event: &Gd<InputEvent>) {
    let mut input = Input::singleton();
    input.parse_input_event(event);
    input.flush_buffered_events();
}

pub fn send_release(press: &Gd<InputEvent>) {
    send(&with_pressed(press, false));
}

/// Like [`send`], but the action gets `strength`, which `Input.action_press` can change later. A
/// key that goes down would hold its action at 1, so it goes down unmapped and unheard.
pub fn send_partly(event: &Gd<InputEvent>, action: &str, strength: f32) {
    let (mut input, mut map) = (Input::singleton(), InputMap::singleton());
    let Some(mut root) = root() else { return };
    if event.is_class("InputEventKey") {
        input.flush_buffered_events();
        let (mapped, was_disabled) = (map.action_get_events(action), root.is_input_disabled());
        map.action_erase_events(action);
        root.set_disable_input(true);
        send(event);
        root.set_disable_input(was_disabled);
        mapped.iter_shared().for_each(|event| map.action_add_event(action, &event));
    }
    input.action_press_ex(action).strength(strength).done();
    root.push_input(event);
}
