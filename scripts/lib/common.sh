# shellcheck shell=bash
# What every script needs: where things are, and how to get a missing tool.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${KNACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/knack}
target=${CARGO_TARGET_DIR:-$root/target}
[[ $target == /* ]] || target=$PWD/$target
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

# Always the whole workspace: fewer crates would get other features, and build burn again.
cargo_all() {
  has cargo || PATH=$HOME/.cargo/bin:$PATH
  has cargo || die "cargo is missing; install Rust 1.95 or later from https://rustup.rs"
  need cc gcc libc6-dev
  (cd "$root" && cargo "$1" --release --workspace --locked "${@:2}")
}

# Builds the extension and puts it in addons/knack/bin.
build_addon() {
  local built name
  case $(uname -s)-$(uname -m) in
    Linux-x86_64) built=libknack.so name=libknack.linux.x86_64.so ;;
    Linux-aarch64) built=libknack.so name=libknack.linux.arm64.so ;;
    Darwin-*) built=libknack.dylib name=libknack.macos.dylib ;;
    MINGW* | MSYS*) built=knack.dll name=knack.windows.x86_64.dll ;;
    *) die "there is no build of Knack for $(uname -sm)" ;;
  esac
  library=$root/addons/knack/bin/$name
  if [[ -e $target/release/$built ]]; then
    cargo_all build --quiet
  else
    say "Building Knack. The first time takes 10 to 15 minutes on two cores."
    cargo_all build
  fi
  if ! cmp -s "$target/release/$built" "$library"; then
    # By renaming: writing into a library would crash a Godot that has it loaded.
    mkdir -p "${library%/*}"
    cp "$target/release/$built" "$library.$$"
    mv -f "$library.$$" "$library"
  fi
}
