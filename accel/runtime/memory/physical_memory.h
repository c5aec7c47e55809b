#ifndef ACCEL_RUNTIME_MEMORY_PHYSICAL_MEMORY_H_
#define ACCEL_RUNTIME_MEMORY_PHYSICAL_MEMORY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/mutex.h"

namespace accel::core {

// Fails unless the device has virtual memory and `value` is a multiple of its
// granularity. `what` names the value.
absl::Status CheckGranular(const Device& device, const char* what,
                           size_t value);

// Like CheckGranular(), for `size`, which also must not be 0.
absl::Status CheckGranularSize(const Device& device, size_t size);

absl::Status CheckFitsInDevice(const Device& device, size_t size);

// A block of memory without an address. Its handle and its mappings share it.
// No method is called with a stream locked.
class PhysicalMemory {
 public:
  enum class Origin { kPrivate, kShareable, kImported };

  // A shareable block must be cleared before the user gets it; see sharing.h.
  static absl::StatusOr<std::shared_ptr<PhysicalMemory>> Create(
      std::shared_ptr<Device> device, size_t size,
      Origin origin = Origin::kPrivate);
  static absl::StatusOr<std::shared_ptr<PhysicalMemory>> Import(
      std::shared_ptr<Device> device, int fd, size_t size, accel_access access);

  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;
  ~PhysicalMemory();

  Device& device() const { return *device_; }
  size_t size() const { return size_; }
  accel_access max_access() const { return max_access_; }
  absl::StatusOr<int> Export() const;

  // Return its canonical address for aliases.h, if it is mapped twice, and if
  // an import may be the same memory, respectively.
  std::optional<uintptr_t> GetAliasBase() const;
  std::optional<uintptr_t> GetSharedBase() const;
  // Returns whether either of those holds for any block.
  static bool AnyIsAliased() { return extra_mappings_ != 0 || imports_ != 0; }
  // Returns whether this block or `other` is an import, and their sizes and
  // file descriptors do not show that they are different memory.
  bool MayBeSameMemoryAs(const PhysicalMemory& other) const;

  // Maps the block at `address`, in a range of `mapper`.
  absl::Status Map(Device& mapper, void* address);
  absl::Status Unmap(Device& mapper, void* address);

  // Calls `map`, during which the block cannot be paused. Fails if it is
  // paused, and reallocates its memory if the range that paused it has been
  // destroyed.
  absl::Status RunUnpaused(absl::FunctionRef<absl::Status()> map)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // Gives one range, which has all `mappings` of the block, exclusive use of it
  // until EndPause(). That range may Release() and Acquire() its memory.
  absl::Status BeginPause(size_t mappings) ABSL_LOCKS_EXCLUDED(mutex_);
  void EndPause();
  void Release();
  absl::Status Acquire();

 private:
  PhysicalMemory(std::shared_ptr<Device> device, size_t size, Origin origin,
                 accel_access max_access);

  static inline std::atomic<size_t> extra_mappings_ = 0;
  static inline std::atomic<size_t> imports_ = 0;
  static inline std::atomic<uintptr_t> next_offset_ = 0;

  const std::shared_ptr<Device> device_;
  const size_t size_;
  const Origin origin_;
  const accel_access max_access_;
  const uintptr_t offset_ = next_offset_.fetch_add(size_);
  std::atomic<size_t> mappings_ = 0;
  // Identifies the file that it was exported as or imported from; else 0.
  mutable std::atomic<uint64_t> file_id_ = 0;

  // Makes RunUnpaused() and BeginPause() mutually exclusive.
  Mutex mutex_;
  std::atomic<bool> is_paused_ = false;
  std::optional<accel_native_memory> native_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_PHYSICAL_MEMORY_H_
