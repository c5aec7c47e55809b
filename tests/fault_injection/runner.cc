// Runs the conformance suite while each vendor call, or each host allocation,
// fails in turn. Each test repeats in a child process until no fault stops it.
// Afterwards the device must work, and no object may have leaked.
//
//   runner FAULT FRAME_COUNT PLUGIN... [--gtest_filter=...]
//
// FAULT is vendor_call, lost_device, allocation or out_of_memory; see
// injector.h.

#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/config.h"
#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/test_bundle.h"
#include "tests/fault_injection/injector.h"
#include "tests/fault_injection/interceptor.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/lsan_interface.h>

#include <exception>
#endif

namespace accel::fault_injection {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// SIGALRM terminates a child that hangs after this time.
constexpr unsigned kTimeoutSeconds = 50;
constexpr milliseconds kPollInterval(1);
constexpr size_t kMaxFailures = 10;

// A child's exit status. Any other is a failure.
enum Outcome { kPassed = 100, kStopped, kStoppedWithDeferredWork };

[[noreturn]] void Fail(const std::string& message) {
  std::cerr << message << '\n';
  std::_Exit(EXIT_FAILURE);
}

class FailureListener : public testing::EmptyTestEventListener {
 public:
  const std::atomic<bool>& has_failed() const { return has_failed_; }
  const std::string& failure() const { return failure_; }

 private:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed() || has_failed_) return;
    failure_ = testing::PrintToString(result);
    has_failed_ = true;
    // Continuing could clear the stream failure that explains this one.
    while (true) pause();
  }

  std::string failure_;
  std::atomic<bool> has_failed_ = false;
};

