#!/usr/bin/env bash
# The checks for a release, in addition to .ci/run. Each is a clean build of accel.
set -euo pipefail

here=$(dirname "$0")
"$here/bazel_consumer.sh"
"$here/pip_consumer.sh"
echo "Bazel and pip can build accel from a git URL"
