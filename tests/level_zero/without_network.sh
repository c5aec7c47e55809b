#!/usr/bin/env bash
# Runs a test of Intel's driver in a network namespace of its own: the driver's
# other simulation modes open sockets. Without the driver, the test only skips.
set -euo pipefail

ACCEL_LEVEL_ZERO_LIBRARY=$(realpath -m "$ACCEL_LEVEL_ZERO_LIBRARY")
export ZE_ENABLE_ALT_DRIVERS=/usr/lib/x86_64-linux-gnu/libze_intel_gpu.so.1
[[ -e $ZE_ENABLE_ALT_DRIVERS ]] || exec "$@"
exec unshare --map-root-user --net "$@"
