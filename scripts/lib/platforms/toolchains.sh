# shellcheck shell=bash
# Obtains the compilers for other platforms, on Debian or Ubuntu. Needs common.sh.
: "${cache:?}" "${target:?}"

# Official web templates of Godot 4.5 and 4.6 are made with Emscripten 4.0, and a library must match them.
emscripten_version=4.0.9 binaryen_version=123

# need_conda NAME ARGUMENT...: makes the environment $cache/NAME from conda-forge.
need_conda() {
  [[ ! -e $cache/$1/ready ]] || return 0
  has micromamba || die "${*: -1} is missing; install micromamba, which fetches it from conda-forge, and run again"
  say "Installing ${*: -1}"
  rm -rf "${cache:?}/$1"
  micromamba create --yes --quiet --prefix "$cache/$1" --override-channels --channel conda-forge "${@:2}" >&2
  touch "$cache/$1/ready"
}

need_mingw() {
  need x86_64-w64-mingw32-g++-posix g++-mingw-w64-x86-64-posix
}

need_emscripten() {
  has emcc && return
  local folder=$cache/emscripten-$emscripten_version tool
  need_conda "${folder##*/}" "emscripten=$emscripten_version"
  PATH=$PATH:$folder/bin
  # conda-forge pairs it with a Binaryen that is too old for it.
  if [[ ! -L $folder/bin/wasm-opt ]]; then
    PATH=$folder/bin:$PATH npm install --silent --prefix "$folder/binaryen" "binaryen@$binaryen_version" >&2
    for tool in wasm-metadce wasm-opt; do ln -sf "../binaryen/node_modules/binaryen/bin/$tool" "$folder/bin"; done
  fi
}

# Lets cargo build the standard library itself, with -Zbuild-std. Call it in a subshell.
need_rust_source() {
  # Build scripts watch this variable, so a shared folder would be built again at each change.
  target=$target/build-std
  export RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$target
  [[ ! -e $(rustc --print sysroot)/lib/rustlib/src/rust/library ]] || return 0
  local version
  version=$(rustc --version | cut -d ' ' -f 2)
  [[ ! -e $cache/rust-src-$version/ready ]] && rustup component add rust-src 2>/dev/null && return
  need_conda "rust-src-$version" --no-deps "rust-src=$version"
  # Cargo's only way to take that source from outside the toolchain.
  export __CARGO_TESTS_ONLY_SRC_ROOT=$cache/rust-src-$version/lib/rustlib/src/rust/library
}

# has_rust_target TARGET: whether its standard library is there, or rustup could add it.
has_rust_target() {
  [[ -e $(rustc --print target-libdir --target "$1") ]] || rustup target add "$1" >/dev/null 2>&1
}
