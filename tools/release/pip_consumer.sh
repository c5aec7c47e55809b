#!/usr/bin/env bash
# Installs accel from a git URL into a new virtual environment, and runs the
# README's example there.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
"$root/tools/release/snapshot.sh" "$temp_directory/repository"
cd "$temp_directory"

prefix=$("$root/tools/env/install.sh" "$root/tools/env/python.txt")
"$prefix/bin/python" -m venv venv
# The pinned hatchling, instead of one that pip would download.
PYTHONPATH=$("$prefix/bin/python" -c 'import site; print(site.getsitepackages()[0])') \
  venv/bin/pip install --no-index --no-build-isolation --no-cache-dir \
  "git+file://$temp_directory/repository"

sed -n '/^```python/,/^```$/{/^```/!p}' "$root/README.md" >example.py
venv/bin/python example.py | tee output
grep --quiet --fixed-strings "# $(<output)" example.py
