# shellcheck shell=bash
# Finds or obtains Godot, and readies projects for it. Needs common.sh.
: "${root:?}" "${cache:?}" "${host:?}"

godot_release=4.6.3-stable

is_usable_godot() {
  [[ $("$1" --headless --version 2>/dev/null | tail -n 1) =~ ^4\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 5))
}

download_godot() {
  need curl curl ca-certificates
  local folder=$cache/godot-$godot_release name=Godot_v${godot_release}_linux.x86_64 file
  mkdir -p "$folder"
  for file in SHA512-SUMS.txt "$name.zip"; do
    curl --silent --fail --location --connect-timeout 10 --speed-limit 10000 --speed-time 30 \
      --output "$folder/$file" "https://github.com/godotengine/godot/releases/download/$godot_release/$file" || return 1
  done
  need unzip unzip
  (cd "$folder" && grep " $name.zip\$" SHA512-SUMS.txt | sha512sum --check --quiet && unzip -oq "$name.zip") >&2 || return 1
  rm "$folder/$name.zip"
  mv "$folder/$name" "$folder/godot"
}

# Sets $godot: $GODOT, or one on PATH, or the official download, or Debian's build.
find_godot() {
  if [[ -n ${GODOT:-} ]]; then
    is_usable_godot "$GODOT" || die "GODOT=$GODOT is not Godot 4.5 or later"
    godot=$(absolute "$(command -v "$GODOT")")
    return
  fi
  local name
  for name in godot godot4; do
    godot=$(command -v $name) && godot=$(absolute "$godot") && is_usable_godot "$godot" && return
  done
  [[ $host == linux ]] || die "Godot 4.5 or later is missing; put it on PATH, or set GODOT"
  godot=$cache/godot-$godot_release/godot
  [[ -x $godot ]] && return
  if [[ ! -e $cache/debian-godot/ready ]]; then
    say "Downloading Godot $godot_release"
    download_godot && return
    say "The official download cannot be had; unpacking Debian's build"
  fi
  godot=$("$root/scripts/lib/debian-godot" "$cache/debian-godot")
}

# Sets $template to a release export template for $godot.
find_template() {
  local version
  version=$("$godot" --headless --version | tail -n 1 | grep -oE '^[0-9.]+[a-z]+[0-9]*')
  template=$godot-template-release
  [[ -e $template ]] || template=${XDG_DATA_HOME:-$HOME/.local/share}/godot/export_templates/$version/linux_release.x86_64
  [[ -e $template ]] || template=$("$root/scripts/lib/debian-godot" "$cache/debian-godot")-template-release
}

is_imported() {
  grep -qs 'res://addons/knack/knack.gdextension' "$1/.godot/extension_list.cfg"
}

import_project() {
  local log=$1/.godot/knack_import.log
  mkdir -p "$1/.godot"
  # Without this list, the first import aborts as it exits.
  is_imported "$1" || echo 'res://addons/knack/knack.gdextension' >>"$1/.godot/extension_list.cfg"
  if ! "$godot" --headless --path "$1" --import >"$log.$$" 2>&1 </dev/null; then
    cat "$log.$$" >&2
    die "Godot could not import $1"
  fi
  mv -f "$log.$$" "$log"
  touch "$log"
}

# link_folder TO LINK
link_folder() {
  if [[ $host == windows ]]; then
    # Git Bash's ln makes a copy, which would go stale.
    cmd //c mklink //J "$(cygpath --windows -- "$2")" "$(cygpath --windows -- "$1")" >/dev/null
  else
    ln -sfn "$1" "$2"
  fi
}

# Readies a project of this repository, which links to the addon rather than holding a copy.
ready_own_project() {
  local stamp=$1/.godot/knack_import.log
  mkdir -p "$1/addons"
  [[ -e $1/addons/knack ]] || link_folder "$root/addons/knack" "$1/addons/knack"
  if [[ ! -e $stamp || -n $(find -L "$1" -type d \( -name .godot -o -name bin -o -name runs \) -prune -o -type f -newer "$stamp" -print -quit) ]]; then
    import_project "$1"
  fi
}
