// The memory of one torch.cuda.MemPool. PyTorch requests whole segments, and
// suballocates tensors itself. Each segment is an address range, so that it can
// be allocated and freed regardless of the state of the others.

#ifndef INTEGRATIONS_TORCH_POOL_POOL_H_
#define INTEGRATIONS_TORCH_POOL_POOL_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "accel/accel.hpp"
#include "integrations/common/mutex.h"

namespace accel::pytorch {

struct Segment {
  Device device;
  AddressRange range;
  // nullopt unless the segment is paused.
  std::optional<PauseMode> pause_mode;
};

// Thread-safe. Failures throw accel::Error.
class Pool {
 public:
  // `backend` is "cuda" or "hip". PyTorch and accel both use the vendor's
  // device indices.
  explicit Pool(std::string backend) : backend_(std::move(backend)) {}

  // Returns a new segment, which is resident even if the others are paused.
  void* Allocate(size_t size, int device);
  // Frees the segment at `data`, which work on the native `stream` and on the
  // default stream may still use.
  void Free(void* data, void* stream);

  // Each applies to every segment or, if it fails, restores their previous
  // state. accel does not know PyTorch's streams, so the caller synchronizes
  // them first.
  void Pause(PauseMode mode) { SetPauseState(mode); }
  void Resume() { SetPauseState(std::nullopt); }

  // Bytes in segments, on one device or on all.
  struct Usage {
    size_t resident = 0;
    size_t paused = 0;
  };
  Usage GetUsage(std::optional<int> device = std::nullopt);

 private:
  void SetPauseState(std::optional<PauseMode> target);

  const std::string backend_;
  integrations::Mutex mutex_;
  std::map<int, Device> devices_ ACCEL_GUARDED_BY(mutex_);
  std::map<void*, Segment> segments_ ACCEL_GUARDED_BY(mutex_);
};

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_POOL_POOL_H_
