#include "accel/runtime/memory/sharing.h"

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/memory/physical_memory.h"
#include "accel/runtime/memory/side_stream.h"
#include "accel/support/status.h"

namespace accel::core {

absl::StatusOr<std::shared_ptr<PhysicalMemory>> CreateShareableMemory(
    const std::shared_ptr<Device>& device, size_t size) {
  ACCEL_ASSIGN_OR_RETURN(
      auto block,
      PhysicalMemory::Create(device, size, PhysicalMemory::Origin::kShareable));
  ACCEL_ASSIGN_OR_RETURN(const auto range, AddressRange::Reserve(device, size));
  ACCEL_RETURN_IF_ERROR(range->Map(0, block));
  const accel_memset_desc zeros = {.dst = ToPointer(range->bytes.begin),
                                   .width = size,
                                   .pitch = size,
                                   .slice_pitch = size};
  ACCEL_RETURN_IF_ERROR(
      RunOnSideStream(*device, [&](accel_native_stream stream) {
        return device->Call(&accel_plugin::fill, stream, &zeros);
      }));
  ACCEL_RETURN_IF_ERROR(range->UnmapIdle(0, size));
  return block;
}

}  // namespace accel::core
