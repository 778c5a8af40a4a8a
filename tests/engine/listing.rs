//! Nothing that a program may use vanishes or changes unnoticed.

use knack_tests::{Launch, Sandbox, root};
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

pub fn classes(godot: &mut Command) -> Vec<String> {
    godot.arg("--script").arg(root().join("tests/engine/scripts/list_api.gd"));
    godot.current_dir(root()).succeed().lines_after("api: ").into_iter().map(String::from).collect()
}

/// The first word of each line that is indented as a command or an option is.
fn listed(help: &str, heading: &str) -> Vec<String> {
    let section = help.split_once(heading).unwrap_or_else(|| panic!("no {heading} in {help}")).1;
    let entries =
        section.lines().skip(1).take_while(|line| line.is_empty() || line.starts_with(' '));
    let entries = entries.filter(|line| !line.starts_with("        "));
    entries
        .filter_map(|line| Some(line.split([' ', ',']).find(|word| word.len() > 2)?.into()))
        .collect()
}

fn commands() -> Vec<String> {
    let sandbox = Sandbox::default();
    let help = |arguments: &str| sandbox.knack("aim", arguments).succeed().output;
    let mut lines = Vec::new();
    for command in listed(&help("--help"), "Commands:").into_iter().filter(|name| name != "help") {
        let flags = listed(&help(&format!("{command} --help")), "Options:");
        lines.extend(flags.iter().map(|flag| format!("--knack {command} {flag}")));
    }
    let script = listed(&fs::read_to_string(root().join("scripts/knack")).unwrap(), "Usage:");
    lines.extend(script.iter().map(|command| format!("scripts/knack {command}")));
    lines
}

#[test]
fn the_classes_and_the_command_line_are_those_of_the_stored_listing() {
    let stored = fs::read_to_string(root().join("tests/fixtures/public_api.txt")).unwrap();
    let stored: BTreeSet<_> = stored.lines().map(String::from).collect();
    let present: BTreeSet<_> = classes(&mut Sandbox::default().godot("tests/project"))
        .into_iter()
        .chain(commands())
        .collect();
    let lines =
        |from: &BTreeSet<String>, other| Vec::from_iter(from.difference(other).cloned()).join("\n");
    let (gone, new) = (lines(&stored, &present), lines(&present, &stored));
    assert!(gone.is_empty(), "programs may use these, and they are gone:\n{gone}");
    assert!(new.is_empty(), "add these to tests/fixtures/public_api.txt:\n{new}");
}
