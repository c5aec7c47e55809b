// Tests device discovery. The loader initializes once per process, so each test
// runs in a subprocess.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "backends/level_zero/ze_types.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr uint32_t kInitNpuOnly = 2;

void SetVariable(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), /*overwrite=*/1);
}

void PrintDevices() {
  for (const BackendInfo& backend : ListBackends()) {
    std::cerr << backend.name << " has " << backend.device_count << ": "
              << backend.reason << "; " << backend.remedy << '\n';
  }
  for (const DeviceInfo& device : ListDevices()) {
    std::cerr << device.id() << ' ' << device.name << ' ' << device.pci_address
              << '\n';
  }
}

// Acts as another library in the process that requests only NPUs.
void PrintNpus() {
  CallLoader("zeInit", kInitNpuOnly);
  uint32_t count = 0;
  CallLoader("zeDriverGet", &count, nullptr);
  std::vector<ze_driver_handle_t> drivers(count);
  CallLoader("zeDriverGet", &count, drivers.data());
  for (ze_driver_handle_t driver : drivers) {
    uint32_t device_count = 1;
    ze_device_handle_t device = nullptr;
    CallLoader("zeDeviceGet", driver, &device_count, &device);
    ze_device_properties_t properties;
    CallLoader("zeDeviceGetProperties", device, &properties);
    if (properties.type == ZE_DEVICE_TYPE_VPU) std::cerr << "found the NPU\n";
  }
}

void AddNpu() {
  SetVariable("ZE_AFFINITY_MASK", "0");
  SetVariable("ZE_ENABLE_ALT_DRIVERS",
              std::string(std::getenv("ZE_ENABLE_ALT_DRIVERS")) +
                  ",./tests/level_zero/driver/libze_fake_npu.so");
}

// Runs `body` in a new process, and matches what it prints.
void ExpectOutput(auto body,
                  const testing::Matcher<const std::string&>& matcher) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((body(), _exit(0)), testing::ExitedWithCode(0), matcher);
}

void ExpectDevices(const char* variable, const std::string& value,
                   const testing::Matcher<const std::string&>& matcher) {
  ExpectOutput([&] { SetVariable(variable, value), PrintDevices(); },
               AllOf(matcher, HasSubstr("cpu:0")));
}

TEST(DiscoveryDeathTest, ListBackendsReportsMissingLoader) {
  ExpectDevices("ACCEL_LEVEL_ZERO_LIBRARY", "./absent.so",
                AllOf(HasSubstr("level_zero has 0: library not found"),
                      HasSubstr("./absent.so"), HasSubstr("libze1")));
}

TEST(DiscoveryDeathTest, ListBackendsReportsMissingSymbols) {
  ExpectDevices("ACCEL_LEVEL_ZERO_LIBRARY", "libm.so.6",
                HasSubstr("libm.so.6 lacks zeInit, "));
}

TEST(DiscoveryDeathTest, ListBackendsReportsMissingDriver) {
  ExpectDevices("ZE_ENABLE_ALT_DRIVERS", "./absent.so",
                AllOf(HasSubstr("ZE_RESULT_ERROR_UNINITIALIZED"),
                      HasSubstr("libze-intel-gpu1")));
}

TEST(DiscoveryDeathTest, ListBackendsRejectsOldDriver) {
  ExpectDevices("FAKE_ZE_RELEASE", "21.30",
                HasSubstr("too old: it is 1.1.20482 (Level Zero 1.1), and "
                          "accel needs Level Zero 1.2"));
}

TEST(DiscoveryDeathTest, ListBackendsReportsAffinityMask) {
  ExpectDevices("ZE_AFFINITY_MASK", "7",
                HasSubstr("unset or correct ZE_AFFINITY_MASK=\"7\""));
}

TEST(DiscoveryDeathTest, ListDevicesAppliesAffinityMask) {
  ExpectDevices("ZE_AFFINITY_MASK", "1",
                AllOf(HasSubstr("level_zero has 1"),
                      HasSubstr("level_zero:0 Test GPU 1 0000:3b:00.0")));
}

TEST(DiscoveryDeathTest, ListDevicesDoesNotHideNpu) {
  ExpectOutput(
      [] { AddNpu(), PrintDevices(), PrintNpus(); },
      AllOf(HasSubstr("level_zero has 1"), HasSubstr("found the NPU")));
}

TEST(DiscoveryDeathTest, ListDevicesHandlesEarlierNpuOnlyInit) {
  // Only zeInitDrivers overrides an earlier zeInit, and old drivers lack it.
  const bool is_old = std::string(std::getenv("FAKE_ZE_RELEASE")) < "25";
  ExpectOutput([] { AddNpu(), PrintNpus(), PrintDevices(); },
               AllOf(HasSubstr("found the NPU"),
                     HasSubstr(is_old ? "calls zeInit for NPUs only"
                                      : "level_zero has 1")));
}

TEST(DiscoveryDeathTest, XmxEntryNeedsDpasAndARecentDriver) {
  for (const bool has_dpas : {false, true}) {
    ExpectOutput(
        [&] {
          SetVariable("FAKE_ZE_DPAS", has_dpas ? "1" : "0");
          const std::string bundle =
              ReadFile("tests/level_zero/matrix_units.accel");
          std::cerr << OpenDevice("level_zero")
                           .LoadModule({.image = bundle})
                           .ListKernels()[0];
        },
        HasSubstr(has_dpas && IsDriverAtLeast("26.01") ? "with_units"
                                                       : "without_units"));
  }
}

}  // namespace
}  // namespace accel::level_zero
