#include <cstdint>
#include <string>
#include <thread>

#include "accel/accel.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace {

using ::testing::HasSubstr;

class CApiTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(accel_device_open("cpu", &device_), ACCEL_OK);
    ASSERT_EQ(accel_stream_create(device_, 0, &stream_), ACCEL_OK);
  }
  void TearDown() override {
    accel_stream_destroy(stream_);
    accel_device_destroy(device_);
  }

  // Returns the last error if `code` is ACCEL_INVALID_ARGUMENT, or else "".
  static std::string GetRejection(accel_code code) {
    return code == ACCEL_INVALID_ARGUMENT ? accel_last_error() : "";
  }

  accel_device device_ = nullptr;
  accel_stream stream_ = nullptr;
};

TEST_F(CApiTest, StaleHandleIsRejectedAfterItsSlotIsReused) {
  accel_stream stale = stream_;
  ASSERT_EQ(accel_stream_destroy(stale), ACCEL_OK);
  ASSERT_EQ(accel_stream_create(device_, 0, &stream_), ACCEL_OK);
  EXPECT_THAT(GetRejection(accel_stream_synchronize(stale)),
              HasSubstr("destroyed"));
  EXPECT_THAT(GetRejection(accel_stream_destroy(stale)),
              HasSubstr("destroyed"));
  EXPECT_EQ(accel_stream_synchronize(stream_), ACCEL_OK);
}

TEST_F(CApiTest, NullAndWrongTypeHandlesAreRejected) {
  EXPECT_EQ(GetRejection(accel_stream_synchronize(nullptr)),
            "accel_stream_synchronize: the stream is null");
  EXPECT_THAT(GetRejection(accel_stream_synchronize(
                  reinterpret_cast<accel_stream>(device_))),
              HasSubstr("not of that type"));
  EXPECT_NE(
      GetRejection(accel_buffer_destroy(reinterpret_cast<accel_buffer>(this))),
      "");
  EXPECT_EQ(accel_buffer_destroy(nullptr), ACCEL_OK);
}

TEST_F(CApiTest, ChildrenKeepTheDeviceOpen) {
  accel_buffer buffer = nullptr;
  accel_memset_desc fill = ACCEL_MEMSET_DESC_INIT;
  ASSERT_EQ(accel_buffer_allocate(device_, ACCEL_MEMORY_PINNED, 1, &buffer,
                                  &fill.dst),
            ACCEL_OK);
  ASSERT_EQ(accel_device_destroy(device_), ACCEL_OK);
  fill.width = 1;
  fill.value = 42;
  EXPECT_EQ(accel_stream_memset(stream_, &fill), ACCEL_OK);
  EXPECT_EQ(accel_stream_synchronize(stream_), ACCEL_OK);
  EXPECT_EQ(*static_cast<uint8_t*>(fill.dst), 42);
  accel_buffer_destroy(buffer);
}

TEST_F(CApiTest, DestroyIsSafeDuringConcurrentUse) {
  for (int round = 0; round < 20; ++round) {
    accel_stream stream = nullptr;
    accel_buffer buffer = nullptr;
    accel_memset_desc fill = {.width = 1 << 16};
    ASSERT_EQ(accel_stream_create(device_, 0, &stream), ACCEL_OK);
    ASSERT_EQ(accel_buffer_allocate(device_, ACCEL_MEMORY_DEVICE, fill.width,
                                    &buffer, &fill.dst),
              ACCEL_OK);
    const std::jthread destroyer([&] {
      if (round % 2 == 0) accel_buffer_destroy(buffer);
      accel_stream_destroy(stream);
      accel_buffer_destroy(buffer);
    });
    accel_code code = ACCEL_OK;
    while (code == ACCEL_OK) {
      code = accel_stream_memset(stream, &fill);
      if (code == ACCEL_OK) code = accel_stream_synchronize(stream);
    }
    EXPECT_EQ(code, ACCEL_INVALID_ARGUMENT);
  }
}

TEST_F(CApiTest, LastErrorIsThreadLocal) {
  accel_stream_synchronize(nullptr);
  std::jthread([] {
    EXPECT_STREQ(accel_last_error(), "");
    accel_event_synchronize(nullptr);
  }).join();
  EXPECT_THAT(accel_last_error(), HasSubstr("stream"));
}

}  // namespace