// Runs `test`. Returns false if a fault stopped it.
bool RunTest(const std::string& test) {
  GTEST_FLAG_SET(filter, test);
  auto* const listener = new FailureListener;
  testing::UnitTest::GetInstance()->listeners().Append(listener);
  static std::atomic<bool> has_ended = false;
  StartInjection();
  std::thread([] { has_ended = RUN_ALL_TESTS() == 0; }).detach();

  // The test may be waiting for a callback that a fault has dropped.
  for (int polls = 1; !has_ended && !listener->has_failed(); ++polls) {
    if (HasPersistentFault()) return false;
    if (polls % 256 == 0 && CountUnreportedFaults() > 0 && IsFaultPending()) {
      return false;
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  StopInjection();
  if (has_ended) return true;
  if (!HasPersistentFault() && !IsFaultPending()) Fail(listener->failure());
  return false;
}

void CheckDeviceWorks() try {
  const Device device = OpenDevice();
  const Stream stream = device.CreateStream();
  const Buffer buffer = stream.Allocate(8);
  stream.Memset({.dst = buffer.data(), .width = 8, .value = 1});
  stream.Launch(device.LoadModule({.image = conformance::GetTestBundle()})
                    .GetKernel("store"),
                {}, buffer.data(), uint32_t{7});
  std::array<uint32_t, 2> words = {};
  stream.Copy(words.data(), buffer.data(), 8);
  if (words != std::array{7U, 0x01010101U}) Fail("Wrong result after the test");
} catch (const Error& error) {
  Fail(std::string("After the test: ") + error.what());
}

void CheckForLeaks() {
  const auto deadline = Clock::now() + std::chrono::seconds(10);
  while (CountVendorObjects() > 0) {
    if (Clock::now() > deadline) {
      Fail(std::to_string(CountVendorObjects()) + " native objects leaked");
    }
    std::this_thread::sleep_for(kPollInterval);
  }
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  __lsan_do_leak_check();
#endif
}

Outcome RunAndCheck(const std::string& test, Fault fault) {
  alarm(kTimeoutSeconds);
  // A driver that fails to start has no devices, and is not started again.
  if (fault <= Fault::kLostDevice) ListDevices();
  const bool has_passed = RunTest(test);
  StopTest();
  StopInjection();
  if (fault != Fault::kLostDevice) CheckDeviceWorks();
  if (fault == Fault::kOutOfMemory) StartAllocationFailures();
  if (!UnblockDeferredWork()) {
    return has_passed ? kPassed : kStoppedWithDeferredWork;
  }
  DestroyAllHandles();
  CheckForLeaks();
  return has_passed ? kPassed : kStopped;
}

int RunInChild(const std::string& test, Fault fault) {
  const pid_t child = fork();
  if (child == 0) {
    if (std::freopen("/dev/null", "w", stdout) == nullptr) {
      Fail("Cannot open /dev/null");
    }
    std::_Exit(RunAndCheck(test, fault));
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

// Returns the names of the tests that match the filter.
std::vector<std::string> ListTests() {
  // Listing applies the filter, and runs nothing.
  GTEST_FLAG_SET(list_tests, true);
  testing::internal::CaptureStdout();
  if (RUN_ALL_TESTS() != 0) Fail("The tests cannot be listed");
  testing::internal::GetCapturedStdout();
  GTEST_FLAG_SET(list_tests, false);

  std::vector<std::string> tests;
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      const testing::TestInfo& test = *suite.GetTestInfo(j);
      if (!test.should_run()) continue;
      tests.push_back(std::string(suite.name()) + "." + test.name());
    }
  }
  return tests;
}

bool RunAllTests(Fault fault) {
  std::map<int, size_t> outcomes;
  size_t failure_count = 0;
  for (const std::string& test : ListTests()) {
    const Clock::time_point start = Clock::now();
    const size_t first_site = CountSites();
    for (bool is_done = false; !is_done;) {
      const size_t site_count = CountSites();
      const int outcome = RunInChild(test, fault);
      ++outcomes[outcome];
      // An unreported fault suppresses later sites, which need another run.
      is_done = CountSites() == site_count ||
                (outcome == kPassed && fault >= Fault::kAllocation);
      if (outcome >= kPassed) continue;
      ++failure_count;
      std::cerr << "FAILED: " << test << ", with status " << outcome << '\n';
      if (CountSites() != site_count) PrintLatestSite();
      if (failure_count == kMaxFailures) return false;
    }
    std::cerr << test << ": " << CountSites() - first_site << " new sites in "
              << (Clock::now() - start) / milliseconds(1) << " ms\n";
  }
  std::cerr << CountSites() << " faults injected. Runs: " << outcomes[kPassed]
            << " passed, " << outcomes[kStopped] << " reported the fault, "
            << outcomes[kStoppedWithDeferredWork]
            << " reported it with deferred work (no leak check), and "
            << failure_count << " failed\n";
  // Level Zero's leak checker must also have run in this process.
  CheckDeviceWorks();
  return failure_count == 0 && CountSites() > 0;
}

}  // namespace
}  // namespace accel::fault_injection

int main(int argc, char** argv) try {
  using accel::fault_injection::Fault;
  // Each child would write a report of its own.
  unsetenv("XML_OUTPUT_FILE");
  unsetenv("TEST_PREMATURE_EXIT_FILE");
  testing::InitGoogleTest(&argc, argv);
  const std::map<std::string, Fault> faults = {
      {"vendor_call", Fault::kVendorCall},
      {"lost_device", Fault::kLostDevice},
      {"allocation", Fault::kAllocation},
      {"out_of_memory", Fault::kOutOfMemory}};
  if (argc < 4 || !faults.contains(argv[1])) {
    accel::fault_injection::Fail("usage: runner FAULT FRAME_COUNT PLUGIN...");
  }
  // Loading the plugins here gives them the same addresses in every child.
  for (const char* plugin : std::span(argv, argc).subspan(3)) {
    if (dlopen(plugin, RTLD_NOW) == nullptr) {
      accel::fault_injection::Fail(dlerror());
    }
  }
  mallopt(M_PERTURB, 0xA5);
  accel::fault_injection::PrepareInjection(faults.at(argv[1]),
                                           std::stoi(argv[2]));
  return accel::fault_injection::RunAllTests(faults.at(argv[1])) ? EXIT_SUCCESS
                                                                 : EXIT_FAILURE;
} catch (const std::exception& error) {
  accel::fault_injection::Fail(error.what());
}
