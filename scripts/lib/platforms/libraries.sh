# shellcheck shell=bash
# Builds Knack's libraries for a platform. Needs common.sh.
: "${root:?}" "${host:?}" "${target:?}"
# shellcheck source=toolchains.sh
source "$root/scripts/lib/platforms/toolchains.sh"

web_flags='-Clink-arg=-sSIDE_MODULE=2 -Ctarget-feature=+simd128 -Zdefault-visibility=hidden -Zlink-native-libraries=no'

# use_target TARGET: installs what building for it needs, and sets $target_options for cargo.
use_target() {
  need_cargo
  target_options=(--target "$1")
  local linker
  linker=CARGO_TARGET_$(tr 'a-z-' 'A-Z_' <<<"$1")_LINKER
  case $1 in
    *-windows-gnu) need_mingw ;;
    aarch64-unknown-linux-gnu)
      need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
      export "$linker=aarch64-linux-gnu-gcc"
      ;;
    *-apple-*)
      [[ $host == macos ]] || die "the libraries for macOS and iOS can be built only on macOS"
      export MACOSX_DEPLOYMENT_TARGET=11.0 IPHONEOS_DEPLOYMENT_TARGET=14.0
      ;;
    *-android*)
      [[ -d ${ANDROID_NDK_HOME:-} ]] || die "install Android's NDK, and set ANDROID_NDK_HOME to its folder"
      export "$linker=$(echo "$ANDROID_NDK_HOME"/toolchains/llvm/prebuilt/*/bin/"${1/armv7/armv7a}"24-clang)"
      # Android 15 and later may have memory pages of 16 kB.
      export "${linker%LINKER}RUSTFLAGS=-Clink-arg=-Wl,-z,max-page-size=16384"
      ;;
    *-emscripten)
      need_emscripten
      need_rust_source
      export "${linker%LINKER}RUSTFLAGS=$web_flags"
      target_options+=(-Zbuild-std)
      return
      ;;
  esac
  if ! has_rust_target "$1"; then
    need_rust_source
    target_options+=(-Zbuild-std)
  fi
}

# cross_build knack|knack_playing PLATFORM TARGET FOLDER
cross_build() (
  use_target "$3"
  say "Building $1 for $3"
  if [[ $1 == knack ]]; then
    cargo_all build --quiet --lib "${target_options[@]}"
    place_library "$1" "$2" "$target/$3/release" "$4"
  else
    cargo_playing --lib "${target_options[@]}"
    place_library "$1" "$2" "$target/$3/playing" "$4"
  fi
)

# build_for_macos knack|knack_playing FOLDER: one library for both of Apple's processors.
build_for_macos() {
  local processor name parts=$target/tmp/macos
  name=$(library_name "$1" macos)
  for processor in aarch64 x86_64; do cross_build "$1" macos "$processor-apple-darwin" "$parts/$processor"; done
  lipo -create -output "$2/$name" "$parts"/*/"$name"
}

# build_libraries PLATFORM FOLDER: the playing library, and on a desktop the full one too.
build_libraries() {
  local kind
  mkdir -p "$2"
  if [[ $1 == "$host" && $1 != macos ]]; then
    build_addon
    build_playing_library
    for kind in knack knack_playing; do
      kind=$(library_name $kind "$1")
      [[ $root/addons/knack/bin/$kind -ef $2/$kind ]] || cp "$root/addons/knack/bin/$kind" "$2"
    done
    return
  fi
  case $1 in
    linux) die "the libraries for Linux on x86-64 can be built only there" ;;
    linux-arm64) for kind in knack knack_playing; do cross_build $kind "$1" aarch64-unknown-linux-gnu "$2"; done ;;
    windows) for kind in knack knack_playing; do cross_build $kind "$1" x86_64-pc-windows-gnu "$2"; done ;;
    macos) for kind in knack knack_playing; do build_for_macos $kind "$2"; done ;;
    web) cross_build knack_playing web wasm32-unknown-emscripten "$2" ;;
    ios) cross_build knack_playing ios aarch64-apple-ios "$2" ;;
    android)
      cross_build knack_playing android-arm64 aarch64-linux-android "$2"
      cross_build knack_playing android-arm32 armv7-linux-androideabi "$2"
      cross_build knack_playing android-x86_64 x86_64-linux-android "$2"
      ;;
  esac
}

# strip_library FILE: takes out the symbols, which are a quarter of a full library.
strip_library() {
  case $1 in
    *.dylib) strip -x "$1" && codesign --force --sign - "$1" ;;
    *knack_playing*) ;;
    *.dll) [[ $host == windows ]] || x86_64-w64-mingw32-strip "$1" ;;
    *.linux.arm64.so) aarch64-linux-gnu-strip -x "$1" ;;
    *) strip -x "$1" ;;
  esac
}
