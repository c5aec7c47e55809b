#!/usr/bin/env bash
# Writes the release archive. `./dev archive DIRECTORY` runs this.
set -euo pipefail

if [[ $# -ne 1 || $1 != /* ]]; then
  echo "usage: archive ABSOLUTE_DIRECTORY" >&2
  exit 2
fi
version=$(sed -n 's/^Version: //p' tools/install/tree/lib/pkgconfig/accel.pc)
name=accel-$version-linux-x86_64
archive=$1/$name.tar.gz

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
tools/install/install.sh "$temp_directory/$name" >/dev/null
# Reproducible: the archive depends only on the files' names and contents.
tar --create --directory="$temp_directory" --format=ustar --sort=name \
  --mtime=2000-01-01T00:00Z --owner=0 --group=0 --numeric-owner \
  --mode=u=rwX,go=rX,a-s "$name" | gzip --no-name >"$temp_directory/archive"
install -D --mode=644 --no-target-directory -- "$temp_directory/archive" "$archive"
echo "$archive"
