#!/usr/bin/env bash
# Copies the parts of the pinned compilers that compile kernels into
# PREFIX/libexec/accel/compilers, where accel finds them.
set -euo pipefail

if [[ $# -ne 6 ]]; then
  echo "usage: copy_compilers KERNEL_COMPILERS PTX_COMPILER CUDA_TOOLS SPIRV_TOOLS GCC PREFIX" >&2
  exit 2
fi
kernel_compilers=$1 ptx_compiler=$2 cuda_tools=$3 spirv_tools=$4 gcc=$5
output=$6/libexec/accel/compilers

# A failed copy must not replace a working one.
mkdir -p "$(dirname "$output")"
temp_directory=$(mktemp -d "$output.XXXXXX")
trap 'rm -rf "$temp_directory"' EXIT
mkdir "$temp_directory/new"

# copy ENVIRONMENT PATTERN...: keeps the relative paths, and follows links. A
# dangling one is skipped.
copy() (
  cd "$1"
  # shellcheck disable=SC2068 # Expands the patterns.
  find -L ${@:2} -type f -print0 |
    xargs -0 cp --dereference --parents --reflink=auto -t "$temp_directory/new"
)

# Prints the libraries of the environment that its programs load.
list_libraries() (
  cd "$1"
  env -u LD_LIBRARY_PATH ldd "${@:2}" |
    awk -v prefix="$1" 'index($0, "=> " prefix) { print "lib/" $1 }' | sort -u
)

copy "$kernel_compilers" bin/clang-22 bin/ld.lld 'lib/clang/*/include' \
  "$(list_libraries "$kernel_compilers" bin/clang-22 bin/ld.lld)" \
  lib/amdgcn/bitcode lib/libnvrtc.so.13 'lib/libnvrtc-builtins.so.13.?' licenses
copy "$ptx_compiler" lib/libnvrtc.so.12 'lib/libnvrtc-builtins.so.12.?'
copy "$cuda_tools" bin/ptxas nvvm/libdevice licenses
copy "$spirv_tools" bin/spirv-val lib/libSPIRV-Tools.so 'licenses/spirv-tools*'
# Clang recognizes a GCC installation by its crtbegin.o.
copy "$gcc" 'lib/gcc/*/*/crtbegin.o' 'lib/gcc/*/*/include/c++' \
  '*/sysroot/usr/include' 'licenses/sysroot*' 'share/licenses/libstdc++'

chmod -R u=rwX,go=rX "$temp_directory/new"
[[ ! -e $output ]] || mv -T "$output" "$temp_directory/old"
mv -T "$temp_directory/new" "$output"
