#ifndef ACCEL_RUNTIME_TRANSFER_PARALLEL_COPY_H_
#define ACCEL_RUNTIME_TRANSFER_PARALLEL_COPY_H_

#include <cstddef>

#include "accel/runtime/address/strided_region.h"

namespace accel::core {

enum class StoreMode { kCached, kNonTemporal };

// Returns the mode for a destination of `size` bytes that the host reads next.
inline StoreMode ChooseStoreMode(size_t size) {
  return size < size_t{32} << 20 ? StoreMode::kCached : StoreMode::kNonTemporal;
}

// Copies `src` to `dst` like CopyOnHost(). A large copy uses several threads,
// since one core cannot saturate the link to a GPU.
void CopyInParallel(const StridedRegion& dst, const StridedRegion& src,
                    StoreMode store_mode);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_PARALLEL_COPY_H_
