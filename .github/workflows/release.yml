name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  GODOT_RELEASE: 4.6.3-stable

jobs:
  libraries:
    strategy:
      fail-fast: false
      matrix:
        include:
          # In a container with an old glibc, so that the library loads on old systems too.
          - { platform: linux, os: ubuntu-24.04, container: "buildpack-deps:jammy" }
          - { platform: linux-arm64, os: ubuntu-24.04-arm, container: "buildpack-deps:jammy" }
          # With MinGW, as `scripts/test platforms` builds it.
          - { platform: windows, os: ubuntu-24.04, container: "buildpack-deps:bookworm" }
          - { platform: web, os: ubuntu-24.04 }
          - { platform: android, os: ubuntu-24.04 }
          - { platform: macos, os: macos-latest }
          - { platform: ios, os: macos-latest }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - if: matrix.platform == 'web'
        uses: mymindstorm/setup-emsdk@v14
        with:
          version: 4.0.9
      - name: Build
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          source scripts/lib/common.sh
          source scripts/lib/platforms/libraries.sh
          build_libraries "$PLATFORM" libraries
          for file in libraries/*; do strip_library "$file"; done
      - uses: actions/upload-artifact@v4
        with:
          name: libraries-${{ matrix.platform }}
          path: libraries

  engine-tests:
    needs: libraries
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: windows, os: windows-latest, archive: win64.exe }
          - { platform: macos, os: macos-latest, archive: macos.universal }
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - uses: actions/download-artifact@v4
        with:
          name: libraries-${{ matrix.platform }}
          path: addons/knack/bin
      - name: Get the official Godot
        env:
          GH_TOKEN: ${{ github.token }}
          ARCHIVE: Godot_v${{ env.GODOT_RELEASE }}_${{ matrix.archive }}
        run: |
          gh release download "$GODOT_RELEASE" --repo godotengine/godot --pattern "$ARCHIVE.zip"
          unzip -q "$ARCHIVE.zip" -d "$RUNNER_TEMP/godot"
          [[ $RUNNER_OS == macOS ]] && program=Godot.app/Contents/MacOS/Godot || program=$ARCHIVE
          echo "GODOT=$RUNNER_TEMP/godot/$program" >>"$GITHUB_ENV"
      - name: Test the libraries that will be released
        env:
          KNACK_PREBUILT: "1"
        run: |
          scripts/test rust
          scripts/test engine

  package:
    needs: engine-tests
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - uses: actions/download-artifact@v4
        with:
          pattern: libraries-*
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
