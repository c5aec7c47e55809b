// The vendor's own calls, made as a program without accel would make them.

#ifndef TOOLS_BENCH_BASELINE_H_
#define TOOLS_BENCH_BASELINE_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"
#include "backends/common/vendor_library.h"

namespace accel::bench {

// Enqueues some work once. Empty where the vendor has no such call.
using Job = std::function<void()>;

// Work that `prepare` enqueues, and that `run` then starts and waits for.
struct PreparedJob {
  Job prepare = {};
  Job run = {};
};

// An API call, or the creation and destruction of one object.
enum class Call {
  kCreateStream,
  kCreateEvent,
  kRecordEvent,
  kWaitEvent,
  kQueryEvent,
  kQueryStream,
  kSynchronize,
  kCallback,
  kMemoryUsage,
  kQueryPointer,
  kAllocate,
  kAllocateHost,
  kAllocateFromPool,
  kCommit,
};

// Jobs run on a stream of the baseline's own. Failures throw. The base class
// has no jobs, and serves where there is nothing to compare with.
class Baseline {
 public:
  virtual ~Baseline() = default;

  virtual std::string name() const { return "nothing"; }

  // Writes the same bytes in as few calls as the vendor allows, though perhaps
  // with a shorter element than `desc` has. Its pitches are not 0.
  virtual Job Fill(const MemsetDesc& /*desc*/) { return {}; }
  // Copies `desc`, whose pitches are not 0 and whose slices are whole rows.
  virtual Job Copy(const CopyDesc& /*desc*/) { return {}; }
  // Performs independent single-row copies in one call.
  virtual Job CopyBatch(const std::vector<CopyDesc>& /*descs*/) { return {}; }
  // Launches one thread of `store` in bench_kernels.cu.
  virtual Job Launch(std::string_view /*bundle*/, void* /*target*/) {
    return {};
  }
  // Launches `store` on a second stream and then on the first, ordered by
  // events.
  virtual Job HandOff(std::string_view /*bundle*/, void* /*target*/) {
    return {};
  }
  // Launches `store` between a host function that waits for the host and one
  // that wakes it.
  virtual PreparedJob HostRoundTrip(std::string_view /*bundle*/,
                                    void* /*target*/) {
    return {};
  }

  // Launches the vendor's capture of what `enqueue` submits to `stream`.
  virtual Job Capture(const Stream& /*stream*/, const Job& /*enqueue*/) {
    return {};
  }

  // Returns a job that performs `call` on its own objects. A thread calls
  // AttachThread() before it runs one.
  virtual Job MakeCall(Call /*call*/, size_t /*size*/) { return {}; }
  virtual void AttachThread() {}

  virtual void Synchronize() {}
};

// Each requires `device` to be open, so that its vendor's library is loaded.
std::unique_ptr<Baseline> MakeBaseline(const DeviceInfo& device);

std::unique_ptr<Baseline> MakeCudaBaseline(const DeviceInfo& device);
std::unique_ptr<Baseline> MakeHipBaseline(const DeviceInfo& device);
std::unique_ptr<Baseline> MakeLevelZeroBaseline(const DeviceInfo& device);

// Opens the instance of a vendor's library that its plugin has loaded.
backend::VendorLibrary OpenLoadedLibrary(const char* override_variable,
                                         std::vector<std::string> sonames);

}  // namespace accel::bench

#endif  // TOOLS_BENCH_BASELINE_H_
