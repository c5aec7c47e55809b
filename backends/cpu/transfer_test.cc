#include "backends/cpu/transfer.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "accel/support/parallel_executor.h"
#include "accel/types.h"

namespace accel::cpu {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint8_t kGuard = 0xEE;
constexpr uint64_t kValue[] = {0x0807060504030201, 0x100F0E0D0C0B0A09};

class TransferTest : public testing::Test {
 protected:
  size_t GetRandomBetween(size_t min, size_t max) {
    return min + random_() % (max - min + 1);
  }

  // Runs `desc` at `offset` in a buffer of guard bytes, and checks every byte.
  void ExpectFill(accel_memset_desc desc, size_t offset) {
    const size_t row_bytes = desc.width * desc.element_size;
    Bytes row(row_bytes);
    const uint64_t element[] = {desc.value, desc.value_high};
    std::memcpy(row.data(), element, desc.element_size);
    for (size_t i = desc.element_size; i < row_bytes; ++i) {
      row[i] = row[i - desc.element_size];
    }
    Bytes actual(offset + desc.slice_pitch * desc.depth + 64, kGuard);
    Bytes expected = actual;
    for (size_t z = 0; z < desc.depth; ++z) {
      for (size_t y = 0; y < desc.height; ++y) {
        std::memcpy(&expected[offset + z * desc.slice_pitch + y * desc.pitch],
                    row.data(), row_bytes);
      }
    }
    desc.dst = &actual[offset];
    ASSERT_TRUE(RunFill(desc, executor_).ok());
    EXPECT_TRUE(actual == expected)
        << desc.width << " x " << desc.height << " x " << desc.depth
        << " elements of " << desc.element_size << ", pitch " << desc.pitch
        << ", offset " << offset;
  }

  void ExpectPaddedFill(size_t element, size_t width, size_t height,
                        size_t depth) {
    const size_t pitch = (width + GetRandomBetween(0, 5)) * element;
    const bool is_zero = GetRandomBetween(0, 3) == 0;
    ExpectFill(
        {.element_size = element,
         .width = width,
         .height = height,
         .pitch = pitch,
         .value = is_zero ? 0 : kValue[0],
         .value_high = is_zero ? 0 : kValue[1],
         .depth = depth,
         .slice_pitch = pitch * height + GetRandomBetween(0, 3) * element},
        GetRandomBetween(1, 64) * element);
  }

  void ExpectPaddedCopy(size_t width, size_t height) {
    accel_copy_desc desc = {.width = width,
                            .height = height,
                            .dst_pitch = width + GetRandomBetween(0, 9),
                            .src_pitch = width + GetRandomBetween(0, 9)};
    Bytes source(desc.src_pitch * height);
    for (size_t i = 0; i < source.size(); ++i) source[i] = i % 233;
    Bytes actual(desc.dst_pitch * height + 2, kGuard);
    Bytes expected = actual;
    for (size_t y = 0; y < height; ++y) {
      std::memcpy(&expected[1 + y * desc.dst_pitch],
                  &source[y * desc.src_pitch], width);
    }
    desc.dst = &actual[1];
    desc.src = source.data();
    ASSERT_TRUE(RunCopy(desc, executor_).ok());
    EXPECT_TRUE(actual == expected) << width << " x " << height;
  }

  std::mt19937_64 random_{1};
  core::ParallelExecutor executor_{"test", {.thread_count = 3}};
};

TEST_F(TransferTest, FillsEveryShortWidth) {
  for (size_t element = 1; element <= 16; element *= 2) {
    for (size_t width = 1; width <= 150; ++width) {
      ExpectPaddedFill(element, width, GetRandomBetween(1, 4),
                       GetRandomBetween(1, 3));
    }
  }
}

TEST_F(TransferTest, FillsAcrossThreads) {
  for (size_t element = 1; element <= 16; element *= 2) {
    ExpectPaddedFill(element, 2'200'007 / element, 1, 1);
    ExpectPaddedFill(element, 3, 12'001, 3);
    ExpectPaddedFill(element, 5003 / element, 151, 3);
  }
}

TEST_F(TransferTest, FillsWithNonTemporalStores) {
  for (const size_t element : {1, 4, 16}) {
    ExpectPaddedFill(element, 4099 / element, 8200, 1);
  }
}

TEST_F(TransferTest, CopiesPitchedRows) {
  for (size_t width = 1; width <= 70; ++width) {
    ExpectPaddedCopy(width, GetRandomBetween(1, 5));
  }
  ExpectPaddedCopy(2'200'007, 1);
  ExpectPaddedCopy(3, 35'001);
  ExpectPaddedCopy(5003, 451);
}

}  // namespace
}  // namespace accel::cpu
