// Feeds each input to every parser of images and of source.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "accel/compiler/files.h"
#include "accel/compiler/includes.h"
#include "accel/compiler/source.h"
#include "accel/compiler/target.h"
#include "accel/image/bundle.h"
#include "accel/image/compress_for_testing.h"
#include "accel/image/compressed_bundle.h"
#include "accel/image/format.h"
#include "accel/image/kernel_names.h"
#include "accel/image/metadata.h"
#include "accel/image/sample_bundle.h"
#include "backends/cuda/image.h"
#include "backends/hip/code_object.h"
#include "backends/hip/target.h"

namespace accel {
namespace {

constexpr std::string_view kSourceSeed = R"seed(
#include <cstdint>
namespace n { extern __shared__ int a[], b[][2];
template <int N> __global__ void t(int* p = 0) { R"(})"; /* { */ }
template __global__ void n::t<1>(int*);
extern "C" __global__ __launch_bounds__(1) void k() { ACCEL_CONSTANT(1, '}'); }}
)seed";

void ParseImage(std::string_view bytes) {
  DetectFormat(bytes);
  DecompressBundle(bytes, /*max_size=*/size_t{1} << 20).IgnoreError();
  if (const absl::StatusOr<Bundle> bundle = ParseBundle(bytes); bundle.ok()) {
    compiler::UnpackSource(bundle->source).IgnoreError();
    for (const BundleEntry& entry : bundle->entries) {
      compiler::ParseTarget(entry.target).IgnoreError();
      cuda::RankTarget(entry.target, 90);
      hip::RankTarget(entry.target, "gfx942:xnack-", true);
    }
  }
  ListKernels(bytes).IgnoreError();
  ListVariables(bytes);
  ParseMetadata(bytes).IgnoreError();
  cuda::CheckImage(bytes).IgnoreError();
  hip::ParseCodeObject(bytes).IgnoreError();
}

void ParseText(std::string_view text) {
  compiler::SplitFlags(text).IgnoreError();
  const accel_constant constant = {.id = 1};
  compiler::CheckConstantsExist(text, {&constant, 1}).IgnoreError();
  // Without a slash, an include stays within a directory that does not exist.
  if (!text.contains('/')) {
    compiler::ExpandIncludes({.text = text, .path = "absent/source.cu"});
  }
}

std::vector<std::string> MakeSeeds() {
  const BundleEntry small[] = {{"amdgcn-amd-amdhsa--gfx942:xnack-", "a"},
                               {"nvptx64-nvidia-cuda--sm_90", "b"}};
  std::vector<std::string> seeds = {
      std::string(kSourceSeed), "#include \"a.h\"\n",
      WriteBundle(small, compiler::PackSource({.text = "c"})),
      // The header of an empty fatbin.
      std::string("\x50\xED\x55\xBA\1\0\x10\0\0\0\0\0\0\0\0\0", 16)};
  seeds.push_back(
      CompressBundle(WriteBundle(small), 1, CompressionMethod::kZlib));
  seeds.push_back(
      CompressBundle(WriteBundle(small), 3, CompressionMethod::kZstd));
  const std::vector<BundleEntry> entries = ReadBundle(SampleBundle()).value();
  for (const BundleEntry& entry : entries) seeds.emplace_back(entry.image);
  seeds.emplace_back(entries[0].metadata);
  return seeds;
}

}  // namespace
}  // namespace accel

// Writes the seeds and adds their directory to the arguments.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const char* const seed_directory = std::getenv("TEST_TMPDIR");
  if (seed_directory == nullptr) return 0;
  int index = 0;
  for (const std::string& seed : accel::MakeSeeds()) {
    const std::string path = seed_directory + ("/" + std::to_string(index++));
    if (!accel::compiler::WriteFile(path, seed).ok()) std::abort();
  }
  static auto& arguments = *new std::vector<char*>(*argv, *argv + *argc);
  arguments.insert(arguments.end(),
                   {const_cast<char*>(seed_directory), nullptr});
  *argv = arguments.data();
  ++*argc;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  accel::ParseImage(bytes);
  // The images are large, and slow to read as text.
  if (size < 1024) accel::ParseText(bytes);
  return 0;
}
