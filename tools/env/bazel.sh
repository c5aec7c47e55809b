#!/usr/bin/env bash
# Runs the pinned Bazel in the current directory, and installs it on first use.
set -euo pipefail

here=$(dirname "$0")
prefix=$("$here/install.sh" "$here/bazel.txt")
# Bazel's helper programs find their libraries only from this output root.
exec "$prefix/bin/bazel-real" --server_javabase="$prefix/lib/jvm" \
  --output_user_root="$prefix/share/bazel" "$@"
