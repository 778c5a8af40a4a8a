//! Files past a stated limit are refused before they are read, or as soon as that shows.

use knack_tests::{Launch, Sandbox};
use std::fs::File;
use std::process::Command;

/// Reading one of these files whole, or building what it describes, would pass a cap and be killed.
fn capped(sandbox: &Sandbox, arguments: &str) -> Command {
    let godot = sandbox.knack("takeover:older", arguments);
    let mut capped = sandbox.command("prlimit");
    capped.args(["--data=1000000000", "--cpu=20"]).arg(godot.get_program()).args(godot.get_args());
    capped.env("VARIANT", "older");
    capped
}

#[test]
fn a_huge_file_is_refused_unread() {
    let sandbox = Sandbox::default();
    capped(&sandbox, "train --run r --steps 64").succeed();
    for (file, command) in [
        ("huge.knack", "eval --policy huge.knack"),
        ("huge.toml", "train --config huge.toml"),
        ("huge.reward", "train --reward-model huge.reward"),
        ("huge.onnx", "import --onnx huge.onnx --output new.knack"),
        ("huge.json", "import --demonstrations huge.json --library clips"),
        ("r/shared_policy.checkpoint", "train --run r --resume --steps 128"),
    ] {
        File::create(sandbox.path(file)).unwrap().set_len(20 << 30).unwrap();
        capped(&sandbox, command).fail_with(&[file, "limit"]);
    }
}

#[test]
fn deep_nesting_and_countless_values_are_refused() {
    let sandbox = Sandbox::default();
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    sandbox.write("deep.toml", format!("gamma = {deep}"));
    sandbox.write("deep.json", &deep);
    sandbox.write("many.json", format!("[{}[]]", "[],".repeat(9_000_000)));
    for (command, words) in [
        ("train --config deep.toml", ["deep.toml", "recursion"]),
        ("import --demonstrations deep.json --library clips", ["deep.json", "recursion"]),
        ("import --demonstrations many.json --library clips", ["many.json", "limit"]),
        ("train --set hidden_size=1e9", ["hidden_size", "from"]),
    ] {
        capped(&sandbox, command).fail_with(&words);
    }
}
