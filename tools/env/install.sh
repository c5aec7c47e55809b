#!/usr/bin/env bash
# Installs the conda-forge packages that a pin file lists and prints the prefix.
# A prefix is named by a hash of its pins, so checkouts share it and a changed
# pin gets a new one.
set -euo pipefail

pins=$1
cache=${ACCEL_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/accel-build}
prefix=$cache/$(basename "$pins" .txt)-$(sha256sum <"$pins" | cut -c1-12)

mkdir -p "$cache"
exec 9>"$cache/lock"
[[ -d $prefix/licenses ]] || flock 9
if [[ ! -e $prefix/.complete ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH; it installs accel's pinned tools" >&2
    exit 2
  fi
  echo "Installing $(basename "$pins") into $prefix" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" \
    --override-channels --channel conda-forge --file "$pins" >&2
  touch "$prefix/.complete"
fi

# Packages leave their licences in micromamba's cache, which may be cleaned.
if [[ ! -d $prefix/licenses ]]; then
  licenses=$(mktemp -d -p "$prefix")
  for record in "$prefix"/conda-meta/*.json; do
    package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")
    for text in "$package"/info/{licenses/.,LICENSE.txt}; do
      [[ -e $text ]] || continue
      directory=$licenses/$(basename "${record%-*-*}")
      mkdir -p "$directory" && cp -RL "$text" "$directory"
    done
  done
  chmod 755 "$licenses" && mv "$licenses" "$prefix/licenses"
fi
echo "$prefix"
