#include "tests/hip/hsa/blit_kernels.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {
namespace {

constexpr std::string_view kPrefix = "__amd_rocclr_";

using Arguments = std::span<const void* const>;

template <typename T>
T GetArgument(Arguments arguments, size_t index) {
  T value;
  std::memcpy(&value, arguments[index], sizeof(value));
  return value;
}

void RepeatPattern(std::span<const std::byte> pattern,
                   std::span<std::byte> dst) {
  Require(dst.size() % pattern.size() == 0, "a fill is of whole patterns");
  std::ranges::copy(pattern, dst.begin());
  for (size_t filled_size = pattern.size(); filled_size < dst.size();
       filled_size *= 2) {
    std::memcpy(&dst[filled_size], dst.data(),
                std::min(filled_size, dst.size() - filled_size));
  }
}

// (dst, pattern, units in the pattern, bytes in a unit, end of dst, ...)
void Fill(Arguments arguments) {
  const size_t pattern_size = size_t{GetArgument<uint32_t>(arguments, 2)} *
                              GetArgument<uint32_t>(arguments, 3);
  RepeatPattern({GetArgument<std::byte*>(arguments, 1), pattern_size},
                {GetArgument<std::byte*>(arguments, 0),
                 GetArgument<std::byte*>(arguments, 4)});
}

// (dst for units of 1 byte, of 2, of 4, of 8, pattern, units in the pattern,
// offset, width, height, pitch)
void FillRows(Arguments arguments) {
  auto* const base = GetArgument<std::byte*>(arguments, 0);
  Require(base != nullptr, "HIP fills rows with bytes only");
  for (uint64_t row = 0; row < GetArgument<uint64_t>(arguments, 8); ++row) {
    RepeatPattern({GetArgument<std::byte*>(arguments, 4),
                   GetArgument<uint32_t>(arguments, 5)},
                  {base + GetArgument<uint64_t>(arguments, 6) +
                       row * GetArgument<uint64_t>(arguments, 9),
                   GetArgument<uint64_t>(arguments, 7)});
  }
}

// (src, dst, bytes, ...)
void Copy(Arguments arguments) {
  std::memcpy(GetArgument<void*>(arguments, 1),
              GetArgument<void*>(arguments, 0),
              GetArgument<uint64_t>(arguments, 2));
}

// (src, dst, layout of src, layout of dst, extent)
void CopyRows(Arguments arguments) {
  // All in units.
  struct Layout {
    uint64_t pitch, slice_pitch, offset;
  };
  struct Extent {
    uint64_t width, height, depth, unit_bytes;
  };
  const auto extent = GetArgument<Extent>(arguments, 4);
  const auto row = [&](size_t side, uint64_t y, uint64_t z) {
    const auto layout = GetArgument<Layout>(arguments, 2 + side);
    return GetArgument<std::byte*>(arguments, side) +
           extent.unit_bytes *
               (layout.offset + y * layout.pitch + z * layout.slice_pitch);
  };
  for (uint64_t z = 0; z < extent.depth; ++z) {
    for (uint64_t y = 0; y < extent.height; ++y) {
      std::memcpy(row(1, y, z), row(0, y, z), extent.width * extent.unit_bytes);
    }
  }
}

}  // namespace

bool IsBlitKernel(std::string_view name) { return name.starts_with(kPrefix); }

void RunBlitKernel(std::string_view name, Arguments arguments) {
  name.remove_prefix(kPrefix.size());
  if (name == "fillBufferAligned") return Fill(arguments);
  if (name == "fillBufferAligned2D") return FillRows(arguments);
  if (name == "copyBuffer") return Copy(arguments);
  if (name.starts_with("copyBufferRect")) return CopyRows(arguments);
  ReportViolation(absl::StrCat("the fake knows the kernel ", kPrefix, name));
}

}  // namespace accel::fake_gpu
