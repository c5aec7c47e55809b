#!/usr/bin/env bash
# Commits the working tree to a new git repository, so that a fetch from it
# includes uncommitted changes: snapshot.sh ABSOLUTE_DIRECTORY
set -euo pipefail

git init --quiet --initial-branch=main "$1"
git -C "$(dirname "$0")/../.." --git-dir="$1/.git" add --all
git -C "$1" -c user.name=accel -c user.email=accel@localhost \
  commit --quiet --no-gpg-sign --message=accel
