#ifndef ACCEL_RUNTIME_MEMORY_ADDRESS_RANGE_H_
#define ACCEL_RUNTIME_MEMORY_ADDRESS_RANGE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/backup.h"
#include "accel/runtime/memory/physical_memory.h"
#include "accel/support/mutex.h"
#include "accel/types.h"

namespace accel::core {

// Reserved addresses. The runtime's table of mappings is authoritative, since
// drivers do not check calls against theirs, and some keep none. The methods
// implement the accel_range functions.
class AddressRange final : public MemoryObject {
 public:
  static absl::StatusOr<std::shared_ptr<AddressRange>> Reserve(
      std::shared_ptr<Device> device, size_t size,
      const accel_reserve_options& options = {});

  // `addresses` lie in `reservation`, the driver's range.
  AddressRange(std::shared_ptr<Device> device, Interval addresses,
               Interval reservation);
  ~AddressRange();

  // Creates adjacent mappings of `sizes` from `offset`, all or none.
  absl::Status Commit(size_t offset, std::span<const size_t> sizes);
  absl::Status Map(size_t offset,
                   const std::shared_ptr<PhysicalMemory>& memory);
  absl::Status Unmap(size_t offset, size_t size);
  // Like Unmap(), for mappings that no work can be using.
  absl::Status UnmapIdle(size_t offset, size_t size);
  absl::Status SetAccess(size_t offset, size_t size,
                         std::span<const accel_mem_access_desc> descs);
  absl::StatusOr<accel_access> GetAccess(size_t offset,
                                         accel_location location) const;
  // Grants `peer` access to the mappings under `span`, in a range that accel
  // manages on a device with `grants_access_in_use`. Never blocks, so the
  // caller may hold a stream's lock. Returns false if that is not possible at
  // the moment.
  static bool TryGrantPeerAccess(Interval span, accel_location peer);
  // Returns the mappings that lie wholly in `span`, in order.
  std::vector<Interval> FindMappingsWithin(Interval span);

  // These are in pause.cc.
  absl::Status Pause(accel_pause_mode mode);
  absl::Status Resume();
  absl::Status CheckNotPaused() const;

 private:
  absl::StatusOr<Interval> GetInterval(size_t offset, size_t size) const;
  absl::Status CheckGrantable(const accel_mem_access_desc& desc) const;

  absl::StatusOr<Interval> GetUnmappedInterval(size_t offset, size_t size) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Fails unless whole mappings cover `span`.
  absl::StatusOr<std::vector<Mapping>> GetWholeMappings(Interval span) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Remove(size_t offset, size_t size, bool may_be_in_use)
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Makes `changed` visible to commands.
  void Publish(std::span<const Mapping> changed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // These change only the driver's state, completely or not at all.
  absl::Status Install(std::span<const Mapping> added);
  absl::Status Uninstall(std::span<const Mapping> removed);
  absl::Status ChangeAccess(std::span<const Mapping> before,
                            std::span<const Mapping> after);
  absl::Status ApplyAccess(const Mapping& mapping);
  // Copies each block to or from `backup_`.
  absl::Status CopyContents(std::span<const Mapping> all,
                            Backup::Direction direction)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Interval reservation_;

  // Held for the whole of a change. Its holder can read `mappings` freely.
  Mutex mutex_;
  // While the range is paused, `mappings` says what resuming will restore.
  accel_pause_mode pause_mode_ ABSL_GUARDED_BY(mutex_) = ACCEL_PAUSE_DISCARD;
  Backup backup_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_ADDRESS_RANGE_H_
