#include "accel/runtime/device/plugin_table.h"

#include <cstdint>

#include "accel/plugin.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using ::testing::HasSubstr;

TEST(ReadTableTest, NamesTheMissingEntries) {
  accel_plugin table = {};
  table.struct_size = sizeof(table);
  table.abi_version = ACCEL_PLUGIN_ABI_VERSION;
  EXPECT_THAT(ReadTable(table).status().message(),
              HasSubstr("open_device, close_device"));
  ++table.abi_version;
  EXPECT_THAT(ReadTable(table).status().message(), HasSubstr("ABI version"));
}

TEST(ReadDeviceTraitsTest, DisablesBatchesThatTheTableLacks) {
  accel_device_traits reported = {};
  reported.native_batches = true;
  reported.min_copy_batch_bytes = 0;
  const accel_device_traits traits = ReadDeviceTraits({}, &reported).value();
  EXPECT_FALSE(traits.native_batches);
  EXPECT_EQ(traits.min_copy_batch_bytes, SIZE_MAX);
}

}  // namespace

}  // namespace accel::core
