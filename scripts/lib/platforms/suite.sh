# shellcheck shell=bash
# `scripts/test platforms [arm|web|windows][::TEST]`, on Debian. Needs common.sh, and the functions of scripts/test.
: "${root:?}" "${cache:?}" "${target:?}"
# shellcheck source=libraries.sh
source "$root/scripts/lib/platforms/libraries.sh"
# shellcheck source=../debian.sh
source "$root/scripts/lib/debian.sh"

built_godot() { "$root/scripts/lib/platforms/build-godot" "$1"; }

ready_arm() {
  need qemu-aarch64-static qemu-user-static
  export ARM_ROOT=$cache/debian-godot-arm64
  export GODOT_ARM_TEMPLATE=$ARM_ROOT/usr/bin/godot-template-release
  [[ ! -e $ARM_ROOT/ready ]] || return 0
  open_debian "$ARM_ROOT/apt" forky arm64
  unpack_debian "$ARM_ROOT" godot-template-release
  rm -r "$ARM_ROOT/apt"
  ln -sfn usr/lib "$ARM_ROOT/lib"
  touch "$ARM_ROOT/ready"
}

ready_web() {
  need chromium chromium
  GODOT_WEB_TEMPLATE=$(built_godot web-template)
  export GODOT_WEB_TEMPLATE
}

ready_windows() {
  need wine wine wine64
  need_desktop
  install_packages libgl1 libgl1-mesa-dri libxcursor1 libxi6 libxrandr2
  need_mingw
  GODOT_WINDOWS=$(built_godot windows-editor)
  GODOT_WINDOWS_TEMPLATE=$(built_godot windows-template)
  export GODOT_WINDOWS GODOT_WINDOWS_TEMPLATE
  # Wine would offer to download .NET and a browser, and reads file names by the locale.
  export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' LC_ALL=C.UTF-8
  local prng=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -e $prng ]] || DISPLAY='' wine winecfg -v win10
  [[ -e $prng ]] || x86_64-w64-mingw32-gcc -shared -o "$prng" "$root/scripts/lib/platforms/process_prng.c" -ladvapi32
}

# The Rust suite, built for ARM, without the tests that learn: under qemu they take minutes each.
own_tests_on_arm() (
  use_target aarch64-unknown-linux-gnu
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64-static -cpu cortex-a72 -L $ARM_ROOT" \
    cargo_all test --tests --no-fail-fast "${target_options[@]}" -- --skip={off_policy,ppo,preferences,study}::
)

own_tests_on_web() { :; }

# The Rust and engine suites, built for Windows.
own_tests_on_windows() (
  build_libraries windows "$root/addons/knack/bin"
  use_target x86_64-pc-windows-gnu
  local tests
  for tests in --tests --test=engine; do
    # Wine has no Git.
    CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine GODOT=Z:$GODOT_WINDOWS KNACK_ROOT=Z:$root DISPLAY='' \
      cargo_all test $tests --no-fail-fast "${target_options[@]}" -- --skip a_git_merge
  done
)

suite_platforms() {
  local platform list=linux chosen=(arm web windows)
  [[ -z ${1:-} ]] || chosen=("${1%%::*}")
  for platform in "${chosen[@]}"; do
    [[ $platform =~ ^(arm|web|windows)$ ]] || die "there is no platform '$platform'; choose arm, web or windows"
    list+=,${platform/arm/linux-arm64}
  done
  ready_engine
  need unzip unzip
  for platform in "${chosen[@]}"; do "ready_$platform"; done
  KNACK_ZIP=$(scripts/package --platforms "$list" --output "$target/tmp/platforms" | sed -n 1p)
  export KNACK_ZIP
  cargo_all test --test platforms -- --test-threads 1 --nocapture "$@"
  if [[ ${1:-} != *::* ]]; then
    for platform in "${chosen[@]}"; do "own_tests_on_$platform"; done
  fi
}
