#!/usr/bin/env bash
# Runs a program on the fake driver, under the real Level Zero loader with its
# validation layer and leak checker. A reported leak fails it.
#   with_fake_driver.sh PROGRAM [ARGUMENT...]
set -euo pipefail

loader=$(realpath external/level_zero/prefix/lib/libze_loader.so.1)
export ACCEL_LEVEL_ZERO_LIBRARY=$loader
export ACCEL_DEVICE=level_zero
export ZE_ENABLE_ALT_DRIVERS=$PWD/tests/level_zero/driver/libze_fake_gpu.so
# Handle lifetime checks stay off: they reject valid appends to immediate lists.
export ZE_ENABLE_VALIDATION_LAYER=1
export ZE_ENABLE_PARAMETER_VALIDATION=1
export ZEL_ENABLE_BASIC_LEAK_CHECKER=1

export OCL_ICD_VENDORS=${FAKE_ZE_OPENCL_PREFIX:-${loader%/lib/*}}/etc/OpenCL/vendors
export POCL_CACHE_DIR=$TEST_TMPDIR/pocl
# One build of each kernel, not one for each block size.
export POCL_WORK_GROUP_SPECIALIZATION=0
# The groups of a cooperative launch run concurrently, however few cores there are.
export POCL_CPU_MAX_CU_COUNT=4

log=$TEST_TMPDIR/output
"$@" 2>&1 | tee "$log"
if ! grep -q 'Check balance of create/destroy calls' "$log"; then
  echo "FAILED: the loader's leak checker did not run"
  exit 1
fi
# The checker does not count zeEventCounterBasedCreate, so it sees too many
# events destroyed. The fake driver checks those itself.
if grep 'LEAK = ' "$log" | grep -v 'zeEventDestroy .*LEAK = -'; then
  echo "FAILED: the loader's leak checker reports a leak"
  exit 1
fi
