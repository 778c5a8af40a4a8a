name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_PROFILE_RELEASE_STRIP: symbols
  MACOSX_DEPLOYMENT_TARGET: "11.0"

jobs:
  library:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An old glibc, so that the library loads on old systems too.
          - os: ubuntu-22.04
            targets: x86_64-unknown-linux-gnu
            built: libknack.so
            name: libknack.linux.x86_64.so
          - os: ubuntu-22.04-arm
            targets: aarch64-unknown-linux-gnu
            built: libknack.so
            name: libknack.linux.arm64.so
          # With the C runtime inside, so that nothing else needs installing.
          - os: windows-latest
            targets: x86_64-pc-windows-msvc
            built: knack.dll
            name: knack.windows.x86_64.dll
            flags: -C target-feature=+crt-static
          - os: macos-latest
            targets: aarch64-apple-darwin x86_64-apple-darwin
            built: libknack.dylib
            name: libknack.macos.dylib
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGETS: ${{ matrix.targets }}
      BUILT: ${{ matrix.built }}
      NAME: ${{ matrix.name }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal --no-self-update
          for target in $TARGETS; do
            rustup target add --toolchain 1.95 "$target"
            cargo +1.95 build --release --locked --package knack-godot --target "$target"
          done
          mkdir libraries
          if [[ $RUNNER_OS == macOS ]]; then
            lipo -create -output "libraries/$NAME" target/*-apple-darwin/release/"$BUILT"
            codesign --force --sign - "libraries/$NAME"
          else
            cp "target/$TARGETS/release/$BUILT" "libraries/$NAME"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: library-${{ matrix.name }}
          path: libraries

  package:
    needs: library
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: library-*
          merge-multiple: true
          path: libraries
      - run: scripts/package --libraries libraries
      - uses: actions/upload-artifact@v4
        with:
          name: zips
          path: dist
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.zip --draft --generate-notes
