// Checks the effect of a kernel fault on its stream and on every waiter. A
// fault destroys a GPU context permanently, so each case needs its own process.
//
//   device_fault DEVICE running|deferred|known
//
// The stream's signals are enqueued while the work before the fault is running
// (`running`), while all of it is deferred behind a wait (`deferred`), or after
// the fault has been detected (`known`). On the `faulty` backend, the plugin
// simulates the fault.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <string_view>
#include <thread>

#include "accel/accel.hpp"
#include "tests/conformance/test_bundle.h"
#include "tests/core/faulty_plugin.h"

namespace accel::fault_injection {
namespace {

// SIGALRM terminates the process after this time if a waiter is never woken.
constexpr unsigned kTimeoutSeconds = 60;

// Returns the name of the error for a store to a null pointer on `backend`.
std::string_view GetFaultName(std::string_view backend) {
  if (backend == "cuda") return "CUDA_ERROR_ILLEGAL_ADDRESS";
  if (backend == "hip") return "hipErrorIllegalAddress";
  if (backend == "level_zero") return "ZE_RESULT_ERROR_DEVICE_LOST";
  return "an injected fault";
}

bool IsFaultCode(Code code) {
  return code == Code::kInternal || code == Code::kUnavailable;
}

// For a waiter on a semaphore, whose signal may have been dropped.
bool IsFaultOrAbortCode(Code code) {
  return IsFaultCode(code) || code == Code::kAborted;
}

bool IsAbortCode(Code code) { return code == Code::kAborted; }

class Report {
 public:
  explicit Report(std::string_view fault_name) : fault_name_(fault_name) {}

  bool has_passed() const { return has_passed_; }

  void Expect(bool condition, std::string_view what,
              std::string_view detail = "") {
    std::cout << (condition ? "ok      " : "FAILED  ") << what
              << (detail.empty() ? "" : ": ") << detail << '\n'
              << std::flush;
    has_passed_ &= condition;
  }

  // Expects `call` to throw an error that names the fault.
  void ExpectError(std::string_view what, bool (*is_expected)(Code),
                   const std::function<void()>& call) {
    try {
      call();
      Expect(false, what, "no error");
    } catch (const Error& error) {
      const std::string_view message = error.what();
      Expect(is_expected(error.code()) && message.contains(fault_name_), what,
             message);
    }
  }

 private:
  const std::string_view fault_name_;
  bool has_passed_ = true;
};

// A stream on which a kernel faults.
class FaultingStream {
 public:
  explicit FaultingStream(const char* device) : device_(OpenDevice(device)) {}

  const Device& device() const { return device_; }
  const Stream& stream() const { return stream_; }

  // Enqueues a faulting kernel behind slow work.
  void EnqueueFault() const {
    if (is_simulated()) GetFaultyControls().set_health(Health::kStalled);
    for (int i = 0; i < (is_simulated() ? 1 : 500); ++i) {
      stream_.Memset({.dst = memory_.data(), .width = memory_.size()});
    }
    void* const null_pointer = nullptr;
    stream_.Launch(store_, {}, is_simulated() ? memory_.data() : null_pointer,
                   uint32_t{1});
  }
  void TriggerSimulatedFault() const {
    if (is_simulated()) GetFaultyControls().set_health(Health::kLost);
  }

 private:
  bool is_simulated() const { return device_.info().backend == "faulty"; }

