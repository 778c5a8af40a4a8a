#!/bin/sh
# Runs one of Knack's commands on the project that holds this addon.
# Usage: sh addons/knack/knack.sh COMMAND SCENE [OPTIONS]
set -e
project=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)

fail() {
  printf 'knack: %s\n' "$2" >&2
  exit "$1"
}

[ -f "$project/project.godot" ] || fail 1 "this file must be in addons/knack of a Godot project"
case $1 in '' | help) set -- --help ;; esac
scene='' window=''
case $2 in -*) ;; *.tscn | *.scn | uid://*) scene=$2 ;; esac
[ "$1" != play ] || window=yes
for argument; do
  case $argument in
    --manual) window=yes ;;
    --help | -h | --version | -V) scene=${scene:-res://addons/knack/editor/empty.tscn} window='' && break ;;
  esac
done
[ -n "$scene" ] || fail 2 "give a command and then a scene, as in: train res://level.tscn"

# The editor notes its own path in the project.
godot=${GODOT:-$(sed -n 's/^executable_path="\(.*\)"$/\1/p' "$project/.godot/editor/project_metadata.cfg" 2>/dev/null || true)}
[ -n "$GODOT" ] || [ -x "$godot" ] || godot=$(command -v godot || command -v godot4 || true)
command -v "$godot" >/dev/null ||
  fail 1 "cannot find Godot${GODOT:+ at $GODOT}; set GODOT to Godot 4.5 or later, or open the project in the editor once"

extension=res://addons/knack/knack.gdextension list=$project/.godot/extension_list.cfg
if ! grep -qs "$extension" "$list"; then
  mkdir -p "$project/.godot"
  # Without this list, the first import aborts as it exits.
  echo "$extension" >>"$list"
  "$godot" --headless --path "$project" --import >"$project/.godot/knack_import.log" 2>&1 ||
    fail 1 "Godot could not import the project; see $project/.godot/knack_import.log"
fi
said=$("$godot" --headless --path "$project" --check-only --script res://addons/knack/editor/needs_library.gd 2>&1) ||
  fail 1 "Godot cannot load Knack's library; it needs Godot 4.5 or later, and a release zip that has this platform. It said:
$said"

[ -z "$window" ] || exec "$godot" --no-header --path "$project" "$scene" -- --knack "$@"
exec "$godot" --headless --fixed-fps 60 --no-header --path "$project" "$scene" -- --knack "$@"
