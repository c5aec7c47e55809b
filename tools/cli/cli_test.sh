#!/usr/bin/env bash
# Runs the `accel` command as a user would.
#   cli_test.sh ACCEL TYPES_HEADER COMPRESSED_BUNDLE
set -euo pipefail

accel=$(realpath --no-symlinks "$1")
types=$(realpath "$2")
compressed=$(realpath "$3")
ACCEL_KERNEL_PASSES=$(realpath "$ACCEL_KERNEL_PASSES")
mkdir -p "$TEST_TMPDIR/my kernels/more headers"
cd "$TEST_TMPDIR/my kernels"

# expect STATUS TEXT COMMAND...
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  if [[ $status -ne $1 || $output != *"$2"* ]]; then
    printf 'FAILED: %s\nexpected status %s and "%s", but got %s and:\n%s\n' \
      "${*:3}" "$1" "$2" "$status" "$output"
    exit 1
  fi
}

echo '#define NAME scale' >'more headers/name.h'
printf '#include <name.h>\n__global__ void NAME(int* p) { *p *= A + B + C; }' >'a b.cu'
expect 0 '' "$accel" compile --target 'SM_90, x86-64' -I 'more headers' -DA=1 -D 'B=min(2, 3)' \
  'a b.cu' -- -DC=4
expect 0 'format version 2' "$accel" inspect 'a b.accel'
expect 0 '  scale(int* p): ' "$accel" inspect 'a b.accel'
expect 0 'registers, 0 bytes spilled, 0 bytes of shared memory, 32 threads per warp' \
  "$accel" inspect 'a b.accel'
expect 0 '"type_name": "int*"' "$accel" inspect --json 'a b.accel'
expect 0 '"target": "nvptx64-nvidia-cuda--sm_90"' "$accel" inspect --json 'a b.accel'

# Clang compressed this one, under a header of version 3.
expect 0 '  store_seven: ' "$accel" inspect "$compressed"

expect 1 'a b.cu:1' "$accel" compile 'a b.cu' --target spirv -o failed.accel
expect 1 'cannot open failed.accel' "$accel" inspect failed.accel
expect 1 'unknown target "h100"' "$accel" compile 'a b.cu' --target h100
expect 1 'as with --target' env ACCEL_NVRTC_LIBRARY=/absent/libnvrtc.so ACCEL_CLANG=/absent/clang-22 "$accel" compile 'a b.cu'
expect 1 'replace its source' "$accel" compile 'a b.cu' -o './a b.cu'
expect 1 'invalid image' "$accel" inspect 'a b.cu'
echo 'template <int N> __global__ void k() {}' >template.cu
expect 1 'needs an explicit instantiation' "$accel" compile template.cu --target sm_90,spirv

expect 1 'got a b.cu and template.cu' "$accel" compile 'a b.cu' template.cu
iconv -t UTF-16 template.cu >wide.cu
expect 1 'wide.cu is not UTF-8 text' "$accel" compile wide.cu --target sm_90
expect 1 'UTF-16' "$accel" compile wide.cu --target sm_90

# A compiler that interrupts the command, which is its grandparent.
mkdir temporary
cat >interrupting-clang <<'END'
#!/bin/sh
kill -"$SIGNAL" "$(cut -d' ' -f4 "/proc/$PPID/stat")"
exec tail --sleep-interval=0.01 --pid="$PPID" -f /dev/null
END
chmod +x interrupting-clang
for signal in 2 15; do
  expect $((128 + signal)) '' env --default-signal SIGNAL=$signal TMPDIR=temporary \
    ACCEL_CLANG=./interrupting-clang "$accel" compile template.cu --target spirv
  expect 0 '' test -z "$(ls temporary)"
done

export ACCEL_BACKENDS=cpu
for arguments in --version --help devices 'devices --json' 'inspect "a b.accel"'; do
  for redirection in '>/dev/full' '>&-'; do
    expect 1 'cannot write standard output' sh -c "\"\$0\" $arguments $redirection" "$accel"
  done
done
properties=$(sed -n '/^typedef struct accel_device_properties/,/^}/s/^  [a-z0-9_]* \([a-z0-9_]*\).* ACCEL_DEFAULT.*/\1/p' "$types")
expect 0 native_streams echo "$properties"
for property in $properties; do
  expect 0 "\"$property\":" "$accel" devices --json
done

expect 0 ' ok' "$accel" bench --filter 'absent | Launch Host Cost |'
expect 0 ' ok' "$accel" bench --filter 'own gemm f16 batch'
expect 1 'no case has' "$accel" bench --filter 'absent|'
