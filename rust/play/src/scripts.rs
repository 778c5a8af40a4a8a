//! Reads the game's scripts, for what cannot be seen while they run. A game that was exported with
//! binary scripts has no text to read.

use godot::classes::{ProjectSettings, ResourceLoader, Script};
use godot::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;

/// Their scripts are not the game's own.
const ADDONS: [&str; 2] = ["res://addons/knack/", "res://addons/godot_rl_agents/"];

/// Whether the node's script, or one that it extends, has `text` in its code.
pub fn mention(node: &Gd<Object>, text: &str) -> bool {
    let mut scripts = std::iter::successors(node.get_script(), |it| it.get_base_script());
    scripts.any(|script| code_of(&script.get_source_code().to_string()).contains(text))
}

pub struct ScriptText {
    pub name: String,
    pub source: String,
    /// Without comments, and without what stands between quotes.
    pub code: String,
}

#[derive(Default)]
pub struct Scripts {
    read: RefCell<HashSet<InstanceId>>,
    speak_of_success: Cell<bool>,
}

impl Scripts {
    /// Whether a script that was read can report a success.
    pub fn speak_of_success(&self) -> bool {
        self.speak_of_success.get()
    }

    /// Each script that `node` uses, and that has not been read before.
    pub fn read_new(&self, node: &Gd<Node>) -> Vec<ScriptText> {
        let (mut waiting, mut found) = (Vec::from_iter(node.get_script()), Vec::new());
        while let Some(script) = waiting.pop() {
            if !self.read.borrow_mut().insert(script.instance_id()) {
                continue;
            }
            let (path, source) =
                (script.get_path().to_string(), script.get_source_code().to_string());
            if ADDONS.iter().any(|addon| path.starts_with(addon)) {
                continue;
            }
            let code = code_of(&source);
            waiting.extend(used_by(&script, &code));
            self.speak_of_success.set(self.speak_of_success() || can_succeed(&source, &code));
            let is_in_a_scene = path.is_empty() || path.contains("::");
            let name =
                if is_in_a_scene { format!("the script of {}", node.get_path()) } else { path };
            found.push(ScriptText { name, source, code });
        }
        found
    }
}

/// Its base, the scripts in its constants, and the named classes that it speaks of.
fn used_by(script: &Gd<Script>, code: &str) -> Vec<Gd<Script>> {
    let constants = script.get_script_constant_map().values_array();
    let words: HashSet<_> = code.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let classes = ProjectSettings::singleton().get_global_class_list();
    let named = classes.iter_shared().filter(|it| words.contains(&*it.at("class").to_string()));
    let loaded = |class: VarDictionary| {
        ResourceLoader::singleton().get_cached_ref(&class.at("path").to_string())?.try_cast().ok()
    };
    let preloaded = constants.iter_shared().filter_map(|constant| constant.try_to().ok());
    preloaded.chain(named.filter_map(loaded)).chain(script.get_base_script()).collect()
}

fn can_succeed(source: &str, code: &str) -> bool {
    let is_failure = |rest: &str| {
        let rest: String = rest.chars().filter(|it| !it.is_whitespace()).take(8).collect();
        let has_argument = rest.starts_with('(') || rest.starts_with(".bind(");
        !has_argument || rest.starts_with("()") || rest.starts_with("(false)")
    };
    source.contains("\"is_success\"") || !code.split("end_episode").skip(1).all(is_failure)
}

fn code_of(source: &str) -> String {
    let (mut code, mut characters) = (String::new(), source.chars());
    while let Some(character) = characters.next() {
        let end = match character {
            '#' => '\n',
            '"' | '\'' => character,
            _ => {
                code.push(character);
                continue;
            }
        };
        while let Some(skipped) = characters.next().filter(|&skipped| skipped != end) {
            if skipped == '\\' && end != '\n' {
                characters.next();
            }
        }
        code.push(end);
    }
    code
}
