"""Prints THIRD_PARTY.md: the crates that are linked into the extension, by licence.

With --texts it prints their licence files instead, for the release zip.
"""

import json
import subprocess
import sys
from pathlib import Path

TARGETS = [
    "x86_64-unknown-linux-gnu",
    "x86_64-pc-windows-gnu",
    "aarch64-apple-darwin",
    "aarch64-apple-ios",
    "aarch64-linux-android",
]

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
    arguments = [*command.split(), "-f", "{p}|{l}|", *(f"--target={name}" for name in TARGETS)]
    crates: dict[str, set[str]] = {}
    for line in subprocess.check_output(arguments, text=True).splitlines():
        if line and not line.startswith("knack-"):
            crate, licence, _ = line.split("|")
            crates.setdefault(licence, set()).add(crate)
    return crates


def licence_texts() -> dict[str, list[str]]:
    """The crates that come with each text."""
    linked = set().union(*linked_crates().values())
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    metadata = subprocess.check_output(command + [f"--filter-platform={name}" for name in TARGETS])
    texts: dict[str, list[str]] = {}
    for package in json.loads(metadata)["packages"]:
        crate = f"{package['name']} v{package['version']}"
        for file in sorted(Path(package["manifest_path"]).parent.iterdir()):
            is_licence = file.name.upper().startswith(("LICEN", "COPY", "NOTICE"))
            if crate in linked and is_licence and file.is_file():
                texts.setdefault(file.read_text(errors="replace").strip(), []).append(crate)
    return texts


def main() -> None:
    if sys.argv[1:] == ["--texts"]:
        for text, owners in licence_texts().items():
            print(f"==== {', '.join(owners)}\n\n{text}\n")
        return
    print(INTRODUCTION)
    for licence, crates in sorted(linked_crates().items()):
        print(f"| {licence} | {', '.join(sorted(crates))} |")


if __name__ == "__main__":
    main()
