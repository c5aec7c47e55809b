#include "tests/level_zero/driver/state.h"

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace accel::level_zero::fake_driver {
namespace {

constexpr DriverProfile kDriverProfiles[] = {
    {2130, 0x10001, 0x01010000 + 20482}, {2243, 0x10003, 0x01030000 + 24595},
    {2522, 0x1000c, 0x01030000 + 33944}, {2605, 0x1000e, 0x01030000 + 37020},
    {2631, 0x10011, 0x01030000 + 39395},
};

const DriverProfile& SelectDriverProfile() {
  const char* name = std::getenv("FAKE_ZE_RELEASE");
  const auto release =
      std::lround(100 * std::strtod(name ? name : "26.31", nullptr));
  for (const DriverProfile& candidate : kDriverProfiles) {
    if (candidate.release == release) return candidate;
  }
  ReportViolation("FAKE_ZE_RELEASE names a release that the fake driver knows");
}

}  // namespace

const DriverProfile& GetDriverProfile() {
  static const DriverProfile& profile = SelectDriverProfile();
  return profile;
}

int GetEnvironmentInt(const char* variable, int fallback) {
  const char* text = std::getenv(variable);
  return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : fallback;
}

void ReportViolation(std::string_view rule) {
  std::fprintf(stderr, "Level Zero rule violated: %.*s\n",
               static_cast<int>(rule.size()), rule.data());
  std::fflush(stdout);
  _exit(EXIT_FAILURE);
}

State& GetState() {
  static State& state = *new State;
  return state;
}

}  // namespace accel::level_zero::fake_driver
