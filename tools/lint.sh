#!/usr/bin/env bash
# Runs clang-tidy on C and C++, and ruff and mypy on Python.
#   tools/lint.sh            everything
#   tools/lint.sh FILE...    only these files
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
c_files=()
python_files=()
for argument in "$@"; do
  file=$(realpath --canonicalize-existing --relative-to="$root" -- "$argument")
  case $file in
    *.c | *.cc | *.h | *.hpp) c_files+=("$file") ;;
    *.py | *.pyi) python_files+=("$file") ;;
    *) echo "No linter supports $argument" >&2 ;;
  esac
done
cd "$root"

# run_clang_tidy OUTPUT_GROUP...
run_clang_tidy() {
  ./dev build --keep_going --show_result=0 --show_progress_rate_limit=30 \
    --aspects=//tools/lint:clang_tidy.bzl%clang_tidy "${@/#/--output_groups=}" \
    //... //integrations/torch:device_lint
}

status=0
if [[ $# -eq 0 ]]; then
  run_clang_tidy clang_tidy || status=1
  mapfile -d '' python_files < <(
    git ls-files -z --cached --others --exclude-standard -- '*.py' '*.pyi'
  )
elif [[ ${#c_files[@]} -gt 0 ]]; then
  run_clang_tidy "${c_files[@]}" || status=1
fi

if [[ ${#python_files[@]} -gt 0 ]]; then
  PATH=$(tools/env/install.sh tools/env/python_lint.txt)/bin:$PATH
  ruff check --no-cache "${python_files[@]}" || status=1
  ruff format --no-cache --check "${python_files[@]}" || status=1
  # mypy is installed beside the packages that the files import.
  PATH=$(tools/env/install.sh tools/env/python.txt)/bin:$PATH
  mypy --strict --cache-dir=/dev/null "${python_files[@]}" || status=1
fi
exit "$status"
