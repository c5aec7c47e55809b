// Tests discovery of the runtime and its devices. That happens once per
// process, so each check runs in a subprocess.

#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "accel/accel.hpp"
#include "tests/hip/testing.h"

namespace accel::fake_gpu {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Variables = std::map<std::string, std::string>;

[[noreturn]] void PrintDiscoveryResult(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    setenv(name.c_str(), value.c_str(), /*replace=*/1);
  }
  for (const BackendInfo& backend : ListBackends()) {
    if (backend.name != "hip") continue;
    std::cerr << "version " << backend.driver_version << "\nreason "
              << backend.reason << "\nremedy " << backend.remedy << '\n';
  }
  for (const DeviceInfo& device : ListDevices()) {
    std::cerr << device.id() << ' ' << device.pci_address
              << " virtual_memory=" << device.virtual_memory << '\n';
  }
  std::exit(0);
}

// Also expects the cpu device, which no HIP failure may hide.
void ExpectDiscoveryResult(
    const Variables& variables,
    const testing::Matcher<const std::string&>& matcher) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(PrintDiscoveryResult(variables), testing::ExitedWithCode(0),
              AllOf(matcher, HasSubstr("cpu:0")));
}

template <typename... Texts>
void ExpectNoDevice(const Variables& variables, Texts... texts) {
  ExpectDiscoveryResult(variables,
                        AllOf(Not(HasSubstr("hip:0")), HasSubstr(texts)...));
}

TEST(Discovery, ListBackendsSuggestsRocminfoWithoutGpu) {
  ExpectNoDevice({{"FAKE_GPU_TARGETS", ""}}, "no device", "rocminfo");
}

TEST(Discovery, ListBackendsReportsMissingLibraryOverride) {
  ExpectNoDevice({{"ACCEL_HIP_LIBRARY", "/absent/libamdhip64.so"}},
                 "ACCEL_HIP_LIBRARY names /absent/libamdhip64.so", "ROCM_PATH");
}

TEST(Discovery, ListBackendsReportsMissingSymbols) {
  ExpectNoDevice({{"ACCEL_HIP_LIBRARY", "libm.so.6"}}, "lacks", "hipMemMap",
                 "Install ROCm 6.1");
}

// AMD's own code applies HIP_VISIBLE_DEVICES.
TEST(Visibility, ListBackendsReportsBothFilters) {
  Variables variables = {{"FAKE_GPU_TARGETS", "gfx942,gfx942,gfx942,gfx942"},
                         {"ROCR_VISIBLE_DEVICES", "1"},
                         {"HIP_VISIBLE_DEVICES", "1"}};
  ExpectNoDevice(variables, "ROCR_VISIBLE_DEVICES=\"1\"",
                 "HIP_VISIBLE_DEVICES=\"1\"");

  variables["HIP_VISIBLE_DEVICES"] = "0";
  ExpectDiscoveryResult(variables, AllOf(HasSubstr("hip:0 0000:02:00.0"),
                                         Not(HasSubstr("hip:1"))));
}

TEST(Visibility, ListBackendsReportsCudaFilter) {
  ExpectNoDevice({{"CUDA_VISIBLE_DEVICES", "7"}}, "CUDA_VISIBLE_DEVICES=\"7\"");
}

TEST(StrictVersions, ListBackendsRejectsOldRuntime) {
  ExpectNoDevice({{"FAKE_GPU_HIP_VERSION", "600"}}, "is HIP 6.0", "needs 6.1");
  // HIP 5.7 has only the old properties function.
  ExpectNoDevice({{"FAKE_GPU_HIP_VERSION", "507"}}, "is HIP 5.7", "needs 6.1");
}

TEST(StrictVersions, ListDevicesReportsVirtualMemoryFromHip62) {
  ExpectDiscoveryResult({{"FAKE_GPU_HIP_VERSION", "601"}},
                        HasSubstr("hip:0 0000:01:00.0 virtual_memory=0"));
  ExpectDiscoveryResult({{"FAKE_GPU_HIP_VERSION", "602"}},
                        HasSubstr("hip:0 0000:01:00.0 virtual_memory=1"));
}

TEST(StrictVersions, ListBackendsReportsKnownLeak) {
  for (const char* version : {"602", "604"}) {
    ExpectDiscoveryResult({{"FAKE_GPU_HIP_VERSION", version}},
                          HasSubstr("leak"));
  }
  // accel works around the leak of HIP 7.2.
  ExpectDiscoveryResult({{"FAKE_GPU_HIP_VERSION", "702"}},
                        HasSubstr("version 7.2\n"));
}

}  // namespace
}  // namespace accel::fake_gpu
