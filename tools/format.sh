#!/usr/bin/env bash
# Formats every source and build file in place; with --check, only reports.
set -euo pipefail

cd "$(dirname "$0")/.."
PATH=$(tools/env/install.sh tools/env/lint.txt)/bin:$PATH

list_files() {
  git ls-files -z --cached --others --exclude-standard -- "$@" |
    while IFS= read -r -d '' file; do
      if [[ -e $file ]]; then printf '%s\0' "$file"; fi
    done
}

if [[ ${1:-} == --check ]]; then
  clang_format=(--dry-run --Werror)
  buildifier=(-mode=check -lint=warn)
else
  clang_format=(-i)
  buildifier=(-mode=fix -lint=fix)
fi

list_files '*.c' '*.cc' '*.cu' '*.h' '*.hpp' | xargs -0 clang-format "${clang_format[@]}"
# The lint fixes add the `load` of each cc_* and sh_* rule, which Bazel 9 requires.
list_files '*.bazel' '*.bzl' '*.BUILD' WORKSPACE | xargs -0 buildifier "${buildifier[@]}"
