# shellcheck shell=bash
# Takes packages from other Debian releases than this machine's, without installing them. Needs common.sh.

# open_debian FOLDER RELEASE [ARCHITECTURE]: readies debian_apt, which keeps its lists in FOLDER.
open_debian() {
  local mirror=${DEBIAN_MIRROR:-} architecture=${3:-amd64} kind
  install_packages debian-archive-keyring
  if [[ -z $mirror ]]; then
    as_root apt-get -qq update
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -E '/debian/?$|mirrors/debian.list/?$' | sed -n 1p) ||
      die "no Debian mirror is set up; set DEBIAN_MIRROR, or set GODOT to a Godot 4.5 or later"
  fi
  mkdir -p "$1/lists/partial" "$1/cache/archives/partial"
  : >"$1/status"
  for kind in deb deb-src; do
    echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main"
  done >"$1/sources.list"
  debian_folder=$1
  debian_options=(-qq -oDir::Etc::SourceList="$1/sources.list" -oDir::Etc::SourceParts=-
    -oDir::State::Lists="$1/lists" -oDir::State::status="$1/status" -oDir::Cache="$1/cache"
    -oAPT::Architecture="$architecture" -oAPT::Architectures="$architecture"
    -oAPT::Sandbox::User="$(id -un)" -oAcquire::Retries=3)
  debian_apt update
}

debian_apt() { apt-get "${debian_options[@]}" "$@"; }

# unpack_debian FOLDER PACKAGE...: unpacks the packages, and all that they need, into FOLDER.
unpack_debian() {
  local package
  debian_apt install -y --download-only --no-install-recommends "${@:2}"
  mkdir -p "$1"
  for package in "$debian_folder"/cache/archives/*.deb; do dpkg -x "$package" "$1"; done
}
