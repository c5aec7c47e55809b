#include "accel/compiler/dialect.h"

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "accel/compiler/dialect_files.h"

namespace accel::compiler {
namespace {

enum class Kind {
  kDialect,
  kFreestanding,
  kLibrary,
  // A library whose headers are empty in freestanding mode.
  kHostedLibrary,
};
using enum Kind;

// Headers that source includes, and the file of the dialect that they stand
// for.
struct Aliases {
  Kind kind;
  std::string_view file;
  // Separated by spaces. Each takes the place of the "*" in `pattern`.
  std::string_view names;
  std::string_view pattern = "*";
};

constexpr std::string_view kCubNames =
    "block/block_exchange block/block_load block/block_merge_sort "
    "block/block_radix_sort block/block_reduce block/block_scan "
    "block/block_store device/device_radix_sort device/device_reduce "
    "device/device_scan device/device_select thread/thread_operators "
    "util_allocator util_type warp/warp_exchange warp/warp_load "
    "warp/warp_merge_sort warp/warp_reduce warp/warp_scan warp/warp_store";

constexpr Aliases kAliases[] = {
    // The C and C++ library.
    {kFreestanding, "prelude.h", "stdio.h cstdio"},
    {kFreestanding, "assertions.h", "assert.h cassert"},
    {kFreestanding, "standard.h",
     "stdint.h cstdint stddef.h cstddef limits.h climits float.h cfloat "
     "math.h cmath"},
    {kHostedLibrary, "api/openmp.h", "omp.h"},

    // Device code in CUDA's spelling.
    {kDialect, "prelude.h",
     "builtin_types cuda_gl_interop cuda_profiler_api cuda_runtime "
     "cuda_runtime_api device_functions device_launch_parameters "
     "driver_functions "
     "driver_types vector_functions vector_types",
     "*.h"},
    {kDialect, "half.h", "cuda_fp16.h"},
    {kDialect, "bfloat16.h", "cuda_bf16.h"},
    {kDialect, "fp8.h", "cuda_fp8.h"},
    {kDialect, "fp4.h", "cuda_fp4.h"},
    {kLibrary, "library/cooperative_groups.h",
     ".h /memcpy_async.h /reduce.h /scan.h", "cooperative_groups*"},
    {kLibrary, "library/cub.h", "cub/cub.cuh"},
    {kLibrary, "library/cub.h", kCubNames, "cub/*.cuh"},
    {kLibrary, "library/cuda_complex.h", "cuComplex.h"},
    {kLibrary, "library/cuda_rand_kernel.h", "curand_kernel.h"},
    {kLibrary, "library/math_constants.h", "math_constants.h"},
    {kLibrary, "library/pipeline.h",
     "cuda_pipeline.h cuda_pipeline_primitives.h"},
    {kLibrary, "library/wmma.h", "mma.h"},
    {kHostedLibrary, "library/libcudacxx.h",
     "functional std/array std/bit std/cmath std/cstddef std/cstdint "
     "std/functional std/limits std/span std/tuple std/type_traits std/utility",
     "cuda/*"},
    {kHostedLibrary, "library/libcudacxx_atomic.h", "cuda/atomic"},
    {kHostedLibrary, "library/libcudacxx_pipeline.h", "cuda/pipeline"},
    {kHostedLibrary, "library/standard_complex.h",
     "cuda/std/complex thrust/complex.h"},

    // Device code in HIP's spelling.
    {kDialect, "hip.h",
     "hip_common hip_ext hip_runtime hip_runtime_api hip_vector_types "
     "hip_version math_functions",
     "hip/*.h"},
    {kDialect, "half.h", "hip/hip_fp16.h"},
    {kDialect, "bfloat16.h", "hip/hip_bf16.h"},
    {kDialect, "hip_bfloat16.h", "hip/hip_bfloat16.h"},
    {kDialect, "hip_fp8.h", "hip/hip_fp8.h"},
    {kLibrary, "library/group_algorithms.h",
     "hip_cooperative_groups cooperative_groups/memcpy_async "
     "cooperative_groups/hip_reduce "
     "cooperative_groups/hip_scan",
     "hip/*.h"},
    {kLibrary, "library/hipcub.h", "hipcub/hipcub.hpp"},
    {kLibrary, "library/hipcub.h", kCubNames, "hipcub/*.hpp"},
    {kLibrary, "library/hip_complex.h", "hip/hip_complex.h"},
    {kLibrary, "library/hip_rand_kernel.h", "hiprand/hiprand_kernel.h"},
    {kLibrary, "library/wmma_rocm.h", "rocwmma/rocwmma.hpp"},

    // Device code in accel's own spelling.
    {kLibrary, "library/prefetch.h", "accel/prefetch.h"},
    {kLibrary, "library/wmma_portable.h", "accel/wmma.h"},

    // Host code.
    {kHostedLibrary, "api/annotations.h",
     "nvToolsExt.h nvtx3/nvToolsExt.h nvtx3/nvToolsExtCudaRt.h "
     "roctracer/roctx.h rocprofiler-sdk-roctx/roctx.h"},
    {kDialect, "api/driver.h", "cuda.h"},
    {kHostedLibrary, "api/cuda_blas.h", "cublas_v2.h"},
    {kHostedLibrary, "api/cuda_blas_lt.h", "cublasLt.h"},
    {kHostedLibrary, "api/cuda_fft.h", "cufft.h"},
    {kHostedLibrary, "api/cuda_rand.h", "curand.h"},
    {kHostedLibrary, "api/cuda_rtc.h", "nvrtc.h"},
    {kHostedLibrary, "api/hip_blas.h", "hipblas/hipblas.h"},
    {kHostedLibrary, "api/hip_blas_lt.h", "hipblaslt/hipblaslt.h"},
    {kHostedLibrary, "api/hip_fft.h", "hipfft/hipfft.h"},
    {kHostedLibrary, "api/hip_rand.h", "hiprand/hiprand.h"},
    {kHostedLibrary, "api/hip_rtc.h", "hip/hiprtc.h"},
    {kHostedLibrary, "api/thrust.h",
     "binary_search copy count device_ptr device_vector execution_policy "
     "extrema fill for_each functional generate host_vector pair reduce remove "
     "scan sequence sort transform tuple unique gather inner_product "
     "transform_reduce",
     "thrust/*.h"},
    {kHostedLibrary, "api/thrust.h",
     "constant counting discard permutation transform zip",
     "thrust/iterator/*_iterator.h"},
};

std::string_view GetDirectory(Kind kind) {
  if (kind == kDialect) return kDialectDirectory;
  return kind == kFreestanding ? kFreestandingDirectory : kLibraryDirectory;
}

// Owns the text of the headers that only include another.
struct HeaderTable {
  HeaderTable() {
    for (const auto& [name, content] : DialectFiles()) {
      headers.push_back({absl::StrCat("accel/dialect/", name), content});
    }
    for (const auto& [kind, file, names, pattern] : kAliases) {
      const std::string& content = contents.emplace_back(
          absl::StrCat(kind == kHostedLibrary ? "#ifdef __ACCEL_HOSTED\n" : "",
                       "#include <accel/dialect/", file, ">\n",
                       kind == kHostedLibrary ? "#endif\n" : ""));
      for (const std::string_view name : absl::StrSplit(names, ' ')) {
        headers.push_back({absl::StrReplaceAll(pattern, {{"*", name}}), content,
                           GetDirectory(kind)});
      }
    }
  }

  std::deque<std::string> contents;
  std::vector<Header> headers;
};

}  // namespace

std::span<const Header> DialectHeaders() {
  static const auto* const table = new HeaderTable;
  return table->headers;
}

}  // namespace accel::compiler
