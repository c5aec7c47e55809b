#!/usr/bin/env bash
# Precompiles a header and prints the path of a copy that has a .gch beside it.
#   precompile.sh CACHE HEADER COMPILER [FLAG...]
# The output is not reproducible, so it is stored in CACHE under a hash of HEADER
# and the command. That lets checkouts share a disk cache.
set -euo pipefail

header=$2
compile=("${@:3}")
directory=$1/$({ cat "$header" && echo "${compile[@]}"; } | sha256sum | cut -c1-12)
copy=$directory/$(basename "$header")

mkdir -p "$directory"
exec 9>"$directory/lock"
flock 9
if [[ ! -e $copy.gch ]]; then
  cp "$header" "$copy"
  "${compile[@]}" -xc++-header "$copy" -o "$directory/partial"
  mv "$directory/partial" "$copy.gch"
fi
echo "$copy"
