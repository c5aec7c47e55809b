#include "accel/support/host_memory.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "accel/support/mutex.h"

namespace accel {
namespace {

// A next-fit allocator. Its pages cost nothing until they are used.
class ReserveAllocator {
 public:
  bool Contains(const void* data) const {
    return reinterpret_cast<uintptr_t>(data) -
               reinterpret_cast<uintptr_t>(bytes_.data()) <
           bytes_.size();
  }

  // Returns null if `size` exceeds kMaxAllocationSize or no free range fits.
  void* Allocate(size_t size, size_t alignment) {
    if (size > kMaxAllocationSize) return nullptr;
    const size_t unit_count =
        std::max<size_t>((size + kUnitSize - 1) / kUnitSize, 1);
    const core::MutexLock lock(mutex_);
    for (size_t begin : {next_unit_, size_t{0}}) {
      for (size_t end = begin; end < kUnitCount;) {
        if (block_lengths_[end] != 0 || GetAddress(begin) % alignment != 0) {
          begin = end += std::max<size_t>(block_lengths_[end], 1);
        } else if (++end - begin == unit_count) {
          block_lengths_[begin] = static_cast<uint16_t>(unit_count);
          next_unit_ = end;
          return &bytes_[begin * kUnitSize];
        }
      }
    }
    return nullptr;
  }

  ABSL_ATTRIBUTE_COLD void Deallocate(const void* data) {
    const core::MutexLock lock(mutex_);
    block_lengths_[(static_cast<const std::byte*>(data) - bytes_.data()) /
                   kUnitSize] = 0;
  }

 private:
  static constexpr size_t kUnitSize = 64;
  static constexpr size_t kUnitCount = (size_t{8} << 20) / kUnitSize;
  static constexpr size_t kMaxAllocationSize = size_t{1} << 20;

  uintptr_t GetAddress(size_t unit) const {
    return reinterpret_cast<uintptr_t>(bytes_.data()) + unit * kUnitSize;
  }

  // NOLINTNEXTLINE(*-member-init): only a static one exists.
  alignas(kUnitSize) std::array<std::byte, kUnitCount * kUnitSize> bytes_;
  // The length of the block that starts at each unit, or 0.
  std::array<uint16_t, kUnitCount> block_lengths_ ABSL_GUARDED_BY(mutex_);
  // Where the next search starts. Never inside a block.
  size_t next_unit_ ABSL_GUARDED_BY(mutex_);
  core::Mutex mutex_;
};

// Zero-initialized: an initializer would be evaluated byte by byte at compile
// time.
ReserveAllocator reserve;

ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE void* AllocateFromReserve(
    size_t size, size_t alignment) {
  void* const data = reserve.Allocate(size, alignment);
  if (data == nullptr) throw std::bad_alloc();
  host_memory_internal::is_exhausted = true;
  return data;
}

void Free(void* data) {
  if (ABSL_PREDICT_FALSE(reserve.Contains(data))) {
    return reserve.Deallocate(data);
  }
  std::free(data);
}

}  // namespace

absl::Status host_memory_internal::CheckForRecovery() {
  // Larger than a typical gap between allocated blocks.
  constexpr size_t kProbeSize = size_t{256} << 10;
  // Volatile, or the compiler would assume that malloc succeeds.
  void* volatile const probe = std::malloc(kProbeSize);
  if (probe == nullptr) {
    return absl::ResourceExhaustedError("out of host memory");
  }
  std::free(probe);
  is_exhausted = false;
  return absl::OkStatus();
}

}  // namespace accel

// The standard library builds the forms for arrays on these. No library of
// accel's exports them.

void* operator new(size_t size) {
  void* const data = std::malloc(size);
  return ABSL_PREDICT_TRUE(data != nullptr)
             ? data
             : accel::AllocateFromReserve(size, 1);
}

void* operator new(size_t size, std::align_val_t alignment) {
  const size_t boundary =
      std::max(static_cast<size_t>(alignment), sizeof(void*));
  void* data = nullptr;
  return posix_memalign(&data, boundary, size) == 0
             ? data
             : accel::AllocateFromReserve(size, boundary);
}

void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return std::malloc(size);
}

void operator delete(void* data) noexcept { accel::Free(data); }

void operator delete(void* data, size_t) noexcept { accel::Free(data); }

void operator delete(void* data, std::align_val_t) noexcept {
  accel::Free(data);
}

void operator delete(void* data, size_t, std::align_val_t) noexcept {
  accel::Free(data);
}
