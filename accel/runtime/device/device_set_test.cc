#include "accel/runtime/device/device_set.h"

#include <cstddef>
#include <set>
#include <vector>

#include "accel/runtime/device/backend.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

std::vector<size_t> ListOrdinals(DeviceSet devices) {
  std::vector<size_t> ordinals;
  devices.ForEach([&](size_t ordinal) { ordinals.push_back(ordinal); });
  return ordinals;
}

TEST(DeviceSetTest, OperatorsCombineMembers) {
  const DeviceSet first = DeviceSet::FromOrdinal(1);
  const DeviceSet both = first | DeviceSet::FromOrdinal(63);
  EXPECT_THAT(ListOrdinals(both & DeviceSet::All()),
              testing::ElementsAre(1, 63));
  EXPECT_THAT(ListOrdinals(both - first), testing::ElementsAre(63));
}

TEST(AtomicDeviceSetTest, TakeEmptiesTheSet) {
  AtomicDeviceSet devices;
  devices.Add(DeviceSet::FromOrdinal(2));
  devices.Add(DeviceSet::FromOrdinal(5));
  EXPECT_THAT(ListOrdinals(devices.Take()), testing::ElementsAre(2, 5));
  EXPECT_TRUE(devices.Load().empty());
}

TEST(AllocateDeviceOrdinalTest, WrapsAroundWithoutReturningZero) {
  std::set<size_t> ordinals;
  for (int i = 0; i < 200; ++i) ordinals.insert(AllocateDeviceOrdinal());
  EXPECT_EQ(ordinals.size(), DeviceSet::kOrdinalCount - 1);
  EXPECT_FALSE(ordinals.contains(0));
}

}  // namespace

}  // namespace accel::core
