"""Prints THIRD_PARTY.md: the crates that are linked into the extension, by licence."""

import subprocess

INTRODUCTION = """# Third-party notices

Knack is under the MIT licence (see LICENSE), its examples and their art included. The built
library also contains the Rust standard library (MIT OR Apache-2.0) and the crates below,
unchanged. Each one's source, copyright notice and licence text are in its published crate of that
name and version.

The `godot` crates (https://github.com/godot-rust/gdext) and `colored`
(https://github.com/mackwic/colored) are under the Mozilla Public License 2.0
(https://mozilla.org/MPL/2.0/). It covers their own files alone, not your game.

The `cartpole` and `pendulum` examples use the equations and constants of Gymnasium's CartPole-v1
and Pendulum-v1 (Farama Foundation, MIT).

| Licence | Crates |
|---|---|"""


def linked_crates() -> dict[str, set[str]]:
    command = "cargo tree --locked -p knack-godot -e normal,no-proc-macro --prefix none"
    targets = ["x86_64-unknown-linux-gnu", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
    arguments = [*command.split(), "-f", "{p}|{l}|", *(f"--target={name}" for name in targets)]
    crates: dict[str, set[str]] = {}
    for line in subprocess.check_output(arguments, text=True).splitlines():
        if line and not line.startswith("knack-"):
            crate, licence, _ = line.split("|")
            crates.setdefault(licence, set()).add(crate)
    return crates


def main() -> None:
    print(INTRODUCTION)
    for licence, crates in sorted(linked_crates().items()):
        print(f"| {licence} | {', '.join(sorted(crates))} |")


if __name__ == "__main__":
    main()
