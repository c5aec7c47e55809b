#!/usr/bin/env bash
# On an NVIDIA GPU, times the nine workloads as accel compiles them beside the
# same file from nvcc, and a cached load beside a compile. Needs g++ and nvcc.
#   tools/kernel_bench/against_nvcc.sh PREFIX
set -euo pipefail

prefix=$(realpath "${1:?usage: against_nvcc.sh PREFIX}")
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kernels=tests/conformance/kernels
export ACCEL_DEVICE=${ACCEL_DEVICE:-cuda} ACCEL_CACHE_DIR=$scratch/cache
export CUDA_HOME=${CUDA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")}
# The driver's own cache would shorten the compile.
export CUDA_CACHE_DISABLE=1

g++ -std=c++20 -O2 -I "$prefix/include" -I . tools/kernel_bench/kernel_bench.cc \
  $kernels/workloads.cc -L "$prefix/lib" -Wl,-rpath,"$prefix/lib" -laccel \
  -o "$scratch/kernel_bench"
nvcc -std=c++20 -cubin -arch="${NVCC_ARCH:-native}" $kernels/workloads.cu -o "$scratch/nvcc.cubin"

# Prints the median of the microseconds that five new processes take to load.
median_load() {
  for _ in 1 2 3 4 5; do "$scratch/kernel_bench" load "$1"; done | sort -n | sed -n 3p
}
for source in $kernels/workloads.cu $kernels/modules.cu; do
  compiled=$(ACCEL_CACHE_MEGABYTES=0 median_load "$source")
  "$scratch/kernel_bench" load "$source" >/dev/null
  cached=$(median_load "$source")
  echo "$source: compiled $compiled us, cached $cached us, $((compiled / cached)) times faster"
done

echo "accel's compile, then nvcc's, on"
"$scratch/kernel_bench" run "${SIDE:-4096}" $kernels/workloads.cu "$scratch/nvcc.cubin"
