#!/usr/bin/env bash
# Times the nine workloads on `cpu`, and their SPIR-V on PoCL through the Level
# Zero fake driver.
#   ./dev run //tools/kernel_bench:against_pocl [SIDE]
set -euo pipefail

loader=$(realpath external/level_zero/prefix/lib/libze_loader.so.1)
POCL_CACHE_DIR=$(mktemp -d)
trap 'rm -rf "$POCL_CACHE_DIR"' EXIT
export POCL_CACHE_DIR ACCEL_LEVEL_ZERO_LIBRARY=$loader
export ZE_ENABLE_ALT_DRIVERS=$PWD/tests/level_zero/driver/libze_fake_gpu.so
export OCL_ICD_VENDORS=${loader%/lib/*}/etc/OpenCL/vendors

for device in cpu level_zero; do
  ACCEL_DEVICE=$device tools/kernel_bench/kernel_bench run "${1:-1024}" \
    tests/conformance/kernels/workloads.accel
done
