// Fills and copies.

#ifndef BACKENDS_LEVEL_ZERO_TRANSFERS_H_
#define BACKENDS_LEVEL_ZERO_TRANSFERS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "accel/types.h"
#include "backends/level_zero/stream.h"

namespace accel::level_zero {

// Submits the fill `desc`, which has one row.
absl::Status SubmitFill(CommandSink& sink, const accel_memset_desc& desc);

enum class CopyPath : uint8_t {
  kSameMemoryKind,
  kHostAndDevice,
  // The same, on a copy engine if the copy is large enough.
  kHostAndDeviceOffloaded,
};

// Submits the copy `desc`, which has one slice.
absl::Status SubmitCopy(CommandSink& sink, const accel_copy_desc& desc,
                        CopyPath path);

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_TRANSFERS_H_
