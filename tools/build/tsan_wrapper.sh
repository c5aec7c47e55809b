#!/bin/sh
# Runs a test with the project's TSan suppressions.
export TSAN_OPTIONS="suppressions='$PWD/tools/build/tsan_suppressions.txt' $TSAN_OPTIONS"
exec "$@"