  const Device device_;
  const Stream stream_ = device_.CreateStream();
  const Buffer memory_ = device_.Allocate(
      is_simulated()
          ? 4
          : std::min<size_t>(1 << 30, device_.info().total_memory / 64));
  const Kernel store_ =
      device_.LoadModule({.image = conformance::GetTestBundle()})
          .GetKernel("store");
};

// Any limit but 0 makes HIP abort on a fault. 1 is too small to write a file.
void AllowCoreFiles() {
  rlimit limit = {};
  getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = std::min<rlim_t>(1, limit.rlim_max);
  setrlimit(RLIMIT_CORE, &limit);
}

// Returns whether every check has passed.
bool RunScenario(const char* device, std::string_view scenario) {
  AllowCoreFiles();
  const FaultingStream faulting(device);
  Report report(GetFaultName(faulting.device().info().backend));
  const Stream& stream = faulting.stream();
  const Event event = faulting.device().CreateEvent();
  const Semaphore timeline = CreateTimeline(0);
  const Semaphore released_mutex = CreateKeyedMutex(0);
  const Semaphore owned_mutex = CreateKeyedMutex(0);
  const Semaphore unblock = CreateTimeline(scenario == "deferred" ? 0 : 1);

  const Device cpu = OpenDevice("cpu");
  const Buffer byte = cpu.AllocateHost(1);
  *byte.data() = std::byte{0};
  const Stream timeline_waiter = cpu.CreateStream();
  const Stream mutex_waiter = cpu.CreateStream();
  const Stream event_waiter = cpu.CreateStream();
  timeline_waiter.Wait({.semaphore = timeline, .value = 1});
  timeline_waiter.Memset({.dst = byte.data(), .width = 1, .value = 1});
  mutex_waiter.Wait({.semaphore = released_mutex, .key = 1});
  auto host = std::async(std::launch::async, [&] { timeline.Wait(1); });

  stream.Wait({.semaphore = released_mutex, .key = 0});
  stream.Wait({.semaphore = owned_mutex, .key = 0});
  stream.Wait({.semaphore = unblock, .value = 1});
  faulting.EnqueueFault();
  if (scenario == "known") {
    faulting.TriggerSimulatedFault();
    report.ExpectError("IsIdle reports the fault", IsFaultCode, [&] {
      while (!stream.IsIdle()) std::this_thread::yield();
    });
  }
  stream.Signal(timeline, 1);
  stream.Signal(released_mutex, 1);
  stream.Record(event);
  event_waiter.WaitEvent(event);
  std::atomic<Code> callback_code = Code::kOk;
  const auto store_code = [](void* user_data, Code status, const char**) {
    *static_cast<std::atomic<Code>*>(user_data) = status;
    return Code::kOk;
  };
  accel_stream_callback(stream.handle(), store_code, &callback_code);
  faulting.TriggerSimulatedFault();
  unblock.Signal(1);

  report.ExpectError("a thread on its timeline", IsFaultOrAbortCode,
                     [&] { host.get(); });
  report.ExpectError("a stream on its timeline", IsFaultOrAbortCode,
                     [&] { timeline_waiter.Synchronize(); });
  report.Expect(*byte.data() == std::byte{0}, "that stream's work is dropped");
  report.ExpectError("a stream on its keyed mutex", IsFaultOrAbortCode,
                     [&] { mutex_waiter.Synchronize(); });
  report.ExpectError("a stream on its event", IsFaultCode,
                     [&] { event_waiter.Synchronize(); });
  report.ExpectError("a thread on its event", IsFaultCode,
                     [&] { event.Synchronize(); });
  report.ExpectError("the stream itself", IsFaultCode,
                     [&] { stream.Synchronize(); });
  report.Expect(IsFaultCode(callback_code), "its callback receives the error");
  report.ExpectError("a keyed mutex that it holds", IsAbortCode,
                     [&] { owned_mutex.Wait(1); });
  report.ExpectError("its device", IsFaultCode,
                     [&] { faulting.device().Synchronize(); });

  // Unmapping and freeing query every stream, including the failed one.
  const size_t granule = cpu.info().granularity;
  const AddressRange range = cpu.Reserve(granule);
  range.Commit(0, granule);
  timeline_waiter.Memset({.dst = range.data(), .width = 1, .value = 2});
  std::byte result = {};
  timeline_waiter.Copy(&result, range.data(), 1);
  range.Unmap(0, granule);
  cpu.Synchronize();
  report.Expect(result == std::byte{2}, "another device still works");
  return report.has_passed();
}

}  // namespace
}  // namespace accel::fault_injection

int main(int argc, char** argv) try {
  const std::string_view scenario = argc == 3 ? argv[2] : "";
  if (scenario != "running" && scenario != "deferred" && scenario != "known") {
    std::cerr << "usage: device_fault DEVICE running|deferred|known\n";
    return 2;
  }
  alarm(accel::fault_injection::kTimeoutSeconds);
  return accel::fault_injection::RunScenario(argv[1], scenario) ? EXIT_SUCCESS
                                                                : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << "FAILED  " << error.what() << '\n';
  return EXIT_FAILURE;
}
