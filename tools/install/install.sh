#!/usr/bin/env bash
# Copies the tree into a prefix. `./dev install PREFIX` runs this.
set -euo pipefail

if [[ $# -ne 1 || $1 != /* ]]; then
  echo "usage: install ABSOLUTE_PREFIX" >&2
  exit 2
fi
prefix=$1

cd tools/install/tree
find -L . -type f -printf '%P\0' | while IFS= read -r -d '' file; do
  case $file in
    bin/* | libexec/* | *.so | *.so.*) mode=755 ;;
    *) mode=644 ;;
  esac
  # `install` unlinks an existing file first, so programs that are running from
  # the prefix are not affected.
  install -D --mode="$mode" --no-target-directory -- "$file" "$prefix/$file"
done
for library in lib/*.so.*; do
  ln -sfT -- "$(basename "$library")" "$prefix/${library%.*}"
done
echo "Installed accel in $prefix"
