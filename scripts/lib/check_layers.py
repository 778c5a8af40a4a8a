"""Fails if a crate uses one that it may not, or if its top-level modules form a cycle."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import tomllib

RUST = Path(__file__).resolve().parents[2] / "rust"
# Of these dependencies, each crate may have only those that are listed for it.
LAYERS = {
    "infer": set(),
    "data": {"knack-infer"},
    "taste": {"knack-infer", "knack-data"},
    "learn": {"knack-infer", "knack-data", "knack-taste", "burn"},
    "run": {"knack-infer", "knack-data", "knack-taste", "knack-learn"},
    "play": {"knack-infer", "knack-data", "godot"},
    "playing": {"knack-play", "godot"},
    "godot": {
        "knack-infer",
        "knack-data",
        "knack-taste",
        "knack-learn",
        "knack-run",
        "knack-play",
        "godot",
    },
    "bench": {"knack-infer", "knack-data", "knack-learn", "knack-run"},
}
COMMENT_OR_TEXT = re.compile(r"""'\\?.'|"(?:\\.|[^"\\])*"|//[^\n]*""", re.DOTALL)
TOKEN = re.compile(r"\w+|::|[{},;*]")


def first_names(path: str) -> Iterator[str]:
    """The first name of `a::b`, or of each item of `{a::{b, c}, d}`."""
    depth, starts_item = 0, True
    for match in TOKEN.finditer(path):
        token = match.group()
        depth += (token == "{") - (token == "}")
        if starts_item and token not in "{}":
            yield token
        if depth == 0:
            return
        starts_item = depth == 1 and token in "{,"


def names_used(file: Path, source: Path) -> Iterator[str]:
    """What the file names at the top of its crate."""
    parts = file.relative_to(source).parts
    depth = len(parts) - (parts[-1] == "mod.rs")
    code, _, tests = file.read_text(encoding="utf-8").partition("\nmod tests {")
    for text, steps_up in (code, depth), (tests, depth + 1):
        text = COMMENT_OR_TEXT.sub("", text)
        for match in re.finditer(rf"(?<![\w:])(?:crate::|(?:super::){{{steps_up}}})(?!\w+!)", text):
            yield from first_names(text[match.end() :])


def faults(crate: Path) -> Iterator[str]:
    if crate.name not in LAYERS:
        yield "has no place in LAYERS"
        return
    manifest = tomllib.loads((crate / "Cargo.toml").read_text(encoding="utf-8"))
    for name in manifest["dependencies"].keys() - LAYERS[crate.name]:
        if name.startswith("knack-") or name in ("burn", "godot"):
            yield f"may not depend on {name}"

    source = crate / "src"
    modules = {path.stem for path in source.iterdir()}
    root = "lib" if "lib" in modules else "main"
    uses: dict[str, set[str]] = {module: set() for module in modules}
    for file in source.rglob("*.rs"):
        module = Path(file.relative_to(source).parts[0]).stem
        uses[module] |= {name if name in modules else root for name in names_used(file, source)}
    # The root declares every module, so none may use what the root defines or passes on.
    uses[root] = set(modules)
    try:
        TopologicalSorter({module: used - {module} for module, used in uses.items()}).prepare()
    except CycleError as error:
        yield f"has a cycle: {' uses '.join(reversed(error.args[1]))}"


found = [f"rust/{crate.name} {fault}" for crate in RUST.iterdir() for fault in faults(crate)]
sys.exit("\n".join(sorted(found)) or None)
