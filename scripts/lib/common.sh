# shellcheck shell=bash
# What every script needs: where things are, and how to get a missing tool.

# Before 4.4, as on macOS, bash takes an empty array for an unset variable.
((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || set +u

case $(uname -s)-$(uname -m) in
  Linux-x86_64) host=linux ;;
  Linux-aarch64) host=linux-arm64 ;;
  Darwin-*) host=macos ;;
  MINGW* | MSYS*) host=windows ;;
  *) host=$(uname -sm) ;;
esac

# absolute PATH: in Git Bash in the form C:/folder, which Godot and cargo understand too.
absolute() {
  if [[ $host == windows ]]; then
    cygpath --mixed --absolute -- "$1"
  elif [[ $1 == /* ]]; then
    echo "$1"
  else
    echo "$PWD/$1"
  fi
}

root=$(absolute "$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)")
cache=$(absolute "${KNACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/knack}")
target=$(absolute "${CARGO_TARGET_DIR:-$root/target}")
export CARGO_TARGET_DIR=$target
mkdir -p "$cache"

say() { echo "$*" >&2; }

die() {
  say "knack: $*"
  exit 1
}

has() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs those Debian packages that are missing.
install_packages() {
  local package missing=()
  has apt-get || die "please install these and run again: $*"
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get -qq update >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}" >&2
}

# need COMMAND PACKAGE...: installs the packages unless the command is there.
need() { has "$1" || install_packages "${@:2}"; }

# need_python NAME PIP_ARGUMENT...: makes the environment $cache/NAME with those packages.
need_python() {
  local folder=$cache/$1
  [[ $(cat "$folder/installed" 2>/dev/null) != "${*:2}" ]] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv
  python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet "${@:2}" >&2
  echo "${*:2}" >"$folder/installed"
}

need_cargo() {
  has cargo || PATH=$HOME/.cargo/bin:$PATH
  has cargo || die "cargo is missing; install Rust 1.95 or later from https://rustup.rs"
  # On Windows, rustup sets up the linker.
  [[ $host == windows ]] || need cc gcc libc6-dev
}

# Always the whole workspace: fewer crates would get other features, and build burn again.
cargo_all() {
  need_cargo
  (cd "$root" && cargo "$1" --release --workspace --locked "${@:2}")
}

# cargo_playing [OPTION...]: the playing library alone, so that it gets none of the full one's features.
cargo_playing() {
  need_cargo
  (cd "$root" && cargo build --quiet --profile playing --package knack-playing --locked "$@")
}

# library_name knack|knack_playing PLATFORM: the file's name in addons/knack/bin.
library_name() {
  case $2 in
    linux) echo "lib$1.linux.x86_64.so" ;;
    linux-arm64 | android-*) echo "lib$1.${2/-/.}.so" ;;
    windows) echo "$1.windows.x86_64.dll" ;;
    macos | ios) echo "lib$1.$2.dylib" ;;
    web) echo "$1.web.wasm32.wasm" ;;
    *) die "there is no build of Knack for $2" ;;
  esac
}

# place_library knack|knack_playing PLATFORM FROM TO: copies what cargo built in one folder to another.
place_library() {
  local name built
  name=$(library_name "$1" "$2")
  built=$3/${name%%.*}.${name##*.}
  cmp -s "$built" "$4/$name" && return
  # By renaming: writing into a library would crash a Godot that has it loaded.
  mkdir -p "$4"
  cp "$built" "$4/$name.$$"
  mv -f "$4/$name.$$" "$4/$name"
}

# Builds the full library into addons/knack/bin, and sets $library. With KNACK_PREBUILT set, it is there already.
build_addon() {
  library=$root/addons/knack/bin/$(library_name knack "$host")
  [[ -z ${KNACK_PREBUILT:-} ]] || return 0
  if [[ -e $target/release/knack-bench || -e $target/release/knack-bench.exe ]]; then
    cargo_all build --quiet
  else
    say "Building Knack. The first time takes 10 to 15 minutes on two cores."
    cargo_all build
  fi
  place_library knack "$host" "$target/release" "${library%/*}"
}

# The same for the playing library.
build_playing_library() {
  [[ -z ${KNACK_PREBUILT:-} ]] || return 0
  cargo_playing --lib
  place_library knack_playing "$host" "$target/playing" "$root/addons/knack/bin"
}
