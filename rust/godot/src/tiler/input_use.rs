//! Finds out whether a game whose agents press inputs can run in several copies of one process.

use godot::prelude::*;
use knack_play::attached::ancestors;
use knack_play::autoloads;
use knack_play::scripts::{ScriptText, Scripts};
use std::collections::BTreeSet;

/// The engine keeps their answers where they cannot be switched from one copy to the next.
const UNSWITCHABLE: [&str; 8] = [
    "is_action_just_pressed",
    "is_action_just_released",
    "is_key_pressed",
    "is_physical_key_pressed",
    "is_key_label_pressed",
    "is_mouse_button_pressed",
    "is_joy_button_pressed",
    "is_anything_pressed",
];
/// Code that runs at these times is outside its copy's turn.
const OUT_OF_TURN: [&str; 3] = ["_integrate_forces", "physics_frame", "process_frame"];

#[derive(Default)]
pub struct InputUse {
    scripts: Scripts,
    /// The InputMap actions that agents press.
    pub pressed: BTreeSet<String>,
    /// In words, each with the action that it is about, if that is known.
    obstacles: Vec<(String, Option<String>)>,
}

impl InputUse {
    pub fn note(&mut self, node: &Gd<Node>) {
        if node.is_class("KnackAction") && node.get("member").to::<GString>().is_empty() {
            let actions = node.get("input_actions").to::<PackedStringArray>();
            self.pressed.extend(actions.as_slice().iter().map(GString::to_string));
        }
        for script in self.scripts.read_new(node) {
            self.read(&script, node);
        }
    }

    fn read(&mut self, ScriptText { name, source, code }: &ScriptText, node: &Gd<Node>) {
        let mut add = |why: String, action| self.obstacles.push((format!("{name} {why}"), action));
        // An inner class has no text either, but its file has been read.
        if (source.is_empty() && name.starts_with("res://")) || name.ends_with(".cs") {
            return add("cannot be checked for how it reads Input".into(), None);
        }
        let calls = UNSWITCHABLE.into_iter().filter(|call| code.contains(call));
        for (call, action) in
            calls.flat_map(|call| first_arguments(source, call).map(move |it| (call, it)))
        {
            add(format!("uses Input.{call}()"), action);
        }
        let out_of_turn = OUT_OF_TURN.into_iter().find(|word| code.contains(word));
        let has_priority =
            node.get_process_priority() != 0 || node.get_physics_process_priority() != 0;
        let place = match out_of_turn {
            _ if is_in_autoload(node) => "in an autoload".to_owned(),
            Some(word) => format!("and uses {word}"),
            None if has_priority => "with a process priority".to_owned(),
            None => return,
        };
        let reads = ["is_action_pressed", "get_action_", "get_axis", "get_vector"];
        for call in reads.into_iter().filter(|call| code.contains(call)) {
            first_arguments(source, call)
                .for_each(|action| add(format!("reads input {place}"), action));
        }
    }

    /// Why the copies cannot each have their own inputs.
    pub fn obstacle(&self) -> Option<&str> {
        let matters = |action: &Option<String>| match action {
            Some(action) => self.pressed.contains(action),
            None => !self.pressed.is_empty(),
        };
        self.obstacles.iter().find(|(_, action)| matters(action)).map(|(why, _)| why.as_str())
    }
}

/// For each call, its first argument if that is one plain string.
fn first_arguments(source: &str, call: &str) -> impl Iterator<Item = Option<String>> {
    source.split(call).skip(1).map(|rest| {
        let quoted = rest
            .split_once('(')?
            .1
            .trim_start()
            .trim_start_matches('&')
            .strip_prefix(['"', '\''])?;
        let (action, rest) = quoted.split_once(['"', '\''])?;
        rest.trim_start().starts_with([')', ',']).then(|| action.to_owned())
    })
}

fn is_in_autoload(node: &Gd<Node>) -> bool {
    let line = [node.clone()].into_iter().chain(ancestors(node));
    let top = line.take_while(|it| it.get_parent().is_some()).last();
    top.is_some_and(|top| autoloads::exists(&top.get_name().to_string()))
}
