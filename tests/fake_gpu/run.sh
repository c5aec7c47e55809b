#!/bin/sh
# Runs a program in the environment that its test rule has set, with the default
# file descriptor limit, which some drivers exhaust.
ulimit -n 1024
exec "$@"
