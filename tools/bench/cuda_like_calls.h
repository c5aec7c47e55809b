#ifndef TOOLS_BENCH_CUDA_LIKE_CALLS_H_
#define TOOLS_BENCH_CUDA_LIKE_CALLS_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "backends/common/cuda_like/descriptors.h"
#include "backends/common/cuda_like/errors.h"
#include "tools/bench/baseline.h"
#include "tools/or_throw.h"

namespace accel::bench {

// Baseline::MakeCall() for the calls that CUDA and HIP have in common, with the
// objects that one thread needs for them.
template <typename Api>
class CudaLikeCalls {
 public:
  CudaLikeCalls(const Api& api, int device, size_t size)
      : api_(api), device_(device), size_(size) {
    Invoke(api_.create_stream, &stream_, Api::kStreamNonBlocking, 0);
    Invoke(api_.create_event, &event_, Api::kEventUntimed);
    Invoke(api_.create_event, &timed_event_, 0);
    Invoke(api_.record_event, event_, stream_);
    Invoke(api_.synchronize_stream, stream_);
  }
  CudaLikeCalls(const CudaLikeCalls&) = delete;
  CudaLikeCalls& operator=(const CudaLikeCalls&) = delete;
  ~CudaLikeCalls() {
    api_.synchronize_stream(stream_);
    if (range_) api_.unreserve(range_, size_);
    api_.destroy_event(timed_event_);
    api_.destroy_event(event_);
    api_.destroy_stream(stream_);
  }

  Api::Stream stream() const { return stream_; }

  void Invoke(const auto& function, auto... args) const {
    OrThrow(cuda_like::ToStatus(api_, function.name(), function(args...)));
  }

  // Performs `call`. Returns false if it is not one of the common ones.
  bool RunCall(Call call) {
    typename Api::Stream stream = nullptr;
    typename Api::Event event = nullptr;
    typename Api::Pointer memory = {};
    void* pinned = nullptr;
    size_t free = 0;
    size_t total = 0;
    switch (call) {
      case Call::kCreateStream:
        Invoke(api_.create_stream, &stream, Api::kStreamNonBlocking, 0);
        Invoke(api_.destroy_stream, stream);
        return true;
      case Call::kCreateEvent:
        Invoke(api_.create_event, &event, 0);
        Invoke(api_.destroy_event, event);
        return true;
      case Call::kRecordEvent:
        Invoke(api_.record_event, timed_event_, stream_);
        return true;
      case Call::kWaitEvent:
        Invoke(api_.wait_event, stream_, event_, 0);
        return true;
      case Call::kQueryEvent:
        Invoke(api_.query_event, event_);
        return true;
      case Call::kQueryStream:
        Invoke(api_.query_stream, stream_);
        return true;
      case Call::kSynchronize:
        Invoke(api_.synchronize_stream, stream_);
        return true;
      case Call::kMemoryUsage:
        Invoke(api_.memory_usage, &free, &total);
        return true;
      case Call::kAllocate:
        Invoke(api_.allocate, &memory, size_);
        Invoke(api_.free, memory);
        return true;
      case Call::kAllocateHost:
        Invoke(api_.allocate_pinned, &pinned, size_, Api::kPinnedForAllDevices);
        Invoke(api_.free_pinned, pinned);
        return true;
      case Call::kCommit:
        CommitAndUnmap();
        return true;
      default:
        return false;
    }
  }

 private:
  void CommitAndUnmap() {
    if (!range_) Invoke(api_.reserve, &range_, size_, 0, range_, 0);
    const auto properties = cuda_like::MakeAllocationProperties<Api>(device_);
    const auto access = cuda_like::ToAccessDesc<Api>(
        {{.index = static_cast<uint32_t>(device_)}, ACCEL_ACCESS_READ_WRITE});
    typename Api::PhysicalMemory physical_memory = {};
    Invoke(api_.create_physical, &physical_memory, size_, &properties, 0);
    Invoke(api_.map, range_, size_, 0, physical_memory, 0);
    Invoke(api_.set_access, range_, size_, &access, 1);
    Invoke(api_.unmap, range_, size_);
    Invoke(api_.destroy_physical, physical_memory);
  }

  const Api& api_;
  const int device_;
  const size_t size_;
  Api::Stream stream_ = nullptr;
  Api::Event event_ = nullptr;
  Api::Event timed_event_ = nullptr;
  Api::Pointer range_ = {};
};

}  // namespace accel::bench

#endif  // TOOLS_BENCH_CUDA_LIKE_CALLS_H_
